"""Parsing of user text, and escaping of text for each format."""

import re
import unicodedata

from symstat.derivation.messages import Prose
from symstat.errors import OutputError
from symstat.syntax.vocabulary import LETTERS, RELATIONS


class UserMath(str):
    """Mathematics that the user wrote in LaTeX, as a part of some prose."""


_JOINERS = "\u200c\u200d"  # which some scripts need
_MATH = re.compile(r"(?<!\\)\$((?:\\.|[^$\\])+)\$")

_TEX_TEXT = str.maketrans(
    {c: f"\\{c}" for c in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
)
_TEX_MATH = (
    {letter: f"\\{name}" for name, letter in LETTERS.items()}
    | {sign.unicode: sign.latex for sign in RELATIONS.values() if not sign.unicode.isascii()}
    | {"−": "-", "∞": r"\infty", "∑": r"\sum", "∏": r"\prod", "∫": r"\int", "√": r"\surd"}
    | {c: f"{{}}_{unicodedata.normalize('NFKC', c)}" for c in "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₙ"}
    | {c: f"{{}}^{unicodedata.normalize('NFKC', c)}" for c in "⁰¹²³⁴⁵⁶⁷⁸⁹ⁿ"}
)
_ACCENTED = re.compile("(.)([\u0302\u0304])")
# What LaTeX's own UTF-8 tables can set in the T1 encoding.
_UNSUPPORTED_CHARACTER = re.compile("[^ -~\xa0-ſȘ-ț–—‘’‚“”„†‡•…‰‹›€™]|[ĦħĸĿŀŉŦŧſ]")


def parse_user_text(text: str, with_math: bool) -> Prose:
    """Parse `text` as one paragraph. If `with_math`, `$...$` is math and `\\$` a dollar."""
    spaced = "".join(
        c if c.isprintable() or c in _JOINERS else " " for c in unicodedata.normalize("NFC", text)
    )
    line = " ".join(spaced.split())
    if not with_math:
        return (line,) if line else ()
    parts = enumerate(_MATH.split(line))
    return tuple(UserMath(p.strip()) if k % 2 else p.replace(r"\$", "$") for k, p in parts if p)


def parse_paragraphs(text: str, with_math: bool) -> tuple[Prose, ...]:
    return tuple(filter(None, (parse_user_text(p, with_math) for p in re.split(r"\n\s*\n", text))))


def _replace_unicode_symbols(text: str, template: str) -> str:
    """Replace the Greek letters and symbols in `text`, which pdflatex rejects, by commands."""

    def replace_accent(match: re.Match[str]) -> str:
        accent = "hat" if match[2] == "\u0302" else "bar"
        return template % rf"\{accent}{{{_TEX_MATH.get(match[1], match[1])}}}"

    if text.isascii():
        return text
    text = _ACCENTED.sub(replace_accent, text)
    return "".join(template % _TEX_MATH[c] if c in _TEX_MATH else c for c in text)


def to_latex_math(source: str) -> str:
    return _replace_unicode_symbols(source, "%s ").strip()


def escape_latex(text: str) -> str:
    """Escape `text`, and break the ligatures that would turn `--` into a dash or `,,` a quote."""
    escaped = re.sub(r"([-,'])(?=\1)", r"\1{}", text.translate(_TEX_TEXT))
    return _replace_unicode_symbols(escaped, "$%s$")


def check_pdflatex_characters(text: str) -> str:
    if match := _UNSUPPORTED_CHARACTER.search(text):
        hint = "Leave it out, or write HTML, Markdown or Word, which take any character."
        raise OutputError(f"pdflatex cannot set the character {match[0]!r}.", hint=hint)
    return text


def escape_markdown(text: str) -> str:
    """Square brackets are entities, since `\\[` opens a display in some readers."""
    text = re.sub(r"[\\`*_{}#$|~^@]|^[-+:](?= |$)", r"\\\g<0>", text)
    # A run is a rule, a YAML delimiter, a fenced div, a dash or an ellipsis.
    text = re.sub(r"-{2,}|:{3,}|\.{3,}|^\+(?=[-=])", lambda run: "\\" + "\\".join(run[0]), text)
    text = re.sub(r"^([Tt]able):", r"\1\\:", text)  # or it would be a table's caption
    text = re.sub(r"^(\(?\w+)([.)])(?= |$)", r"\1\\\2", text)  # or it would start a list
    return re.sub(r"[&<>\[\]]", lambda match: f"&#{ord(match[0])};", text)
