"""Convergence and limits of likelihoods at the user's data. Expected values are by hand."""

import random

import pytest
from sympy import Add, Rational, S, Symbol, oo

from symstat.algebra.asymptotics import Approach, decide_convergence, find_limit
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.inference.likelihood.log_likelihood import build_likelihood
from symstat.inference.model_completion import complete_model
from symstat.model.data import bind_inputs
from symstat.probability.data_context import build_context

b = Symbol("b")
LOGISTIC = "Y_i ~ Bernoulli(1/(1 + exp(-b t_i)))"


def build_log_likelihood(text, data):
    model = complete_model(text, False)
    script = ScalarBuilder(build_likelihood(model), bind_inputs(model, data, None, False))
    for statistic in script.statistics.by_definition.values():
        script.register_value(
            script.to_tree(statistic.symbol), script.to_tree(statistic.definition)
        )
    context = build_context(script.scope, script.calculator, script.to_tree)
    return Add(*script.likelihood.terms), context


def draw_covariates(count):
    generator = random.Random(1)
    return [round(generator.uniform(0.1, 3), 4) * generator.choice((1, -1)) for _ in range(count)]


@pytest.mark.parametrize("count", [6, 100, 3000])
@pytest.mark.parametrize("is_separated", [True, False])
def test_flat_prior_in_logistic_regression_is_improper_under_separation(count, is_separated):
    t = draw_covariates(count)
    y = [int(value > 0) for value in t]
    y[0] = y[0] if is_separated else 1 - y[0]
    log_likelihood, context = build_log_likelihood(LOGISTIC, {"y": y, "t": t})
    result = decide_convergence(log_likelihood, b, -oo, oo, context)
    assert result.verdict is not is_separated


@pytest.mark.parametrize(
    ("model", "data", "low", "factor", "expected"),
    [
        ("X_i ~ Poisson(1 + b); b > 0", [10, 12], 0, 1 / b, False),
        ("X_i ~ Poisson(b)", [10, 12], 0, 1 / b, True),
        ("X_i ~ Poisson(b)", [0, 0], 0, 1 / b, False),
        ("X_i ~ Cauchy(b, 1)", [1, 2], -oo, b**2, True),
        ("X_i ~ Cauchy(b, 1)", [1, 2], -oo, b**3, False),
        ("X_i ~ Cauchy(b, 1)", draw_covariates(2000), -oo, b**3, True),
        ("X_i ~ Cauchy(0, b)", [0, 0, 1], 0, S.One, False),
        ("X_i ~ Cauchy(0, b)", [0, 1, 2], 0, S.One, True),
        ("X_i ~ Weibull(b, 1)", [1, 1], 0, S.One, False),
        ("X_i ~ Weibull(b, 1)", [1, 1.5], 0, S.One, True),
        ("X_i ~ Weibull(b, 1)", [abs(value) for value in draw_covariates(300)], 0, S.One, True),
        ("X_i ~ Logistic(0, b)", [-1, 0, 2], 0, b, True),
        ("X_i ~ Logistic(0, b)", [-1, 0, 2], 0, b**2, False),
        ("X_i ~ Gamma(b, 1)", [0.3, 2], 0, b**-3, False),
        ("X_i ~ Gamma(b, 1)", [0.3, 2], 0, b**-2, True),
        ("X_i ~ Laplace(b, 1)", [0.3, 2], -oo, S.One, True),
        ("X_i ~ StudentT(b, 0, 1)", [0.3, 2], 0, 1 / b, False),
        ("X_i ~ 0.5 N(b, 1) + 0.5 N(0, 1)", [0.3, 2], -oo, S.One, False),
    ],
)
def test_convergence_of_likelihood(model, data, low, factor, expected):
    log_likelihood, context = build_log_likelihood(model, {"x": data})
    result = decide_convergence(log_likelihood, b, S(low), oo, context, factor=factor)
    assert result.verdict is expected


@pytest.mark.parametrize(("data", "expected"), [([2, 3, 2, 3], -1), ([0, 9, 1, 0], 1)])
def test_negative_binomial_approaches_its_poisson_limit_by_dispersion(data, expected):
    """The difference is n (variance - mean)/(2 b), to first order."""
    log_likelihood, context = build_log_likelihood("X_i ~ NB(b, p)", {"x": data})
    profile = log_likelihood.xreplace({Symbol("p"): b / (b + Rational(5, 2))})
    limit = find_limit(profile, Approach(b, oo), context)
    assert limit.value.is_infinite is not True
    assert limit.direction == expected
