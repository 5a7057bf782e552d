"""The words before a formula that say how it is meant. Each is matched as the start of a word."""

import re


def _cue(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})")


SUPPOSES = _cue(
    r"solv set\b sett equat requir condition constrain suppos assum if\b when let\b given need "
    r"want match satisf must such.that defin normali where hypothes test under consider"
)
CONCLUDES = _cue(
    r"so\b hence thus therefore giv get yield that.is i\.e find obtain rearrang solv impl lead "
    r"whence then become"
)
REDEFINES = _cue(
    r"let\b now.(?:let|take|suppose|consider) defin with\b if\b for\b assum case suppos instead "
    r"another consider tak put\b set under when new"
)
DROPS = re.compile(r"\b(?:ignor|drop|omit|neglect|up to|apart from)[^.$]{0,40}\b(?:const|term)")
DENIES = re.compile(r"\b(?:not\W+true|false that|mistake|tempting|fallacy)[^.]{0,50}$")
RESCALES = _cue(r"negative.log single.obs one.obs per.obs average")
OTHER_PRIOR = _cue(r"flat.prior uniform.prior jeffreys")
LABELS = re.compile(r"\W*\\text\w*\{[a-z ]+:\s*\}\W*")  # of a row, as in a table of cases
PLUGS_IN = _cue(r"plug insert")
HYPOTHETICAL = _cue(r"if\b when at\b for\b suppos")
AT_ZERO = _cue(r"zero vanish stationary maxim equat solv")
SYSTEM = _cue(r"system equations simultaneous conditions both")
SPECIAL_CASE = _cue(r"if\b when at\b for\b with\b setting case under test h_0")
DECLARES = re.compile(
    r"\blet [^.]* be [^.]*(?:matri|vector)[^.]*(?:\.|$)"
)  # and supposes nothing more
