"""Estimates of a formula's typeset size in ems, from its LaTeX.

Line breaking uses estimates, since `.tex` output must not require a TeX run. The metrics are from
Latin Modern, rounded up.
"""

import re
from functools import lru_cache
from itertools import zip_longest

from symstat.syntax.vocabulary import RELATIONS

_TOKEN = re.compile(r"\\(?:left|right)(?:\\[A-Za-z]+|\\?.)|\\[A-Za-z]+|\\.|\S")
_RELATIONS = {spelling.latex for spelling in RELATIONS.values()} | {r"\mid"}
_BINARY = {"+": 0.78, "-": 0.78, r"\cdot": 0.28, r"\times": 0.78}
_OPERATORS = "log ln exp min max lim det sin cos tan arctan sinh cosh tanh"
_TOKEN_WIDTHS = {
    **dict.fromkeys("()", 0.39),
    **dict.fromkeys(["[", "]", "!", "'", ".", r"\lvert", r"\rvert", "*", r"\,"], 0.28),
    **dict.fromkeys(",;ijlt", 0.45),
    **dict.fromkeys([r"\int", r"\dots"], 1.7),
    **{f"\\{name}": 0.45 * len(name) + 0.35 for name in _OPERATORS.split()},
    **dict.fromkeys(["m", "w", "M", "W", "N", r"\infty"], 0.95),
    **dict.fromkeys([r"\!", r"\hat", r"\bar", r"\tilde", r"\underbrace", r"\mathcal"], 0),
    **dict.fromkeys([r"\boldsymbol", r"\mathbf", r"\mathsf"], 0.08),
    r"\quad": 1.0,
    r"\qquad": 2.0,
}
_UPRIGHT = (r"\text", r"\mathrm", r"\operatorname", r"\mathit")
SCRIPT_SCALE = 0.78


@lru_cache(maxsize=1024)
def estimate_width(latex: str) -> float:
    return _WidthEstimator(latex).measure_group(spaced=True)


def estimate_height(latex: str) -> float:
    """Return the height in ems of the display line `latex`, including line spacing."""
    fractions = re.search(r"\\(?:frac|binom|int|bigg)", latex)
    limits = re.search(r"\\(?:sum|prod)", latex)
    stacked = re.search(r"\\frac\{[^{}]*\\frac|\\sqrt\{\\frac", latex)
    height = 3.5 if limits or stacked else 3.0 if r"\rule" in latex else 2.8 if fractions else 1.6
    matrices = re.findall(r"\\begin.*?\\end", latex)
    height = max([height, *(1.3 * matrix.count("\\\\") + 1.8 for matrix in matrices)])
    return height + (1.6 if r"\underbrace" in latex else 0)


def estimate_text_width(text: str) -> float:
    return 0.47 * len(text)


class _WidthEstimator:
    def __init__(self, latex: str) -> None:
        self.tokens = _TOKEN.findall(latex)[::-1]
        self.fraction_depth = 0

    def measure_group(self, spaced: bool) -> float:
        """Consume the tokens of the current group and return their width."""
        total = 0.0
        while self.tokens and self.tokens[-1] != "}":
            total += self.measure_atom(spaced)
        del self.tokens[-1:]
        return total

    def measure_scripts(self) -> float:
        max_width = 0.0
        while self.tokens and self.tokens[-1] in "^_":
            self.tokens.pop()
            max_width = max(max_width, SCRIPT_SCALE * self.measure_atom(spaced=False))
        return max_width

    def measure_matrix(self) -> float:
        self.measure_atom(spaced=False)  # the name of the environment
        rows = [[0.0]]
        while self.tokens and self.tokens[-1] != r"\end":
            if self.tokens[-1] not in ("&", "\\\\"):
                rows[-1][-1] += self.measure_atom(spaced=True)
            elif self.tokens.pop() == "&":
                rows[-1].append(0.0)
            else:
                rows.append([0.0])
        del self.tokens[-1:]
        self.measure_atom(spaced=False)
        return sum(max(column) + 1 for column in zip_longest(*rows, fillvalue=0.0)) + 0.9

    def measure_atom(self, spaced: bool) -> float:
        if not self.tokens:  # user-supplied LaTeX may be truncated
            return 0.0
        if self.tokens[-1] in "^_":
            return self.measure_scripts() + 0.05
        token = self.tokens.pop()
        if token == "{":
            return self.measure_group(spaced)
        if token in (r"\frac", r"\binom"):
            self.fraction_depth += 1
            max_width = max(self.measure_atom(spaced), self.measure_atom(spaced))
            self.fraction_depth -= 1
            return max_width + (0.3 if token == r"\frac" else 1.5)
        if token in (r"\sum", r"\prod"):
            # In a fraction or an exponent the limits stand beside the sign, and elsewhere under it.
            limits = self.measure_scripts()
            return 1.4 + limits if self.fraction_depth or not spaced else max(limits, 1.45) + 0.3
        if token in (r"\underbrace", r"\underline"):
            return max(self.measure_atom(spaced), self.measure_scripts())
        if token == r"\begin":
            return self.measure_matrix()
        if token in _UPRIGHT:
            return self.measure_atom(spaced=False)
        if token == r"\sqrt":
            return self.measure_atom(spaced) + 1.0
        if token in _RELATIONS:
            return 0.78 + (0.56 if spaced else 0)
        if token in _BINARY:
            return _BINARY[token] + (0.45 if spaced else 0)
        if token.startswith((r"\left", r"\right")):
            return 0.9
        return _TOKEN_WIDTHS.get(token, 0.78 if token.lstrip("\\")[:1].isupper() else 0.55)
