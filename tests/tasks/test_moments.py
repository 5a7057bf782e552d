"""Moments against SciPy, and their estimators against hand derivations."""

import math

import numpy as np
import pytest
from course import TIMES, get_result_text, get_result_values, run_verified_task
from scipy import optimize, special, stats

import symstat

T = 0.2
MIXTURE = stats.rv_discrete(
    values=(
        range(60),
        [0.3 * stats.poisson.pmf(k, 1) + 0.7 * stats.poisson.pmf(k, 4) for k in range(60)],
    )
)
DISTRIBUTIONS = [
    ("X ~ Bernoulli(p)", {"p": 0.3}, stats.bernoulli(0.3)),
    ("X ~ Binomial(n, p)", {"n": 7, "p": 0.3}, stats.binom(7, 0.3)),
    ("X_i ~ Poisson(r)", {"r": 2.5}, stats.poisson(2.5)),
    ("X ~ NegativeBinomial(r, p)", {"r": 2.5, "p": 0.6}, stats.nbinom(2.5, 0.6)),
    ("X ~ BetaBinomial(n, a, b)", {"n": 6, "a": 2, "b": 3}, stats.betabinom(6, 2, 3)),
    ("X ~ DiscreteUniform(a, b)", {"a": 2, "b": 7}, stats.randint(2, 8)),
    ("p(x) propto q^x/x, x = 1, 2, ...; 0 < q < 1", {"q": 0.4}, stats.logser(0.4)),
    ("X ~ w Poisson(1) + (1 - w) Poisson(4)", {"w": 0.3}, MIXTURE),
    ("X ~ Beta(r, s)", {"r": 2, "s": 3.5}, stats.beta(2, 3.5)),
    ("X ~ Gamma(a, scale=b)", {"a": 2.5, "b": 2}, stats.gamma(2.5, scale=2)),
    ("X ~ Normal(mu, sigma^2)", {"mu": 1, "sigma": 2}, stats.norm(1, 2)),
    ("T ~ Exponential(r)", {"r": 2}, stats.expon(scale=1 / 2)),
    ("f(t) = 2 t, 0 < t < 1", {}, stats.beta(2, 1)),
    ("X ~ Rayleigh(s)", {"s": 2}, stats.rayleigh(scale=2)),
    ("X ~ Weibull(k, s)", {"k": 1.5, "s": 2}, stats.weibull_min(1.5, scale=2)),
    ("X ~ InverseGaussian(m, a)", {"m": 1, "a": 3}, stats.invgauss(1 / 3, scale=3)),
    ("X ~ Logistic(m, s)", {"m": 1, "s": 0.5}, stats.logistic(1, 0.5)),
    ("X ~ Gumbel(m, s)", {"m": 1, "s": 0.5}, stats.gumbel_r(1, 0.5)),
    ("f(x) = x, 0 < x < 1; f(x) = 2 - x, 1 <= x < 2", {}, stats.triang(0.5, scale=2)),
    ("f(x) = exp(a - x), x > a", {"a": -2}, stats.expon(-2)),
]


@pytest.mark.parametrize(
    ("model", "values", "distribution"), DISTRIBUTIONS, ids=[row[0] for row in DISTRIBUTIONS]
)
def test_moments(model, values, distribution):
    actual = get_result_values(run_verified_task("moments", model, values=values | {"t": T}))
    low, high = distribution.support()
    mgf = distribution.expect(lambda x: np.exp(T * x), lb=max(low, -80), ub=min(high, 120))
    assert actual == pytest.approx(
        {"mean": distribution.mean(), "variance": distribution.var(), "mgf": mgf}
    )


@pytest.mark.parametrize(
    ("model", "values", "expected_keys", "explanation"),
    [
        ("X ~ Cauchy(m, s)", {}, set(), "has no mean"),
        ("p(x) = 6/(pi^2 x^2), x = 1, 2, ...", {}, set(), "has no mean"),
        ("X ~ Pareto(1, 2)", {}, {"mean"}, "no finite variance"),
        ("X ~ Pareto(1, a)", {"a": 1.5}, {"mean"}, "do not satisfy a > 2"),
        ("X ~ StudentT(k, 0, 1)", {"k": 1}, set(), "do not satisfy k > 1"),
        ("X ~ LogNormal(0, 1)", {}, {"mean", "variance"}, "no moment generating function"),
        ("X ~ Exponential(r)", {"r": 1, "t": 2}, {"mean", "variance"}, "do not satisfy t < r"),
        # The integrand decays, and grows again only far outside the range of the quadrature.
        ("X ~ Weibull(k, 1)", {"k": 0.9, "t": 0.1}, {"mean", "variance"}, "do not satisfy k > 1"),
    ],
)
def test_nonexistent_moment_is_omitted(model, values, expected_keys, explanation):
    result = run_verified_task("moments", model, values=values)
    assert (set(result.results), result.status == "none") == (expected_keys, not expected_keys)
    assert explanation in get_result_text(result)


def test_beta_mean_uses_beta_function():
    assert "B(r + 1, s)" in get_result_text(run_verified_task("moments", "X ~ Beta(r, s)"))


def test_mgf_is_one_at_removable_singularity():
    assert (
        get_result_values(run_verified_task("moments", "X ~ Uniform(1, 3)", values={"t": 0}))["mgf"]
        == 1
    )


M, V = np.mean(TIMES), np.var(TIMES)
SHAPE = optimize.brentq(
    lambda k: special.gamma(1 + 2 / k) / special.gamma(1 + 1 / k) ** 2 - 1 - V / M**2, 0.5, 9
)
PARETO = 1 + math.sqrt(1 + M**2 / V)


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("X_i ~ Gamma(a, b)", TIMES, {"a": M**2 / V, "b": M / V}),
        ("X_i ~ Uniform(a, b)", TIMES, {"a": M - (3 * V) ** 0.5, "b": M + (3 * V) ** 0.5}),
        ("X_i ~ Uniform(-a, a)", TIMES, {"a": (3 * (V + M**2)) ** 0.5}),
        ("X_i ~ Pareto(c, a)", TIMES, {"c": M * (PARETO - 1) / PARETO, "a": PARETO}),
        ("X_i ~ Weibull(k, s)", TIMES, {"k": SHAPE, "s": M / special.gamma(1 + 1 / SHAPE)}),
        ("X_i ~ Binomial(k, p); unknown k", [3, 4, 5, 4, 6], {"k": 121 / 21, "p": 42 / 55}),
        ("X ~ Binomial(10, p)", 3, {"p": 0.3}),
    ],
)
def test_method_of_moments(model, data, expected):
    assert get_result_values(run_verified_task("mom", model, data={"x": data})) == pytest.approx(
        expected
    )


def test_unsolvable_moment_equations_give_no_estimate():
    result = run_verified_task("mom", "X_i ~ NegativeBinomial(r, p)", data={"x": [1, 2, 2]})
    assert (result.status, result.results) == ("none", {})


def test_sample_moments_are_computed_from_summaries():
    result = run_verified_task(
        "mom", "X_i ~ Gamma(a, b)", values={"n": 4, "sum(x)": 8, "sum(x^2)": 20}
    )
    assert get_result_values(result) == pytest.approx({"a": 4, "b": 2})


def test_estimate_is_compared_with_mle():
    assert "methods agree" in get_result_text(run_verified_task("mom", "X_i ~ Poisson(r)"))
    text = get_result_text(run_verified_task("mom", "X_i ~ Uniform(0, a)", data={"x": [1, 2, 9]}))
    assert "agree" not in text
    assert "â = 9" in text
    assert "max(" in get_result_text(run_verified_task("mom", "X_i ~ Normal(a, 1); a >= 0"))


@pytest.mark.parametrize(
    ("task", "model", "message"),
    [
        ("moments", "X ~ Poisson(a); Y ~ Poisson(b)", "one variable at a time"),
        ("moments", "T_i ~ RightCensored(Exponential(r), d_i)", "censoring"),
        ("mom", "Y_i ~ Poisson(r t_i)", "all have one law"),
        ("mom", "X_i ~ Normal(a + b, 1)", "do not fix its parameters"),
        ("mom", "X_i ~ Normal(0, 1)", "no unknown parameter"),
    ],
)
def test_unsupported_input_raises_error(task, model, message):
    with pytest.raises(symstat.SymstatError, match=message):
        getattr(symstat, task)(model)


@pytest.mark.parametrize(("data", "expected"), [([1, 5], {"a": 9}), ([1, -5], {})])
def test_square_root_mean_requires_positive_sample_mean(data, expected):
    assert (
        get_result_values(
            run_verified_task("mom", "X_i ~ Normal(sqrt(a), 1); a > 0", data={"x": data})
        )
        == expected
    )
