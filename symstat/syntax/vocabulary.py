"""The words and signs of formulas, in their plain, Unicode and LaTeX spellings."""

from typing import NamedTuple

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_UPPER = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"

# Symbols whose plain name is also their LaTeX command, with their Unicode letters.
LETTERS = {
    **dict(zip(_LOWER.split(), "αβγδεζηθικλμνξπρστυφχψω", strict=True)),
    **dict(zip(_UPPER.split(), "ΓΔΘΛΞΠΣΥΦΨΩ", strict=True)),
    "ell": "ℓ",
}


class Spelling(NamedTuple):
    unicode: str
    latex: str


RELATIONS = {
    "=": Spelling("=", "="),
    "<": Spelling("<", "<"),
    ">": Spelling(">", ">"),
    "<=": Spelling("≤", r"\le"),
    ">=": Spelling("≥", r"\ge"),
    "!=": Spelling("≠", r"\ne"),
    "~": Spelling("~", r"\sim"),
    "approx": Spelling("≈", r"\approx"),
    "propto": Spelling("∝", r"\propto"),
    "in": Spelling("∈", r"\in"),
    "to": Spelling("→", r"\to"),
    ":": Spelling(":", ":"),
}
INEQUALITIES = frozenset({"<", "<=", ">", ">="})

# Functions that go by the same name in mpmath.
SPECIAL_FUNCTIONS = (
    "digamma",
    "erf",
    "erfinv",
    "sin",
    "cos",
    "tan",
    "atan",
    "sinh",
    "cosh",
    "tanh",
)

# Each known function, with its least and greatest number of arguments.
FUNCTIONS = {
    "log": (1, 1),
    "exp": (1, 1),
    "sqrt": (1, 1),
    "abs": (1, 1),
    "factorial": (1, 1),
    "floor": (1, 1),
    "ceiling": (1, 1),
    "trigamma": (1, 1),
    "Gamma": (1, 1),
    **dict.fromkeys(SPECIAL_FUNCTIONS, (1, 1)),
    "B": (2, 2),
    "binomial": (2, 2),
    "indicator": (1, 1),
    "max": (2, 99),
    "min": (2, 99),
}

# Known where matrices are, with their spellings.
MATRIX_FUNCTIONS = {
    **dict.fromkeys(["tr", "Tr", "trace"], "tr"),
    **dict.fromkeys(["det", "Det"], "det"),
    "diag": "diag",
}

ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
OPERATORS = frozenset({"E", "Var", "Cov", "mode"})
KEYWORDS = frozenset({"known", "unknown", "iid"})
# Distributions whose first argument is a distribution.
COMBINATORS = frozenset({"truncated", "rightcensored"})

# Words that are never a product of their letters.
WORDS = frozenset(
    {*LETTERS, *FUNCTIONS, *ACCENTS, *OPERATORS, *KEYWORDS}
    | {"sum", "prod", "mean", "int", "inf", "frac", "partial", "lim", "sd", "df"}
)

# Other spellings of a word, whether typed plainly or as a LaTeX command.
SYNONYMS = {
    "ln": "log",
    "arctan": "atan",
    "ceil": "ceiling",
    "cfrac": "frac",
    "overbrace": "underbrace",
    "infty": "inf",
    "infinity": "inf",
    "oo": "inf",
    "binom": "binomial",
    "dbinom": "binomial",
    "tbinom": "binomial",
    "dfrac": "frac",
    "tfrac": "frac",
    "widehat": "hat",
    "overline": "bar",
    "widetilde": "tilde",
    **{f"var{name}": name for name in ("theta", "epsilon", "phi", "rho", "sigma", "kappa")},
}

_IMPLIES = (
    r"\Rightarrow \Longrightarrow \implies \Leftrightarrow \Longleftrightarrow \iff \therefore "
    "=> <=> ==> ⇒ ⟹ ⇔ ⟺ ∴"
)

# Every spelling of a sign, with the one that the parser sees.
SIGNS = {
    **{sign: sign for sign in [*"+-*/^_()[]{},;!|'", "..."]},
    **{text: op for op, spelling in RELATIONS.items() for text in (op, *spelling)},
    **dict.fromkeys([r"\leq", r"\leqslant", "⩽"], "<="),
    **dict.fromkeys([r"\geq", r"\geqslant", "⩾"], ">="),
    **dict.fromkeys([r"\cdot", r"\times", "·", "⋅", "×"], "*"),
    **dict.fromkeys([r"\dots", r"\ldots", r"\cdots", r"\dotsc", "…", "⋯", ".."], "..."),
    **dict.fromkeys([r"\vert", r"\lvert", r"\rvert"], "|"),
    **dict.fromkeys([r"\mid", "∣"], "mid"),
    **dict.fromkeys(["−", "–"], "-"),
    **dict.fromkeys(["′", "’"], "'"),
    **dict.fromkeys(_IMPLIES.split(), "implies"),
    **dict.fromkeys([r"\rightarrow", r"\longrightarrow", "->"], "to"),
    **dict.fromkeys([r"\pm", "±"], "±"),
    **dict.fromkeys([r"\langle", "⟨"], "⟨"),
    **dict.fromkeys([r"\rangle", "⟩"], "⟩"),
    **dict.fromkeys([r"\ast", r"\star", "∗"], "*"),
    **dict.fromkeys([r"\equiv", r"\coloneqq", r"\triangleq", "≡", "=="], "="),
    **dict.fromkeys([r"\simeq", r"\doteq", "~="], "approx"),
    **dict.fromkeys([r"\top", r"\intercal", "⊤"], "⊤"),
    **dict.fromkeys([r"\|", r"\Vert", r"\lVert", r"\rVert", "‖", "∥"], "‖"),
    **dict.fromkeys([r"\nabla", "∇"], "∇"),
    r"\choose": "choose",
    r"\over": "over",
    r"\prime": "'",
    r"\colon": ":",
    r"\div": "/",
    r"\lbrace": "{",
    r"\rbrace": "}",
    r"\lbrack": "[",
    **dict.fromkeys([r"\rfloor", r"\rceil", "⌋", "⌉"], ")"),
    r"\rbrack": "]",
    r"\neq": "!=",
    r"\lt": "<",
    r"\gt": ">",
    r"\{": "{",
    r"\}": "}",
    "∼": "~",
    "**": "^",
    ":=": "=",
}

OPENING_DELIMITERS = {r"\lfloor": "floor", "⌊": "floor", r"\lceil": "ceiling", "⌈": "ceiling"}

# Single characters that stand for a word.
GLYPHS = {
    **{letter: name for name, letter in LETTERS.items()},
    "ϑ": "theta",
    "ϕ": "phi",
    "ϵ": "epsilon",
    "µ": "mu",
    "∞": "inf",
    "√": "sqrt",
    "∑": "sum",
    "∏": "prod",
    "∫": "int",
    "∂": "partial",
    "𝟙": "indicator",
    "𝒩": "N",
}
