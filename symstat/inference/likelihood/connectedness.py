"""Whether a singular point may split the parameter space, which voids any global argument.

`4 log(t^2) - t^2` has a negative second derivative wherever it is defined, and two maxima.
"""

from collections.abc import Callable, Sequence

from sympy import Add, Expr, Pow, Symbol, log, tan

from symstat.algebra.asymptotics import Context, SingularPoints, find_singular_points
from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.scope import Scope
from symstat.algebra.signs import compute_signs
from symstat.algebra.simplify import compute_derivative, has_minus


def is_linear(expr: Expr, parameters: Sequence[Symbol]) -> bool:
    return not any(compute_derivative(expr, parameter).has(*parameters) for parameter in parameters)


def has_convex_domain(
    terms: Sequence[Expr],
    parameters: Sequence[Symbol],
    scope: Scope,
    is_concave: Callable[[Expr, Sequence[Symbol]], bool] = is_linear,
) -> bool:
    """Return whether the `parameters` at which `terms` are finite provably form a convex set.

    Each divisor and each argument of a logarithm must be non-zero throughout `scope`, or be a
    concave argument of a logarithm, which is positive on a convex set.
    """
    total = Add(*(term for term in terms if term.has(*parameters)))
    if any(part.has(*parameters) for part in total.atoms(tan)):
        return False
    arguments = {part.args[0] for part in total.atoms(log)}
    divisors = {part.base for part in total.atoms(Pow) if has_minus(part.exp)}
    return all(
        compute_signs(expr, scope) in ({1}, {-1})
        or (expr in arguments and is_concave(expr, parameters))
        for expr in arguments | divisors
        if expr.has(*parameters)
    )


def find_interior_singularities(
    terms: Sequence[Expr], parameter: Symbol, scope: Scope
) -> SingularPoints:
    """Return the singular points of `terms` inside the range of `parameter` in `scope`."""
    low, high = (bound.value for bound in get_endpoints(scope[parameter]))
    return find_singular_points(Add(*terms), parameter, low, high, Context(scope))
