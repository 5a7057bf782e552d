"""Random kernels on both sides of existence, against exponents worked by hand and brute force.

Set SYMSTAT_SEED_COUNT for a longer run.
"""

import os
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

import symstat

SEED_COUNT = int(os.environ.get("SYMSTAT_SEED_COUNT", "12"))
# Values of log t, finest in the middle. The slowest tail falls as exp(-|log t|/2).
LOG_GRID = np.sinh(np.arange(-6.3, 6.3, 2e-4))


@dataclass(frozen=True)
class Likelihood:
    """A law in t > 0. Its likelihood is like t^power at each end; None is faster than any power."""

    law: str
    compute_log_density: object
    get_power_at_zero: object
    get_power_at_infinity: object


LIKELIHOODS = [
    Likelihood("Poisson(1 + t)", lambda x, t: x * np.log1p(t) - t, lambda x: 0, lambda x: None),
    Likelihood("Poisson(t)", lambda x, t: x * np.log(t) - t, sum, lambda x: None),
    Likelihood(
        "N(0, 1 + t)",
        lambda x, t: -np.log1p(t) / 2 - x**2 / (2 + 2 * t),
        lambda x: 0,
        lambda x: Fraction(-len(x), 2),
    ),
    Likelihood("Exp(mean=t)", lambda x, t: -np.log(t) - x / t, lambda x: None, lambda x: -len(x)),
    Likelihood(
        "Cauchy(t, 1)", lambda x, t: -np.log1p((x - t) ** 2), lambda x: 0, lambda x: -2 * len(x)
    ),
    Likelihood("Cauchy(0, t)", lambda x, t: np.log(t / (t**2 + x**2)), len, lambda x: -len(x)),
    Likelihood(
        "Lomax(2, t)",
        lambda x, t: 2 * np.log(t) - 3 * np.log(t + x),
        lambda x: 2 * len(x),
        lambda x: -len(x),
    ),
    Likelihood(
        "Geometric(1/(1 + t))",
        lambda x, t: (x - 1) * np.log(t) - x * np.log1p(t),
        lambda x: sum(x) - len(x),
        lambda x: -len(x),
    ),
    Likelihood("Gamma(t, 1)", lambda x, t: t * np.log(x) - special.gammaln(t), len, lambda x: None),
]


def get_values(derivation):
    return {key: entry.get("value") for key, entry in derivation.to_dict()["results"].items()}


def draw_half_integer(random):
    return Fraction(int(random.integers(-3, 7)), 2)


def check_summaries(derivation, exponents, points, log_weights):
    """The kernel is like t^exponent at 0 and at infinity; `log_weights` are on `points`."""
    at_zero, at_infinity = exponents
    if at_zero <= -1 or at_infinity >= -1:
        assert derivation.status == "none"
        return
    values, weights = get_values(derivation), special.softmax(log_weights)
    mean = weights @ points
    variance = np.exp(
        special.logsumexp(log_weights + 2 * np.log(np.abs(points - mean)))
        - special.logsumexp(log_weights)
    )
    for key, order, expected in (("mean", 1, mean), ("variance", 2, variance)):
        assert (key in values) == (at_infinity + order < -1), key
        if key in values:
            assert values[key] == pytest.approx(expected, rel=2e-6), key


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=lambda likelihood: likelihood.law)
def test_continuous_parameter(likelihood, seed):
    random = np.random.default_rng([seed, *likelihood.law.encode()])
    x = random.integers(1, random.choice([3, 9, 200]), random.integers(1, 4)).tolist()
    powers = likelihood.get_power_at_zero(x), likelihood.get_power_at_infinity(x)
    # The prior t^a (c + t)^b is chosen to put each end near the border of existence.
    a = -1 + draw_half_integer(random) - min(powers[0] or 0, 6)
    b = -1 - draw_half_integer(random) - a - (powers[1] or 0)
    c = int(random.integers(1, 4))
    model = f"X_i ~ {likelihood.law}; pi(t) propto t^({a}) ({c} + t)^({b}), t > 0"
    exponents = (
        np.inf if powers[0] is None else a + powers[0],
        -np.inf if powers[1] is None else a + b + powers[1],
    )
    t = np.exp(LOG_GRID)
    logs = sum(likelihood.compute_log_density(value, t) for value in x)
    logs = logs + float(a + 1) * LOG_GRID + float(b) * np.log(c + t)
    logs += np.log(np.hypot(1, LOG_GRID))  # the spacing of the grid
    check_summaries(symstat.posterior(model, data={"x": x}), exponents, t, logs)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_integer_parameter(seed):
    random = np.random.default_rng(seed)
    x = random.integers(2, random.choice([5, 90, 10**5]), random.integers(1, 4)).tolist()
    decay = 1 + draw_half_integer(random)  # the kernel is N^-decay
    model = f"X_i ~ DU(1, N); pi(N) propto N^({len(x) - decay}), N = 2, 3, ..."
    derivation = symstat.posterior(model, data={"x": x})
    assert (derivation.status == "none") == (decay <= 1)
    total, first, second = (special.zeta(float(decay) - order, max(x)) for order in range(3))
    expected = {"mean": first / total} if decay > 2 else {}
    expected |= {"variance": second / total - (first / total) ** 2} if decay > 3 else {}
    actual = {
        key: value for key, value in get_values(derivation).items() if key in ("mean", "variance")
    }
    assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_location_and_scale(seed):
    """Under the prior s^-k, the marginal of m is Student's t with n + k - 2 degrees of freedom."""
    random = np.random.default_rng(seed)
    x = random.permutation(20)[: random.integers(2, 5)]
    freedom = int(random.choice([-1, 0, 2, 5, 7]))
    model = f"X_i ~ N(m, sd=s); pi(m, s) propto s^({len(x) - 2 - freedom}), s > 0"
    derivation = symstat.posterior(model, data={"x": x})
    assert (derivation.status == "none") == (freedom <= 0)
    values = get_values(derivation)
    assert ("mean[m]" in values, "variance[m]" in values) == (freedom > 1, freedom > 2)
    if freedom > 2:
        expected = x.mean(), x.var() / (freedom - 2)
        assert (values["mean[m]"], values["variance[m]"]) == pytest.approx(expected, rel=1e-5)
