"""Bias and variance against enumeration of every sample, and against hand derivations."""

import math
from itertools import product

import numpy as np
import pytest
from course import get_result_text, get_result_values, run_verified_task
from scipy import stats

import symstat
from symstat.probability.expectations import RandomVariable


@pytest.mark.parametrize(
    ("model", "options", "values", "distribution", "estimator", "target_value"),
    [
        (
            "Bernoulli(p)",
            {"target": "p (1 - p)"},
            {"p": 0.3},
            stats.bernoulli(0.3),
            lambda x: x.mean(1) * (1 - x.mean(1)),
            0.21,
        ),
        (
            "Bernoulli(p)",
            {"estimator": "X_1 X_2", "target": "p^2"},
            {"p": 0.3},
            stats.bernoulli(0.3),
            lambda x: x[:, 0] * x[:, 1],
            0.09,
        ),
        # Its enumeration weights are zero at four consecutive integers inside the series.
        (
            "Poisson(r)",
            {"estimator": "sum((X_i - bar(X))^2)/(n - 1)"},
            {"r": 1.5},
            stats.poisson(1.5),
            lambda x: x.var(1, ddof=1),
            1.5,
        ),
        (
            "Poisson(r)",
            {"target": "exp(-r)"},
            {"r": 1.5},
            stats.poisson(1.5),
            lambda x: np.exp(-x.mean(1)),
            math.exp(-1.5),
        ),
        (
            "Poisson(r)",
            {"estimator": "mean(indicator(X_i = 0))"},
            {"r": 1.5},
            stats.poisson(1.5),
            lambda x: (x == 0).mean(1),
            1.5,
        ),
        (
            "DiscreteUniform(1, N)",
            {"estimator": "X_1^3"},
            {"N": 6},
            stats.randint(1, 7),
            lambda x: x[:, 0] ** 3,
            6,
        ),
        ("Geometric(p)", {}, {"p": 0.6}, stats.geom(0.6), lambda x: 1 / x.mean(1), 0.6),
        ("DiscreteUniform(1, N)", {}, {"N": 6}, stats.randint(1, 7), lambda x: x.max(1), 6),
        (
            "DiscreteUniform(1, N)",
            {"estimator": "min(X_i)"},
            {"N": 6},
            stats.randint(1, 7),
            lambda x: x.min(1),
            6,
        ),
    ],
)
def test_risk_matches_enumeration_of_samples(
    model, options, values, distribution, estimator, target_value
):
    support = [k for k in range(30) if distribution.pmf(k) > 0]
    samples = np.array(list(product(support, repeat=3)))
    weights, estimates = distribution.pmf(samples).prod(1), estimator(samples)
    mean, mse = weights @ estimates, weights @ (estimates - target_value) ** 2
    expected = {
        "bias": mean - target_value,
        "variance": mse - (mean - target_value) ** 2,
        "mse": mse,
    }
    result = run_verified_task("risk", f"X_i ~ {model}", values=values | {"n": 3}, **options)
    assert get_result_values(result) == pytest.approx(expected, abs=1e-9)


CHI = stats.chi(4, scale=2 / math.sqrt(4))


@pytest.mark.parametrize(
    ("model", "options", "values", "bias", "variance"),
    [
        ("X_i ~ Uniform(0, a)", {"estimator": "(n + 1)/n max(X_i)"}, {"a": 2}, 0, 4 / 35),
        ("X_i ~ Uniform(-a, a)", {}, {"a": 6}, -1, 5 / 7),
        ("X_i ~ Uniform(a - 1/2, a + 1/2)", {"estimator": "(X_(1) + X_(n))/2"}, {}, 0, 1 / 84),
        ("f(x) = 2 x/a^2, 0 < x < a", {}, {"a": 11}, -1, 5 / 6),
        ("X_i ~ Pareto(c, a); known c", {}, {"a": 2, "c": 3}, 1 / 2, 25 / 12),
        ("X_i ~ Normal(m, 5); m >= 0", {}, {"m": 0}, (2 * math.pi) ** -0.5, (1 - 1 / math.pi) / 2),
        ("X_i ~ Lomax(a, 1)", {}, {"a": 2}, 1 / 2, 25 / 12),
        ("X_i ~ Normal(m, v)", {"target": "v"}, {"v": 2}, -2 / 5, 32 / 25),
        ("X_i ~ Normal(m, 1)", {"estimator": "c mean(X_i)"}, {"m": 4, "c": 0.5}, -2, 1 / 20),
        (
            "X_i ~ Normal(m, sigma^2)",
            {"estimator": "sqrt(sum((X_i - mean(X_i))^2)/(n - 1))", "target": "sigma"},
            {"sigma": 2},
            CHI.mean() - 2,
            CHI.var(),
        ),
        ("Y_i ~ Normal(a + b x_i, v)", {"target": "b"}, {"v": 2, "x": [1, 2, 3, 4, 5]}, 0, 1 / 5),
        (
            "X ~ Binomial(n, p); Y ~ Binomial(m, q)",
            {"target": "p - q"},
            {"m": 4, "p": 0.5, "q": 0.2},
            0,
            0.09,
        ),
    ],
)
def test_risk_matches_closed_form(model, options, values, bias, variance):
    actual = get_result_values(
        run_verified_task("risk", model, values=values | {"n": 5}, **options)
    )
    assert actual == pytest.approx({"bias": bias, "variance": variance, "mse": variance + bias**2})


def test_bias_correction_and_consistency_are_stated():
    text = get_result_text(run_verified_task("risk", "X_i ~ Exponential(r)"))
    assert "U = ((n − 1)/n) r̂ is unbiased" in text
    assert "is consistent" in text
    assert "not consistent" in get_result_text(
        run_verified_task("risk", "X_i ~ Poisson(r)", estimator="X_1")
    )


@pytest.mark.parametrize(
    ("model", "options", "expected_keys"),
    [
        ("X_i ~ Cauchy(m, 1)", {"estimator": "mean(X_i)"}, set()),
        ("X_i ~ Poisson(r)", {"target": "1/r"}, set()),
        ("X_i ~ Exponential(r)", {"values": {"n": 2}}, {"bias"}),
    ],
)
def test_infinite_result_is_omitted(model, options, expected_keys):
    assert set(run_verified_task("risk", model, **options).results) == expected_keys


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("X_i ~ Normal(m, v)", {}, "several parameters"),
        ("X_i ~ Normal(m, 1)", {"estimator": "m + mean(X_i)"}, "cannot hold the unknown m"),
        ("X_i ~ Normal(m, 1)", {"estimator": "X_i"}, "which observation"),
        ("X_i ~ Normal(m, 1)", {"estimator": "mean(Y_i)"}, "one sample of the model"),
        ("X_i ~ Normal(m, 1)", {"estimator": "3"}, "holds no observation"),
        ("X_i ~ Normal(m, 1)", {"estimator": 3}, "is text"),
        ("X_i ~ Normal(m, 1)", {"estimator": "tan(mean(X_i))"}, "cannot tell"),
        ("X_i ~ Uniform(-1, a)", {"estimator": "1/X_1^2"}, "cannot tell"),
        ("X_i ~ Cauchy(m, 1)", {}, "no closed form"),
    ],
)
def test_unsupported_input_raises_error(model, options, message):
    with pytest.raises(symstat.SymstatError, match=message):
        symstat.risk(model, **options)


@pytest.mark.parametrize(
    ("task", "model", "options"),
    [
        ("moments", "X ~ Gamma(a, b)", {}),
        ("moments", "X ~ Poisson(r)", {}),
        ("fisher", "X_i ~ Poisson(r)", {}),
        ("fisher", "X_i ~ Normal(m, v)", {}),
        ("risk", "X_i ~ Bernoulli(p)", {}),
        ("risk", "X_i ~ Uniform(0, a)", {}),
        ("lrt", "X_i ~ Poisson(r)", {"null": "r = 1"}),
    ],
)
def test_corrupted_mean_is_refuted(task, model, options, monkeypatch):
    original = RandomVariable._build_expectation
    monkeypatch.setattr(
        RandomVariable,
        "_build_expectation",
        lambda self, value, *rest: original(self, value * 1001 / 1000, *rest),
    )
    with pytest.raises(symstat.RefutedStep):
        getattr(symstat, task)(model, **options)
