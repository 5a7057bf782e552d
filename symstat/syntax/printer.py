"""Trees as linear text: plain for messages and keys, Unicode for the terminal.

`Printer` decides where brackets go, for every spelling. The LaTeX printer builds on it.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from symstat.syntax.tree import (
    INFINITY,
    NODE_KINDS,
    ONE,
    Add,
    Apply,
    Brace,
    Call,
    ConditionalNode,
    Deriv,
    DistributionNode,
    Div,
    Dots,
    EvaluationBracket,
    Group,
    ImplicitDimension,
    IndexedReduction,
    Integral,
    LimitNode,
    MatrixLiteral,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    Sym,
    has_index,
    is_variable,
    make_variable,
)
from symstat.syntax.vocabulary import ACCENTS, LETTERS, RELATIONS

_DELIMITED_FUNCTIONS = ("Gamma", "B", "binomial", "abs", "det", "norm", "identity", "ones", "entry")
_BARE_LOG_FUNCTIONS = ("Gamma", "B", "binomial", "Phi", "det", "multigamma")


def get_last_factor(node: Node) -> Node:
    return get_last_factor(node.factors[-1]) if isinstance(node, Mul) else node


def is_open_ended(node: Node) -> bool:
    """Return whether a factor after `node` would be read as part of it, as after `sum x_i`."""
    return isinstance(get_last_factor(node), IndexedReduction | Deriv | LimitNode)


def has_leading_digit(node: Node) -> bool:
    match node:
        case Mul((first, *_)) | Pow(Num() as first, _) | Call("factorial", (Num() as first,)):
            return has_leading_digit(first)
    return isinstance(node, Num)


class Printer:
    """The plain-text printer, with one `format_` method for each entry of `NODE_KINDS`."""

    dot, bar, minus, ellipsis = " * ", " | ", "-", "..."
    bare_logs = False
    transpose, times = "^T", " x "

    def __call__(self, node: Node) -> str:
        text: str = getattr(self, f"format_{NODE_KINDS[type(node)]}")(node)
        return text

    def format_bracketed(self, node: Node) -> str:
        return f"({self(node)})"

    def format_list(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self, nodes))

    def format_base(self, node: Node) -> str:
        """Format `node` as the base of a power or a factorial."""
        is_call = isinstance(node, Call) and node.name in _DELIMITED_FUNCTIONS
        is_digits = isinstance(node, Num) and "e" not in node.text.lower()
        simple = isinstance(node, Sym | Apply | MatrixLiteral) or is_call or is_digits
        return self(node) if simple else self.format_bracketed(node)

    def format_operand(self, node: Node) -> str:
        """Format `node` as the operand of a minus sign or an integral sign."""
        return self.format_bracketed(node) if isinstance(node, Add | Neg | Relation) else self(node)

    def is_bare_log(self, node: Node) -> bool:
        """Return whether `node` is a logarithm printed without brackets, as in `log sigma^2`."""
        match node:
            case Call("log", (arg,)) if self.bare_logs:
                is_call = isinstance(arg, Call) and arg.name in _BARE_LOG_FUNCTIONS
                return isinstance(arg, Num | Sym | Apply) or is_variable(arg) or is_call
        return False

    def is_slashed(self, node: Node) -> bool:
        return isinstance(node, Div)

    def format_factor(self, node: Node, following: Node | None) -> str:
        """Format `node`, in brackets if `following` would be read as part of it."""
        if following is not None:
            next_is_log = isinstance(following, Call) and following.name == "log"
            open_log = self.is_bare_log(get_last_factor(node)) and not next_is_log
            if open_log or is_open_ended(node) or self.is_slashed(node):
                return self.format_bracketed(node)
        return self.format_operand(node)

    def format_reduction_body(self, node: IndexedReduction) -> str:
        """Format the body of `node`, in brackets unless its end is unambiguous."""
        if isinstance(node.body, Mul) and not has_index(get_last_factor(node.body), node.index):
            return self.format_bracketed(node.body)
        return self.format_operand(node.body)

    def format_number(self, node: Num) -> str:
        return node.text

    def format_symbol(self, node: Sym) -> str:
        return node.name if node.sub.isalnum() or not node.sub else self.format_braced_symbol(node)

    def format_braced_symbol(self, node: Sym) -> str:
        sub = node.sub if node.sub[0] == "(" else f"{{{node.sub}}}"
        return f"{self.format_symbol(Sym(node.base, '', node.accent))}_{sub}"

    def format_sum(self, node: Add) -> str:
        first, *rest = node.terms
        head = self.format_bracketed(first) if isinstance(first, Add) else self(first)
        return head + "".join(map(self.format_signed_term, rest))

    def format_signed_term(self, term: Node) -> str:
        if isinstance(term, Neg):
            return f" {self.minus} {self.format_operand(term.body)}"
        return f" + {self.format_operand(term)}"

    def format_negation(self, node: Neg) -> str:
        return self.minus + self.format_operand(node.body)

    def format_product(self, node: Mul) -> str:
        text, previous = "", None
        for factor, following in zip(node.factors, (*node.factors[1:], None), strict=True):
            piece = self.format_factor(factor, following)
            if previous is not None:
                dotted = node.dotted or self.is_dot_required(previous, factor)
                text += self.dot if dotted else self.get_separator(text, piece)
            text, previous = text + piece, factor
        return text

    def is_dot_required(self, left: Node, right: Node) -> bool:
        return has_leading_digit(right.numerator if isinstance(right, Div) else right)

    def get_separator(self, left: str, right: str) -> str:
        return " "

    def format_quotient(self, node: Div) -> str:
        open_log = self.is_bare_log(get_last_factor(node.numerator))
        needs_brackets = (
            isinstance(node.numerator, Div) or is_open_ended(node.numerator) or open_log
        )
        top = (
            self.format_bracketed(node.numerator)
            if needs_brackets
            else self.format_operand(node.numerator)
        )
        needs_brackets = isinstance(node.denominator, Mul | Div) or is_open_ended(node.denominator)
        format_denominator = self.format_bracketed if needs_brackets else self.format_operand
        return f"{top}/{format_denominator(node.denominator)}"

    def format_power(self, node: Pow) -> str:
        return self.format_base(node.base) + self.format_superscript(node.exponent)

    def format_superscript(self, node: Node) -> str:
        return "^" + (self(node) if isinstance(node, Num | Sym) else self.format_bracketed(node))

    def format_call(self, node: Call) -> str:
        if node.name == "weighted":
            return f"({self(node.args[0])}, weight {self(node.args[1])})"
        if node.name == "factorial":
            return self.format_base(node.args[0]) + "!"
        return self.format_matrix_call(node) or f"{node.name}({self.format_list(node.args)})"

    def format_matrix_call(self, node: Call) -> str | None:
        """Format `node` if it is a matrix function with special notation; else return None."""
        match node.name, node.args:
            case "transpose", (body,):
                return self.format_base(body) + self.transpose
            case "identity" | "ones", size:
                letter = "I" if node.name == "identity" else "1"
                return self(Sym(letter, "".join(map(to_text, size)), is_array=True))
            case "entry", (body, *indices):
                sub = "".join(map(to_text, indices))
                if isinstance(body, Sym) and not body.sub:
                    return self(replace(body, sub=sub, is_array=False))
                return self.format_bracketed(body) + self(Sym("", sub))
            case "by", (rows, columns):
                return self(rows) + self.times + self(columns)
            case "multigamma", (size, body):
                return f"{self(Sym('Gamma', to_text(size)))}{self.format_bracketed(body)}"
        return None

    def format_dimension(self, node: ImplicitDimension) -> str:
        return ""

    def format_matrix_literal(self, node: MatrixLiteral) -> str:
        if node.width == 1:
            return f"({self.format_list(node.entries)}){self.transpose}"
        return f"[{', '.join(f'[{self.format_list(row)}]' for row in node.rows)}]"

    def format_arguments(self, node: Apply) -> str:
        bar = "; " if node.bar == ";" else self.bar
        return self.format_list(node.args) + (
            bar + self.format_list(node.given) if node.given else ""
        )

    def format_application(self, node: Apply) -> str:
        opener, closer = "[]" if node.head.name == "E" else "()"
        return self(node.head) + "'" * node.primes + opener + self.format_arguments(node) + closer

    def format_reduction(self, node: IndexedReduction) -> str:
        if node.lower is None or node.upper is None:
            return f"{node.op}_{node.index} {self.format_reduction_body(node)}"
        limits = f"_{{{node.index}={self(node.lower)}}}^{{{self(node.upper)}}}"
        return f"{node.op}{limits} {self.format_reduction_body(node)}"

    def format_integral(self, node: Integral) -> str:
        limits = (
            f"_{{{self(node.lower)}}}^{{{self(node.upper)}}}" if node.lower and node.upper else ""
        )
        return f"int{limits} {self.format_operand(node.body)} d {self(node.variable)}"

    def format_derivative(self, node: Deriv) -> str:
        if node.order == 1:
            return (
                f"frac{{partial}}{{partial {self(node.variable)}}} {self.format_operand(node.body)}"
            )
        below = self(Pow(node.variable, Num(str(node.order))))
        return f"frac{{partial^{node.order}}}{{partial {below}}} {self.format_operand(node.body)}"

    def format_limit(self, node: LimitNode) -> str:
        return (
            f"lim_{{{self(node.variable)} -> {self(node.value)}}} {self.format_operand(node.body)}"
        )

    def format_evaluation_bracket(self, node: EvaluationBracket) -> str:
        upper = f"^{{{self(node.upper)}}}" if node.upper else ""
        return f"[{self(node.body)}]_{{{self(node.lower)}}}{upper}"

    def format_operator(self, op: str) -> str:
        return op

    def format_relation(self, node: Relation) -> str:
        links = (
            f"{'' if op == ':' else ' '}{self.format_operator(op)} {self(right)}"
            for _, op, right in node.iterate_links()
        )
        return self(node.operands[0]) + "".join(links)

    def format_conditional(self, node: ConditionalNode) -> str:
        return self(node.body) + self.bar + self.format_list(node.given)

    def format_distribution(self, node: DistributionNode) -> str:
        pairs = zip(node.keywords, map(self, node.args), strict=True)
        args = ", ".join(f"{keyword}={arg}" if keyword else arg for keyword, arg in pairs)
        return f"{node.name}({args})" if args and node.name else node.name or args

    def format_group(self, node: Group) -> str:
        return node.brackets[:1] + self.format_list(node.items) + node.brackets[1:]

    def format_ellipsis(self, node: Dots) -> str:
        return self.ellipsis

    def format_brace(self, node: Brace) -> str:
        return f"[{self(node.body)}]"


_SUPERSCRIPTS = dict(zip("0123456789−+nk", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿᵏ", strict=True))
_SUBSCRIPTS = dict(zip("0123456789()ijkmnpx", "₀₁₂₃₄₅₆₇₈₉₍₎ᵢⱼₖₘₙₚₓ", strict=True))


_UNICODE_TEMPLATES = {
    "sqrt": "√({})",
    "abs": "|{}|",
    "det": "|{}|",
    "norm": "‖{}‖",
    "floor": "⌊{}⌋",
    "ceiling": "⌈{}⌉",
    "indicator": "𝟙{{{}}}",
    "Gamma": "Γ({})",
    "uppergamma": "Γ({})",
    "lowergamma": "γ({})",
    "digamma": "ψ({})",
    "trigamma": "ψ'({})",
    "Phi": "Φ({})",
    "probit": "Φ⁻¹({})",
}


class UnicodePrinter(Printer):
    dot, minus, ellipsis = " · ", "−", "…"
    bare_logs = True
    transpose, times = "ᵀ", " × "

    def format_symbol(self, node: Sym) -> str:
        letter = "∞" if node.base == "inf" else LETTERS.get(node.base, node.base)
        text = unicodedata.normalize(
            "NFC", letter + ACCENTS.get(node.accent, "*" if node.accent else "")
        )
        if node.accent and len(letter) > 1:
            text = f"{node.accent}({letter})"
        if set(node.sub) <= set(_SUBSCRIPTS):
            return text + "".join(_SUBSCRIPTS[character] for character in node.sub)
        return f"{text}_{node.sub}" if node.sub.isalnum() else self.format_braced_symbol(node)

    def get_separator(self, left: str, right: str) -> str:
        after_number = left.isdecimal() and not re.match("[A-Za-z]{2}|[eE]", right)
        return "" if after_number else " "

    def format_superscript(self, node: Node) -> str:
        text = self(node)
        if set(text) <= set(_SUPERSCRIPTS):
            return "".join(_SUPERSCRIPTS[character] for character in text)
        return super().format_superscript(node)

    def format_call(self, node: Call) -> str:
        inside = self.format_list(node.args)
        if self.is_bare_log(node):
            return f"log {inside}"
        return (
            _UNICODE_TEMPLATES[node.name].format(inside)
            if node.name in _UNICODE_TEMPLATES
            else super().format_call(node)
        )

    def format_reduction(self, node: IndexedReduction) -> str:
        sign = {"sum": "∑", "prod": "∏"}.get(node.op, node.op)
        if node.index in ("i", "j") or (node.lower == ONE and node.upper != INFINITY):
            return f"{self.format_symbol(Sym(sign, node.index))} {self.format_reduction_body(node)}"
        index = self(make_variable(node.index))
        limits = (
            f"({index} = {self(node.lower)})^{self.format_base(node.upper)}"
            if node.lower and node.upper
            else index
        )
        return f"{sign}_{limits} {self.format_reduction_body(node)}"

    def format_integral(self, node: Integral) -> str:
        limits = ""
        if node.lower and node.upper:
            limits = f"_{self.format_base(node.lower)}^{self.format_base(node.upper)}"
        return f"∫{limits} {self.format_operand(node.body)} d{self(node.variable)}"

    def format_derivative(self, node: Deriv) -> str:
        if isinstance(inner := node.body, Deriv) and node.order == inner.order == 1:
            return f"∂²{self.format_base(inner.body)}/∂{self(node.variable)}∂{self(inner.variable)}"
        order = Num(str(node.order))
        above = "∂" + (self.format_superscript(order) if node.order > 1 else "")
        below = self(Pow(node.variable, order) if node.order > 1 else node.variable)
        return f"{above}{self.format_base(node.body)}/∂{below}"

    def format_operator(self, op: str) -> str:
        return RELATIONS[op].unicode


to_text = Printer()
to_unicode = UnicodePrinter()
