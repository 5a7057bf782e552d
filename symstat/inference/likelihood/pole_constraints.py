"""The constraints on the data under which a pole of the density can equal an observation."""

from sympy import Expr

from symstat.algebra.inequalities import Inequality
from symstat.algebra.monotone import match_monotone
from symstat.algebra.scope import Scope
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.poles import DensityPole
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.probability.expectations import build_interior_scope


def list_pole_constraints(
    pole: DensityPole, extreme: Expr, likelihood: Likelihood, scope: Scope
) -> list[Inequality]:
    """Return the non-strict support and range constraints with `pole` located at `extreme`."""
    function = match_monotone(pole.location, pole.parameter, build_interior_scope(scope))
    if function is None or pole.is_two_sided or not likelihood.support_conditions:
        return []
    value = {pole.parameter: function.compute_preimage(extreme)}
    constraints = (*likelihood.support_conditions, *iterate_constraints([pole.parameter], scope))
    return [Inequality(c.difference.xreplace(value), strict=False) for c in constraints]
