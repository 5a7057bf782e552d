"""The limits of a log-likelihood in one parameter, at the ends of its range and at its poles."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symstat.algebra.asymptotics import Approach, Context, Limit, find_limit, find_singular_points
from symstat.algebra.asymptotics.singularities import restrict_context
from symstat.algebra.inequalities import solve_for_bound
from symstat.inference.likelihood.profile import ImplicitProblem


class BoundaryLimit(NamedTuple):
    approach: Approach
    limit: Limit
    boundary_direction: (
        int  # -1 or 1 at the lower or upper end of the range, and 0 at a point inside it
    )


def find_range(
    parameter: Symbol, remainder: ImplicitProblem, context: Context
) -> tuple[Expr, Expr]:
    """Return the tightest bounds on `parameter` that hold whatever the other parameters are."""
    bounds = {True: S.NegativeInfinity, False: S.Infinity}
    for limit in remainder.constraints:
        is_own = limit.difference.free_symbols & set(remainder.parameters) == {parameter}
        if is_own and (found := solve_for_bound(limit, parameter, remainder.scope)):
            is_lower, (value, _) = found
            old, tighter = bounds[is_lower], 1 if is_lower else -1
            if old.is_infinite or tighter in context.get_signs(value - old):
                bounds[is_lower] = value
    return bounds[True], bounds[False]


def get_objective(remainder: ImplicitProblem) -> Expr:
    """Return the terms of the log-likelihood that depend on the remaining parameters."""
    return Add(*(term for term in remainder.terms if term.has(*remainder.parameters)))


def find_upper_limit(remainder: ImplicitProblem, context: Context) -> BoundaryLimit | None:
    """Return the limit as the only remaining parameter tends to infinity, if it is decided."""
    approach = Approach(remainder.parameters[0], S.Infinity)
    limit = find_limit(get_objective(remainder), approach, context)
    return limit and BoundaryLimit(approach, limit, 1)


def find_boundary_limits(remainder: ImplicitProblem, context: Context) -> Sequence[BoundaryLimit]:
    """Return each limit that is decided, for a remainder with one continuous parameter."""
    (parameter,), objective = remainder.parameters, get_objective(remainder)
    if any(
        solve_for_bound(limit, parameter, remainder.scope) is None
        for limit in remainder.constraints
    ):
        return []
    low, high = find_range(parameter, remainder, context)
    approaches = [(Approach(parameter, low, 1), -1), (Approach(parameter, high, -1), 1)]
    singular = find_singular_points(objective, parameter, low, high, context)
    approaches += [(Approach(parameter, p, side), 0) for p in singular.points for side in (1, -1)]
    inside = restrict_context(context, parameter, low, high)
    return [
        BoundaryLimit(approach, limit, end)
        for approach, end in approaches
        if (limit := find_limit(objective, approach, inside)) is not None
    ]
