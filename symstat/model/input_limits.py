"""Early rejection of formulas that are too large for any derivation to finish."""

import math
from collections.abc import Sequence

from symstat.errors import ModelError
from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator, NotEvaluableError
from symstat.syntax.tree import (
    INFINITY,
    ONE,
    Add,
    Call,
    DistributionNode,
    Div,
    ImplicitDimension,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Sym,
    get_children,
    list_symbols,
    walk_tree,
)

MAX_MAGNITUDE = 1e100
MAX_EXPONENT = 1000
MAX_DIGITS = 3000  # of a number that is kept exact, such as 1.05^360
MAX_NODES = 1000  # numbers, symbols and operations in one formula
MAX_TERMS = 1000  # of a sum or a product between two numbers
MAX_SYMBOLS = 100  # in a model
MAX_CATEGORIES = 10_000  # of a probability vector
MAX_OBSERVATION_INDEX = 100  # that an estimator may reference, as in X_3


def check_formulas(formulas: Sequence[Node]) -> None:
    """Raise ModelError if `formulas`, those of one model, exceed a size or symbol limit."""
    seen: set[Sym] = set()
    for formula in formulas:
        check_numbers(formula)
        seen.update(list_symbols(formula))
        if len(seen) > MAX_SYMBOLS:
            hint = "Use an index, as in theta_i, or a vector."
            raise ModelError(f"A model may have {MAX_SYMBOLS} symbols.", formula.span, hint)


def check_numbers(formula: Node) -> None:
    """Raise ModelError if a constant in `formula` is not real or is out of range, or if a power is
    too large for exact arithmetic.
    """
    parts = list(walk_tree(formula))
    if len(parts) > MAX_NODES:
        message = f"This formula has {len(parts)} parts; the limit is {MAX_NODES}."
        raise ModelError(message, formula.span)
    for part in reversed(parts):  # children before their parent
        if isinstance(part, DistributionNode) and Sym("pi") in part.args:
            hint = "For a parameter, write p or pi_1."
            raise ModelError("On its own, pi is the constant 3.14159...", part.span, hint)
        if isinstance(part, DistributionNode) and any(map(_is_infinite, part.args)):
            raise ModelError("An argument of a distribution must be finite.", part.span)
        _evaluate_constant(part)
        if isinstance(part, IndexedReduction) and _count_terms(part) > MAX_TERMS:
            raise ModelError(f"This has more than {MAX_TERMS} terms.", part.span)
        if any(
            _compute_max_coefficient(exponent) > MAX_EXPONENT for exponent in _find_exponents(part)
        ):
            raise ModelError(f"An exponent may be at most {MAX_EXPONENT}.", part.span)
        if isinstance(part, Pow) and _estimate_digit_count(part) > MAX_DIGITS:
            raise ModelError(f"Multiplied out, this has more than {MAX_DIGITS} digits.", part.span)


def _is_infinite(node: Node) -> bool:
    """Return whether `node` is infinity or arithmetic on it; limits of ranges are not searched."""
    is_arithmetic = isinstance(node, Add | Neg | Mul | Div | Pow)
    return node == INFINITY or (is_arithmetic and any(map(_is_infinite, get_children(node))))


def _evaluate_constant(node: Node) -> float | None:
    """Return the value of `node` if constant, else None. A sum may be over a sample: None."""
    for part in walk_tree(node):
        if isinstance(part, ImplicitDimension | IndexedReduction | Sym) and part not in (
            Sym("pi"),
            Sym("e"),
        ):
            return None
    try:
        number = float(Evaluator(Definitions(), FAST).compile_tree(node)({}))
    except NotEvaluableError:
        return None
    except OverflowError:
        number = math.inf
    except EVALUATION_ERRORS:
        raise ModelError("This has no real value.", node.span) from None
    if not abs(number) <= MAX_MAGNITUDE or 0 < abs(number) < 1 / MAX_MAGNITUDE:
        raise ModelError("This number is too large or too small to work with.", node.span)
    return number


def _count_terms(node: Node) -> float:
    """Return the evaluation count of the innermost summand in `node`, for numeric limits."""
    count = 1.0
    if isinstance(node, IndexedReduction) and node.upper is not None:
        count += abs(
            (_evaluate_constant(node.upper) or 1) - (_evaluate_constant(node.lower or ONE) or 1)
        )
    return count * max(map(_count_terms, get_children(node)), default=1)


def _find_exponents(node: Node) -> list[Node]:
    """Return the exponents that expanding `node` uses: none for exp, except in `exp(k log(b))`."""
    match node:
        case Pow(Sym("e"), exponent) | Call("exp", (exponent,)):
            products = (part for part in walk_tree(exponent) if isinstance(part, Mul))
            return [p for p in products if any(getattr(f, "name", "") == "log" for f in p.factors)]
        case Pow(_, exponent):
            return [exponent]
    return []


def _compute_max_coefficient(exponent: Node) -> float:
    """Return the largest coefficient of `exponent` after expansion: 6 for `2 (x + 3)`."""
    if (value := _evaluate_constant(exponent)) is not None:
        return abs(value)
    match exponent:
        case Add() | Neg():
            return max(map(_compute_max_coefficient, get_children(exponent)))
        case Mul(factors):
            return math.prod(map(_compute_max_coefficient, factors))
        case Div(top, bottom):
            return _compute_max_coefficient(top) / abs(_evaluate_constant(bottom) or 1)
    return 1


def _estimate_digit_count(node: Node) -> float:
    """Return the approximate digit count of the numbers in `node` in exact arithmetic."""
    match node:
        case Num():
            return math.log10(max(1, node.value.numerator, node.value.denominator))
        case Pow(base, exponent):
            return _estimate_digit_count(base) * _compute_max_coefficient(exponent)
        case Call("exp"):
            return 0
    carry_digits = math.log10(2) if isinstance(node, Add) else 0.0
    return sum(map(_estimate_digit_count, get_children(node))) + carry_digits
