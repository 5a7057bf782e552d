import numpy as np
import pytest
from exercises import POSTERIOR_EXERCISES, derive_exercise
from scipy import integrate, special, stats

import symstat

SCIPY_FAMILIES = {
    "Beta": stats.beta,
    "BetaPrime": stats.betaprime,
    "Gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "InverseGamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "LogNormal": lambda mu, variance: stats.lognorm(np.sqrt(variance), scale=np.exp(mu)),
    "Normal": lambda mean, variance: stats.norm(mean, np.sqrt(variance)),
    "Pareto": lambda minimum, shape: stats.pareto(shape, scale=minimum),
}


def compute_results(model, data=None, values=None):
    return symstat.posterior(model, data, values).to_dict()["results"]


@pytest.mark.parametrize("exercise", POSTERIOR_EXERCISES, ids=str)
def test_posterior_matches_expected_distribution_and_quadrature(exercise):
    actual, answer = derive_exercise(exercise).to_dict()["results"], exercise.answer
    distribution = SCIPY_FAMILIES[actual["posterior"]["family"]](
        *(p["value"] for p in actual["posterior"]["parameters"])
    )
    grid = answer.ppf(np.linspace(1e-9, 1 - 1e-9, 2001))
    assert distribution.logpdf(grid) == pytest.approx(answer.logpdf(grid), abs=1e-9)
    assert actual["mean"]["value"] == pytest.approx(answer.mean())
    assert actual["variance"]["value"] == pytest.approx(answer.var())
    assert answer.pdf(actual["mode"]["value"]) >= answer.pdf(grid).max()

    def compute_joint_density(theta):
        return np.exp(exercise.compute_log_likelihood(theta)) * exercise.prior.pdf(theta)

    evidence = integrate.quad(compute_joint_density, *answer.support(), epsabs=0)[0]
    assert actual["log_evidence"]["value"] == pytest.approx(np.log(evidence), rel=1e-7)


def test_symbolic_posterior_and_mean():
    result = symstat.posterior("X_i ~ Bernoulli(theta); theta ~ Beta(r, s)")
    total = r"\sum_{i=1}^n x_i"
    assert result.to_dict()["results"]["posterior"]["latex"] == (
        rf"\operatorname{{Beta}}\!\left( r + {total}, s + n - {total} \right)"
    )
    r, s, n, x = (result.symbols[name] for name in "rsnx")
    assert result.results["mean"].subs(n, 2).doit() == (r + x[1] + x[2]) / (r + s + 2)
    assert result.results["posterior"].family == "Beta"
    assert "value" not in result.to_dict()["results"]["mean"]


@pytest.mark.parametrize(("bits", "mode"), [([0, 0], 0), ([1, 1], 1), ([0, 1], 0.5)])
def test_mode_at_an_endpoint(bits, mode):
    assert (
        compute_results("X_i ~ Bernoulli(p); p ~ Beta(1/2, 1/2)", {"x": bits})["mode"]["value"]
        == mode
    )


def test_a_moment_that_does_not_exist_has_no_key():
    result = symstat.posterior("X_i ~ N(0, v); v ~ IG(a, 1)", {"x": [1]}, {"a": 1})
    assert set(result.to_dict()["results"]) == {"posterior", "mean", "mode", "log_evidence"}
    assert "no finite variance" in repr(result)


def test_a_large_sample_does_not_overflow():
    x = np.tile([150, 250], 5000)
    actual = compute_results("X_i ~ Poisson(r); r ~ Gamma(2, 1)", {"x": x})
    shape, rate = 2 + x.sum(), 1 + len(x)
    evidence = special.gammaln(shape) - shape * np.log(rate) - special.gammaln(x + 1).sum()
    assert actual["log_evidence"]["value"] == pytest.approx(evidence, rel=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        "X_i ~ Poisson(r); r ~ LogNormal(0, 1)",
        "X_i ~ Bernoulli(p); p ~ Uniform(0, 1/2)",
        "X_i ~ Uniform(0, t); t ~ Gamma(a, b)",
        "X_i ~ N(m, v); m ~ N(0, 1); v ~ IG(a, b)",
    ],
)
def test_unmatched_kernel_or_support_has_no_named_posterior(model):
    assert "posterior" not in symstat.posterior(model).results
