"""The roots of a moment equation in one parameter, at the user's numbers."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import pairwise

from sympy import Expr, Rational, Symbol

from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.monotone import INFINITIES
from symstat.algebra.scope import Scope
from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import Calculator
from symstat.probability.continuity import find_two_sided_limit
from symstat.probability.data_context import build_context
from symstat.syntax.tree import Node, Pow, get_symbol, make_variable

GRID = [step / 4 + 0.01 for step in range(-60, 61)]  # in the unconstrained coordinate
BISECTION_COUNT = 56
MAX_DENOMINATOR = 1000  # of a root that is tested for being exact


def find_moment_roots(
    residual: Expr,
    parameter: Symbol,
    scope: Scope,
    calculator: Calculator,
    to_tree: Callable[[Expr], Node],
) -> list[float]:
    """Return the values of `parameter`, inside its range, at which `residual` changes sign.

    `residual` is evaluated in multiple precision, because floats cancel near a removable
    singularity. A singularity at which it tends to zero is a root.
    """
    variable, tree = make_variable(parameter.name), to_tree(residual)
    context = build_context(scope, calculator, to_tree)
    low, high = (
        None if end.value in INFINITIES else calculator.compute_value(to_tree(end.value))
        for end in get_endpoints(scope[parameter])
    )

    def evaluate_residual(value: float) -> Number | None:
        argument = math.sqrt(value) if isinstance(variable, Pow) else value
        return calculator.evaluate_row(tree, [get_symbol(variable)], [argument])

    def round_to_singularity(root: float) -> float:
        candidate = Fraction(root).limit_denominator(MAX_DENOMINATOR)
        if abs(candidate - root) > 1e-9 or evaluate_residual(float(candidate)):
            return root
        limit = find_two_sided_limit(residual, parameter, Rational(candidate), context)
        return float(candidate) if limit is not None and context.is_zero(limit) else root

    coordinates = _find_sign_changes(lambda u: evaluate_residual(_map_to_range(u, low, high)))
    return [round_to_singularity(_map_to_range(u, low, high)) for u in coordinates]


def _map_to_range(u: float, low: Number | None, high: Number | None) -> float:
    """Map the real line onto the interval from `low` to `high`; None is an infinite endpoint."""
    if low is None:
        return math.sinh(u) if high is None else float(high) - math.exp(u)
    return float(low) + (math.exp(u) if high is None else float(high - low) / (1 + math.exp(-u)))


def _find_sign_changes(function: Callable[[float], Number | None]) -> Iterator[float]:
    """Yield each root of `function` that `GRID` brackets, by bisection. Poles are skipped."""
    for (a, first), (b, last) in pairwise((u, function(u)) for u in GRID):
        if first is None or last is None or not (first <= 0 < last or last <= 0 < first):
            continue
        for _ in range(BISECTION_COUNT):
            middle = (a + b) / 2
            if (value := function(middle)) is None:  # exactly at a singularity
                value = function(middle := (a + middle) / 2) or 0
            a, b = (middle, b) if (value > 0) == (first > 0) else (a, middle)
        residual = function(a)
        if residual is not None and abs(float(residual)) <= 1e-6 * abs(float(last) - float(first)):
            yield a
