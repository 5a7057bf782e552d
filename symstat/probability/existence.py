"""Whether an expectation exists, decided from the behaviour of its integrand or summand."""

from sympy import Expr, S, Symbol

from symstat.algebra.asymptotics import (
    Context,
    Convergence,
    decide_convergence,
    find_singular_points,
)
from symstat.algebra.scope import Scope


def decide_absolute_convergence(
    term: Expr, variable: Symbol, low: Expr, high: Expr, is_series: bool, scope: Scope
) -> Convergence:
    """Decide whether the integral or the sum of |`term`| from `low` to `high` is finite."""
    context = Context(scope)
    result = decide_convergence(
        S.Zero, variable, low, high, context, factor=term, is_series=is_series
    )
    if not is_series or result.verdict is False:
        return result
    singular = find_singular_points(term, variable, low - S.Half, high + S.Half, context)
    points = [
        point
        for point in (*singular.points, *singular.possible)
        if _can_be_index(point, low, high, context)
    ]
    if any(point in singular.points and _is_infinite(term, variable, point) for point in points):
        return Convergence(False)
    return result if singular.is_complete and not points else Convergence(None)


def _can_be_index(point: Expr, low: Expr, high: Expr, context: Context) -> bool:
    gaps = (side * (point - end) for end, side in ((low, 1), (high, -1)) if not end.is_infinite)
    return point.is_integer is not False and all(context.get_signs(gap) != {-1} for gap in gaps)


def _is_infinite(term: Expr, variable: Symbol, point: Expr) -> bool:
    value = term.xreplace({variable: point})
    return bool(point.is_Integer and value.has(S.ComplexInfinity))
