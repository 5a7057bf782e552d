"""Distribution functions and quantiles of the named families, from SciPy.

Quadrature cannot resolve a shape such as 0.001, whose mass lies closer to an endpoint than floats
are spaced, nor one such as 10^12, whose log-kernel cancels. Other members of a family do not come
here, because SciPy takes longer to import than a derivation takes to run.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import stats

from symstat.numeric.vectorized import Array

MIN_SHAPE, MAX_SHAPE = 0.3, 1e6  # the range in which quadrature gives nine digits


class _ScipyFamily(NamedTuple):
    """A SciPy constructor on our positional parameters, and the indices of the shapes."""

    constructor: Callable[..., Any]
    shape_indices: tuple[int, ...] = ()


_SCIPY_FAMILIES = {
    "Beta": _ScipyFamily(lambda a, b: stats.beta(a, b), (0, 1)),
    "BetaPrime": _ScipyFamily(lambda a, b: stats.betaprime(a, b), (0, 1)),
    "Gamma": _ScipyFamily(lambda a, rate: stats.gamma(a, scale=1 / rate), (0,)),
    "InverseGamma": _ScipyFamily(lambda a, scale: stats.invgamma(a, scale=scale), (0,)),
    "ChiSquared": _ScipyFamily(lambda df: stats.chi2(df), (0,)),
    "Exponential": _ScipyFamily(lambda rate: stats.expon(scale=1 / rate)),
    "Pareto": _ScipyFamily(lambda minimum, a: stats.pareto(a, scale=minimum), (1,)),
    "Lomax": _ScipyFamily(lambda a, scale: stats.lomax(a, scale=scale), (0,)),
    "Weibull": _ScipyFamily(lambda a, scale: stats.weibull_min(a, scale=scale), (0,)),
    "StudentT": _ScipyFamily(lambda df, location, scale: stats.t(df, location, scale), (0,)),
    "Normal": _ScipyFamily(lambda mean, variance: stats.norm(mean, math.sqrt(variance))),
    "LogNormal": _ScipyFamily(lambda mu, v: stats.lognorm(math.sqrt(v), scale=math.exp(mu))),
    "Uniform": _ScipyFamily(lambda a, b: stats.uniform(a, b - a)),
}


def has_extreme_shape(family_name: str, arguments: Sequence[float]) -> bool:
    """Return whether a shape among `arguments` is outside [MIN_SHAPE, MAX_SHAPE]."""
    counterpart = _SCIPY_FAMILIES.get(family_name)
    indices = counterpart.shape_indices if counterpart else ()
    return any(not MIN_SHAPE <= arguments[index] <= MAX_SHAPE for index in indices)


def create_named_density(family_name: str, arguments: Sequence[float]) -> NamedDensity:
    """Raise ArithmeticError if `family_name` has no SciPy counterpart here."""
    if family_name not in _SCIPY_FAMILIES:
        raise ArithmeticError(f"the {family_name} density cannot be resolved in floating point")
    return NamedDensity(_SCIPY_FAMILIES[family_name].constructor(*arguments))


@dataclass(frozen=True)
class NamedDensity:
    """The probability methods of `Density`, for a frozen SciPy distribution."""

    distribution: Any

    def compute_cdf(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.distribution.cdf(points))

    def compute_density(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.distribution.pdf(points))

    def compute_quantiles(self, probabilities: Array) -> Array:
        """A quantile beyond the range of floats is 0 or infinite."""
        with np.errstate(all="ignore"):
            quantiles = np.asarray(self.distribution.ppf(probabilities))
        # SciPy returns the smallest normal float for some quantiles that underflow.
        return np.where(np.abs(quantiles) < 1e-307, 0.0, quantiles)

    def compute_quantile(self, share: float) -> float:
        return float(self.compute_quantiles(np.asarray(share)))

    def compute_probability(self, low: float, high: float) -> float:
        """Subtract in the nearer tail, so that a tiny probability keeps its digits."""
        with np.errstate(all="ignore"):
            if self.distribution.cdf(low) < 0.5:
                return max(0.0, float(self.distribution.cdf(high) - self.distribution.cdf(low)))
            return max(0.0, float(self.distribution.sf(low) - self.distribution.sf(high)))

    def build_grid(self) -> Array:
        """Return increasing points that cover the distribution, evenly spaced in log-odds."""
        return np.unique(self.compute_quantiles(1 / (1 + np.exp(np.linspace(30, -30, 401)))))
