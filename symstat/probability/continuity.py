"""The value of a formula at a removable singularity, such as `(e^t - 1)/t` at t = 0."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from sympy import Expr, Symbol

from symstat.algebra.asymptotics import Approach, Context, find_limit
from symstat.algebra.display_forms import simplify_for_display
from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.simplify import is_defined
from symstat.numeric.calculator import Calculator
from symstat.syntax.build import make_number, make_sum
from symstat.syntax.tree import Node, get_symbol, substitute_variables

STEP_SIZES = [Fraction(1, 10**exponent) for exponent in range(2, 20)]
TOLERANCE = 1e-3


class RemovableSingularity(NamedTuple):
    """A formula tends to `limit` as `parameter` tends to `point` from either side."""

    parameter: Symbol
    point: Expr
    limit: Expr


def find_two_sided_limit(
    expr: Expr, variable: Symbol, point: Expr, context: Context
) -> Expr | None:
    """Return the finite limit that `expr` has on both sides of `variable` = `point`, or None."""
    if expr.has(DefiniteIntegral) or not is_defined(expr):
        return None
    above, below = (find_limit(expr, Approach(variable, point, side), context) for side in (1, -1))
    if above is None or below is None or not (is_defined(above.value) and is_defined(below.value)):
        return None
    is_finite = not (above.value.is_infinite or below.value.is_infinite)
    return above.value if is_finite and context.is_zero(above.value - below.value) else None


def find_removable_singularity(
    expr: Expr, parameters: Sequence[Symbol], context: Context
) -> RemovableSingularity | None:
    """Return the limit of `expr` at the values that `context` gives to `parameters`, or None.

    Each continuous parameter whose value is in the interior of its range is varied in turn, with
    the others fixed. The limits that are found must agree.
    """
    point = {p: context.substitute_values(p) for p in parameters if expr.has(p)}
    singularities = []
    for parameter, value in point.items():
        if value.is_Rational and _is_interior_point(parameter, value, context):
            section = expr.xreplace({p: v for p, v in point.items() if p != parameter})
            if (limit := find_two_sided_limit(section, parameter, value, context)) is not None:
                limit = simplify_for_display(limit, context.scope)
                singularities.append(RemovableSingularity(parameter, value, limit))
    if singularities and all(
        context.is_zero(other.limit - singularities[0].limit) for other in singularities[1:]
    ):
        return singularities[0]
    return None


def confirm_limit(formula: Node, variable: Node, limit: Node, calculator: Calculator) -> bool:
    """Return whether `formula` is numerically near `limit` on both sides of `variable`'s value.

    Several step sizes are tried: a large one is inaccurate, and a small one cancels.
    """
    expected = calculator.compute_value(limit)
    if expected is None:
        return False
    symbol = get_symbol(variable)

    def is_near(step: Fraction) -> bool:
        shifted = substitute_variables(formula, {symbol: make_sum([symbol, make_number(step)])})
        value = calculator.compute_value(shifted)
        scale = abs(float(expected)) or 1
        return value is not None and abs(float(value) - float(expected)) <= TOLERANCE * scale

    return any(is_near(step) and is_near(-step) for step in STEP_SIZES)


def _is_interior_point(parameter: Symbol, value: Expr, context: Context) -> bool:
    domain = context.scope[parameter]
    distances = [value - bound.value for bound in domain.lower_bounds]
    distances += [bound.value - value for bound in domain.upper_bounds]
    return not domain.integer and all(context.get_signs(d) == {1} for d in distances)
