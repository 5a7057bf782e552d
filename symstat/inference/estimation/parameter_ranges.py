"""Bounds on a function of the parameters that hold throughout the parameter space."""

from itertools import islice

from sympy import Expr, S

from symstat.algebra.scope import Role, Scope
from symstat.algebra.signs import is_nonnegative

MAX_CORNERS = 64


def find_bounds(function: Expr, scope: Scope) -> tuple[list[Expr], list[Expr]]:
    """Return the proved lower and upper bounds of `function`, each free of the parameters.

    The candidates are 0, 1, -1 and its values at the corners of the space: for q with
    0 < p < 1 and 0 < q < 1 - p, the bounds include 0 and 1.
    """
    candidates = dict.fromkeys([*_evaluate_corners(function, scope), S.Zero, S.One, S.NegativeOne])
    finite = [
        value
        for value in candidates
        if not value.has(S.Infinity, S.NegativeInfinity, S.ComplexInfinity, S.NaN, S.ImaginaryUnit)
        and not scope.has_parameter(value)
    ]
    return (
        [value for value in finite if is_nonnegative(function - value, scope)],
        [value for value in finite if is_nonnegative(value - function, scope)],
    )


def _evaluate_corners(function: Expr, scope: Scope) -> list[Expr]:
    """Return the values of `function` at the vertices of the parameter space.

    The last parameter is substituted first, since its bounds may depend on the others.
    """
    values = [function]
    for parameter in reversed(scope.find_by_role(Role.PARAMETER)):
        domain = scope[parameter]
        ends = [bound.value for bound in domain.lower_bounds + domain.upper_bounds]
        corners = (value.xreplace({parameter: end}) for value in values for end in ends)
        values = list(islice(dict.fromkeys(corners), MAX_CORNERS)) or values
    return values
