"""From a displayed tree to a SymPy expression."""

from collections.abc import Callable, Container

import sympy
from sympy import Expr, Rational, S, Symbol

from symstat.algebra.functions import (
    FUNCTIONS_BY_NAME,
    AbsoluteValue,
    EqualityIndicator,
    IntervalIndicator,
)
from symstat.errors import ModelError
from symstat.syntax.tree import Add, Call, Div, Mul, Neg, Node, Num, Pow, Relation, Sym

MAX_POWER_BITS = 10**8
_CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "inf": S.Infinity}


def _make_beta(a: Expr, b: Expr) -> Expr:
    """Return B(`a`, `b`), evaluated for a small integer argument: B(a, 2) is 1/(a (a + 1))."""
    if a.is_Integer and b.is_Integer and a + b < 20:
        return sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b)
    for integer, other in ((a, b), (b, a)):
        if integer.is_Integer and 0 < integer <= 4 and not other.is_number:
            return sympy.factorial(integer - 1) / sympy.Mul(*(other + j for j in range(integer)))
    return sympy.beta(a, b, evaluate=False)


def _make_gamma(a: Expr) -> Expr:
    return sympy.gamma(a, evaluate=not a.is_Rational or a < 12)


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **FUNCTIONS_BY_NAME,
    "exp": sympy.exp,
    "sqrt": sympy.sqrt,
    "abs": lambda x: abs(x) if x.is_number else AbsoluteValue(x),
    "factorial": lambda x: sympy.factorial(x, evaluate=x.is_Integer and x < 12),
    "Gamma": _make_gamma,
    "cosh": lambda x: (sympy.exp(x) + sympy.exp(-x)) / 2,
    "sinh": lambda x: (sympy.exp(x) - sympy.exp(-x)) / 2,
    "B": _make_beta,
    "binomial": lambda m, x: sympy.binomial(m, x, evaluate=False),
}


def to_sympy(node: Node, squares: Container[str] = ()) -> Expr:
    """Convert `node` to SymPy. `squares` names symbols, such as `sigma`, whose square is the
    variable."""

    def visit(node: Node) -> Expr:
        match node:
            case Num():
                return Rational(node.value.numerator, node.value.denominator)
            case Sym() if node.name in squares:
                return sympy.sqrt(Symbol(f"{node.name}^2"))
            case Sym():
                return _CONSTANTS[node.name] if node.name in _CONSTANTS else Symbol(node.name)
            case Pow(Sym() as symbol, Num("2")) if symbol.name in squares:
                return Symbol(f"{symbol.name}^2")
            case Add(terms):
                return sympy.Add(*map(visit, terms))
            case Neg(body):
                return -visit(body)
            case Mul(factors):
                return sympy.Mul(*map(visit, factors))
            case Div(numerator, denominator):
                return _require_real(visit(numerator) / visit(denominator), node)
            case Pow(base, exponent):
                return _raise_to_power(visit(base), visit(exponent), node)
            case Call("indicator", (Relation((left, right), ("=",)),)):
                return EqualityIndicator(visit(left), visit(right))
            case Call("indicator", (Relation((low, x, high), ops),)) if (
                ops[0][0] == ops[1][0] == "<"
            ):
                return IntervalIndicator(
                    visit(x), visit(low), visit(high), *(len(op) - 1 for op in ops)
                )
            case Call("indicator", (Relation((x, end), (op,)),)) if op[0] in "<>":
                ends = (-S.Infinity, visit(end)) if op[0] == "<" else (visit(end), S.Infinity)
                return IntervalIndicator(visit(x), *ends, int(op == ">="), int(op == "<="))
            case Call(name, args) if name in _FUNCTIONS:
                return _require_real(_FUNCTIONS[name](*map(visit, args)), node)
        raise ModelError("This cannot stand in a formula of a model.", node.span)

    return visit(node)


def _raise_to_power(base: Expr, exponent: Expr, node: Node) -> Expr:
    """Return `base**exponent`; reject a numeric power whose exact value has too many digits."""
    if base.is_Rational and exponent.is_Rational:
        bit_count = (abs(base.p * base.q).bit_length() - 1) * abs(exponent)
        if bit_count > MAX_POWER_BITS:
            hint = "Use a symbol for the large constant, and give its value with --set."
            raise ModelError("A power in this formula has too many digits.", node.span, hint)
    return _require_real(base**exponent, node)


def _require_real(expr: Expr, node: Node) -> Expr:
    if expr.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit):
        raise ModelError("This has no real value.", node.span)
    return expr
