"""The mean and variance of one observation given the parameters, from its density."""

from sympy import Add, Expr

from symstat.algebra.conversion import to_sympy
from symstat.algebra.scope import Scope
from symstat.algebra.simplify import factor_if_shorter, simplify_gammas, split_powers
from symstat.distributions.distribution import Distribution
from symstat.model.model import Model
from symstat.probability.expectations import integrate_density


def integrate_moment(
    key: str, distribution: Distribution, model: Model, scope: Scope
) -> Expr | None:
    """Return the mean or variance (`key`) of `distribution`, if finite for all parameters."""
    mean = _integrate_power(1, distribution, model, scope)
    if mean is None:
        return None
    if key == "mean":
        return factor_if_shorter(mean, scope)
    second_moment = _integrate_power(2, distribution, model, scope)
    return None if second_moment is None else factor_if_shorter(second_moment - mean**2, scope)


def _integrate_power(
    power: int, distribution: Distribution, model: Model, scope: Scope
) -> Expr | None:
    if distribution.choices:
        pairs = zip(distribution.choices, distribution.probabilities, strict=True)
        names = scope.squared_names
        return Add(*(to_sympy(value, names) ** power * to_sympy(p, names) for value, p in pairs))
    integral = integrate_density(distribution, model, model.observed[0] ** power)
    if integral is None or integral.conditions:
        return None
    return simplify_gammas(split_powers(integral.value, scope), scope)
