"""Random priors and data, against a fine grid of SciPy's densities."""

import numpy as np
import pytest
from scipy import integrate, stats

import symstat

PRIORS = {
    "Gamma({a}, {b})": lambda a, b: stats.gamma(a, scale=1 / b).pdf,
    "LogNormal(1/{a}, 1/{b})": lambda a, b: stats.lognorm(b**-0.5, scale=np.exp(1 / a)).pdf,
    "Weibull({a}, {b})": lambda a, b: stats.weibull_min(a, scale=b).pdf,
    "Truncated(Normal({a}, {b}), t > 0)": lambda a, b: (
        stats.truncnorm(-a / b**0.5, np.inf, a, b**0.5).pdf
    ),
    "0.3 Gamma({a}, 1) + 0.7 Gamma(5, {b})": lambda a, b: (
        lambda t: 0.3 * stats.gamma.pdf(t, a) + 0.7 * stats.gamma.pdf(t, 5, scale=1 / b)
    ),
}
DISTRIBUTIONS = {
    "Poisson(t)": stats.poisson,
    "Exponential(t)": lambda t: stats.expon(scale=1 / t),
    "Normal(t, 1)": stats.norm,
    "Gamma(t, 1)": stats.gamma,
    "Cauchy(t, 1)": stats.cauchy,
}
GRID = np.exp(np.linspace(-16, 4, 40_001))


def compute_log_density(member, x):
    return member.logpmf(x) if hasattr(member, "logpmf") else member.logpdf(x)


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("prior", PRIORS)
def test_summaries_agree_with_a_grid(prior, distribution):
    random = np.random.default_rng([len(prior), len(distribution)])
    a, b = random.integers(2, 5, 2)
    x = DISTRIBUTIONS[distribution](2).rvs(random.integers(3, 8), random_state=random).round(3)
    model = f"X_i ~ {distribution}; t ~ {prior.format(a=a, b=b)}"
    actual = symstat.posterior(model, {"x": x}, level=0.8, event="t < 2").to_dict()["results"]

    joint = PRIORS[prior](a, b)(GRID) * np.exp(
        compute_log_density(DISTRIBUTIONS[distribution](GRID), x[:, None]).sum(axis=0)
    )
    cumulative = integrate.cumulative_trapezoid(joint, GRID, initial=0)
    mean = integrate.trapezoid(GRID * joint, GRID) / cumulative[-1]
    expected = {
        "log_evidence": np.log(cumulative[-1]),
        "mean": mean,
        "variance": integrate.trapezoid((GRID - mean) ** 2 * joint, GRID) / cumulative[-1],
        "upper": np.interp(0.9 * cumulative[-1], cumulative, GRID),
        "probability": np.interp(2, GRID, cumulative) / cumulative[-1],
    }
    assert {key: actual[key]["value"] for key in expected} == pytest.approx(expected, rel=1e-4)
    assert actual["mode"]["value"] == pytest.approx(GRID[joint.argmax()], rel=1e-3, abs=1e-6)


def test_a_sharp_peak_far_from_the_prior():
    x = 1000 + stats.cauchy.ppf(np.linspace(0.01, 0.99, 10_000))
    actual = symstat.posterior("X_i ~ Cauchy(t, 1); t ~ N(0, 10^4)", {"x": x}).to_dict()["results"]
    grid = np.linspace(999.85, 1000.15, 301)
    log_densities = stats.cauchy.logpdf(x[:, None], grid).sum(axis=0) + stats.norm.logpdf(
        grid, 0, 100
    )
    weights = np.exp(log_densities - log_densities.max())
    mean = np.average(grid, weights=weights)
    assert actual["mean"]["value"] == pytest.approx(mean, abs=1e-8)
    assert actual["variance"]["value"] == pytest.approx(
        np.average((grid - mean) ** 2, weights=weights)
    )


def test_two_parameters_with_no_closed_form():
    x, model = np.array([1, 2, 4]), "X_i ~ N(m, v); m ~ N(0, 9); v ~ Gamma(3, 1)"
    m, v = np.meshgrid(np.linspace(-15, 18, 661), np.linspace(0.02, 40, 2000))
    joint = stats.norm.pdf(m, 0, 3) * stats.gamma.pdf(v, 3)
    joint *= stats.norm.pdf(x[:, None, None], m, np.sqrt(v)).prod(axis=0)
    actual = symstat.posterior(model, {"x": x}).to_dict()["results"]
    assert [
        actual[key]["value"] for key in ("mean[m]", "mean[v]", "log_evidence")
    ] == pytest.approx(
        [
            np.average(m, weights=joint),
            np.average(v, weights=joint),
            np.log(joint.sum() * 0.05 * 0.02),
        ],
        rel=1e-5,
    )
