"""Trees as LaTeX, the way that a textbook sets them."""

import re

from symstat.syntax.printer import Printer, has_leading_digit
from symstat.syntax.tree import (
    Add,
    Apply,
    Brace,
    Call,
    Deriv,
    DistributionNode,
    Div,
    Group,
    IndexedReduction,
    Integral,
    LimitNode,
    MatrixLiteral,
    Node,
    Num,
    Pow,
    Sym,
    make_variable,
)
from symstat.syntax.vocabulary import LETTERS, OPERATORS, RELATIONS

_TALL_PATTERN = re.compile(r"\\(?:frac|binom|sum|prod|int|left)(?![a-z])")


_UPRIGHT_NAMES = ("se", "bias", "MSE")  # that name functions, and are set upright
_FUNCTION_COMMANDS = {
    "B": "B",
    "erf": r"\operatorname{erf}",
    "erfinv": r"\operatorname{erf}^{-1}",
    "tr": r"\operatorname{tr}",
    "rank": r"\operatorname{rank}",
    "diag": r"\operatorname{diag}",
    "atan": r"\arctan",
    "digamma": r"\psi",
    "trigamma": r"\psi'",
    "probit": r"\Phi^{-1}",
    "lowergamma": r"\gamma",
    "uppergamma": r"\Gamma",
}


def _format_name(name: str, font: str) -> str:
    if name in LETTERS:
        return f"\\{name}"
    return f"\\{font}{{{name}}}" if len(name) > 2 and name.isalpha() else name


def _format_script(mark: str, text: str) -> str:
    return mark + (text if len(text) == 1 else f"{{{text}}}")


class LatexPrinter(Printer):
    """The LaTeX printer. `small` prints fractions with a slash, for exponents and running text.
    `is_bold` sets vectors and matrices in bold."""

    dot, bar, ellipsis = r" \cdot ", r" \mid ", r"\dots"
    bare_logs = True
    transpose, times = r"^{\top}", r" \times "

    def __init__(self, small: bool = False, is_bold: bool = False) -> None:
        self.is_inline, self.is_bold = small, is_bold

    def add_delimiters(self, text: str, opener: str = "(", closer: str = ")") -> str:
        if not self.is_inline and _TALL_PATTERN.search(text):
            return f"\\left{opener} {text} \\right{closer}"
        return opener + text + closer

    def format_bracketed(self, node: Node) -> str:
        """Return `node` in parentheses, or in square brackets if it is a sum that has
        parentheses."""
        text = self(node)
        nested = isinstance(node, Add) and "(" in text and not self.is_inline
        return self.add_delimiters(text, *("[]" if nested else "()"))

    def is_slashed(self, node: Node) -> bool:
        return self.is_inline and isinstance(node, Div)

    def is_dot_required(self, left: Node, right: Node) -> bool:
        if self.is_inline:
            return super().is_dot_required(left, right)
        return has_leading_digit(right) or (isinstance(right, Div) and isinstance(left, Num | Div))

    def get_separator(self, left: str, right: str) -> str:
        spaced = left.endswith("!") or right.startswith((r"\mathbf{1}", r"\pi(", r"\mathit"))
        return r" \, " if spaced else " "

    def format_number(self, node: Num) -> str:
        digits, _, power = node.text.lower().partition("e")
        return rf"{digits} \times 10^{{{int(power)}}}" if power else digits

    def format_symbol(self, node: Sym) -> str:
        base = node.base.rstrip("'")
        text = {"inf": r"\infty", "±": r"(\pm 1)"}.get(base) or _format_name(base, "mathit")
        if node.is_array and self.is_bold:
            text = f"\\{'mathbf' if len(text) == 1 else 'boldsymbol'}{{{text}}}"
        text += node.base[len(base) :]
        if node.accent:
            text = f"{{{text}^*}}" if node.accent == "star" else f"\\{node.accent}{{{text}}}"
        return text + _format_script("_", _format_name(node.sub, "mathrm")) if node.sub else text

    def format_quotient(self, node: Div) -> str:
        return (
            super().format_quotient(node)
            if self.is_inline
            else self.format_fraction(self(node.numerator), self(node.denominator))
        )

    def format_fraction(self, numerator: str, denominator: str) -> str:
        return f"\\frac{{{numerator}}}{{{denominator}}}"

    def format_superscript(self, node: Node) -> str:
        return _format_script("^", to_inline_latex(node))

    def format_call(self, node: Call) -> str:
        inside = self.format_list(node.args)
        match node.name:
            case "factorial":
                return super().format_call(node)
            case "weighted":
                return self.add_delimiters(
                    rf"{self(node.args[0])}, \text{{ weight }} {self(node.args[1])}"
                )
            case "sqrt":
                return f"\\sqrt{{{inside}}}"
            case "binomial":
                return f"\\binom{{{self(node.args[0])}}}{{{self(node.args[1])}}}"
            case "norm":
                return self.add_delimiters(f" {inside} ", r"\lVert", r"\rVert")
            case "abs" | "det":
                return self.add_delimiters(f" {inside} ", r"\lvert", r"\rvert")
            case "floor" | "ceiling":
                word = node.name.removesuffix("ing")
                return self.add_delimiters(f" {inside} ", rf"\l{word}", rf"\r{word}")
            case "betainc":
                return self.format_function_call(
                    "B" + _format_script("_", to_inline_latex(node.args[2])),
                    self.format_list(node.args[:2]),
                )
            case "indicator":
                return r"\mathbf{1}" + self.add_delimiters(inside, r"\{", r"\}")
            case "exp" | "max" | "min":
                return f"\\{node.name}" + self.add_delimiters(inside, r"\{", r"\}")
            case "log" if self.is_bare_log(node):
                return f"\\log {inside}"
        head = _FUNCTION_COMMANDS.get(node.name, f"\\{node.name}")
        return self.format_matrix_call(node) or self.format_function_call(head, inside)

    def format_matrix_literal(self, node: MatrixLiteral) -> str:
        rows = r" \\ ".join(" & ".join(map(self, row)) for row in node.rows)
        return rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"

    def format_function_call(
        self, head: str, inside: str, opener: str = "(", closer: str = ")"
    ) -> str:
        """Return `head` applied to `inside`, cancelling the space that `\\left` inserts."""
        fenced = self.add_delimiters(inside, opener, closer)
        return head + (r"\!" if fenced.startswith(r"\left") else "") + fenced

    def format_application(self, node: Apply) -> str:
        name = node.head.name
        head = (
            f"\\operatorname{{{name}}}"
            if name in (*OPERATORS, *_UPRIGHT_NAMES)
            else self(node.head)
        )
        opener, closer = "[]" if name == "E" else "()"
        return self.format_function_call(
            head + "'" * node.primes, self.format_arguments(node), opener, closer
        )

    def format_reduction(self, node: IndexedReduction) -> str:
        index = self(make_variable(node.index))
        limits = _format_script("_", index)
        if node.lower and node.upper and node.op in ("sum", "prod"):
            limits = (
                f"_{{{index}={to_inline_latex(node.lower)}}}{self.format_superscript(node.upper)}"
            )
        sign = r"\operatorname*{median}" if node.op == "median" else f"\\{node.op}"
        return f"{sign}{limits} {self.format_reduction_body(node)}"

    def format_integral(self, node: Integral) -> str:
        limits = ""
        if node.lower and node.upper:
            limits = _format_script("_", to_inline_latex(node.lower)) + self.format_superscript(
                node.upper
            )
        return f"\\int{limits} {self.format_operand(node.body)} \\, d{self(node.variable)}"

    def format_derivative(self, node: Deriv) -> str:
        if isinstance(inner := node.body, Deriv) and node.order == inner.order == 1:
            below = rf"\partial {self(node.variable)} \, \partial {self(inner.variable)}"
            return (
                self.format_fraction(r"\partial^2", below) + " " + self.format_operand(inner.body)
            )
        order = Num(str(node.order))
        above = r"\partial" + (self.format_superscript(order) if node.order > 1 else "")
        below = self(Pow(node.variable, order) if node.order > 1 else node.variable)
        if node.order == 2 and isinstance(node.variable, Sym) and node.variable.is_array:
            below = rf"{self(node.variable)} \, \partial {self(node.variable)}{self.transpose}"
        return (
            self.format_fraction(above, f"\\partial {below}") + " " + self.format_operand(node.body)
        )

    def format_limit(self, node: LimitNode) -> str:
        approach = rf"{self(node.variable)} \to {to_inline_latex(node.value)}"
        return rf"\lim_{{{approach}}} {self.format_operand(node.body)}"

    def format_operator(self, op: str) -> str:
        return RELATIONS[op].latex

    def format_distribution(self, node: DistributionNode) -> str:
        is_normal = node.name in ("Normal", "MultivariateNormal")
        name = r"\mathcal{N}" if is_normal else f"\\operatorname{{{node.name}}}"
        pairs = zip(node.keywords, map(self, node.args), strict=True)
        args = ", ".join(f"\\text{{{key}}} = {arg}" if key else arg for key, arg in pairs)
        if not node.name:  # a mixture
            return args
        return self.format_function_call(name, args) if args else name

    def format_group(self, node: Group) -> str:
        if not node.brackets:
            return self.format_list(node.items)
        opener, closer = (f"\\{b}" if b in "{}" else b for b in node.brackets)
        return self.add_delimiters(self.format_list(node.items), opener, closer)

    def format_brace(self, node: Brace) -> str:
        return f"\\underbrace{{{self.format_operand(node.body)}}}_{{\\text{{{node.label}}}}}"


to_latex = LatexPrinter()
to_inline_latex = LatexPrinter(small=True)
