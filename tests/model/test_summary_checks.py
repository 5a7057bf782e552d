"""Summaries that no sample has, and inputs that would go unused."""

import itertools
import math
import random

import numpy as np
import pytest

import symstat
from symstat.inference.model_completion import complete_model
from symstat.model.data import bind_inputs
from symstat.model.sources import ColumnReference

NORMAL, POISSON, GAMMA = "X_i ~ N(m, 1)", "X_i ~ Poisson(r)", "X_i ~ Gamma(2, b)"
BERNOULLI, UNIFORM = "X_i ~ Bernoulli(p)", "X_i ~ Uniform(0, t)"
REGRESSION = "Y_i ~ N(a + b x_i, 1)"


def parse_values(text):
    return dict(pair.split("=") for pair in text.split(", "))


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        (UNIFORM, "min(x)=-1, max(x)=3, n=5", "outside the support"),
        (UNIFORM, "min(x)=-1, max(x)=3", "outside the support"),
        (UNIFORM, "min(x)=3.2, max(x)=3.1, n=5", "3.2 <= 3.1"),
        (UNIFORM, "mean(x)=4, max(x)=3", "4 <= 3"),
        (UNIFORM, "sum(x)=2, max(x)=3, n=5", "No sample"),
        (UNIFORM, "min(x)=1, max(x)=3, n=1", "No sample"),
        (NORMAL, "min(x)=1, max(x)=3, sum(x)=5, n=2", "No sample"),
        (NORMAL, "min(x)=0, max(x)=1, sum(x)=5, sum(x^2)=6, n=10", "No sample"),
        (NORMAL, "mean(x)=1, S_xx=-2, n=5", "No sample"),
        (NORMAL, "S_xx=-2, n=5", "No sample"),
        (NORMAL, "sum(x)=10, sum(x^2)=19, n=5", "20 <= 19"),
        (NORMAL, "mean(x)=2.00, sum(x^2)=19.8, n=5", "No sample"),
        (NORMAL, "sum(x)=10, sum(abs(x))=9, n=5", "No sample"),
        (NORMAL, "sum(x)=10, mean(x)=3, sum(x^2)=1e15, n=5", "contradict"),
        (NORMAL, "sum(x)=10, sum(x^2)=30, S_xx=11, n=5", "contradict"),
        (GAMMA, "mean(x)=-2, n=5", "outside the support"),
        (GAMMA, "sum(x)=0, n=5", "outside the support"),
        (GAMMA, "sum(x)=10, sum(log(x))=4, n=5", "No sample"),
        (GAMMA, "sum(x)=10, prod(x)=33, n=5", "No sample"),
        (GAMMA, "sum(x)=10, prod(x)=-1, n=5", "outside the support"),
        (GAMMA, "sum(x)=10, sum(1/x)=2, n=5", "No sample"),
        (GAMMA, "sum(x)=10, sum(x^2)=101, n=5", "No sample"),
        ("X_i ~ Beta(a, 1)", "sum(log(x))=2, n=5", "outside the support"),
        ("X_i ~ Pareto(2, a)", "sum(log(x))=1, n=5", "No sample"),
        ("X_i ~ Pareto(c, 2)", "min(x)=-1, n=5", "outside the support"),
        ("X_i ~ Beta(a, b)", "sum(log(x))=-1, sum(log(1-x))=-1, n=5", "No sample"),
        (GAMMA, "sum(log(x))=0, sum(1/x)=4, sum(x)=9, n=5", "No sample"),
        (NORMAL, "sum(x)=0, sum(x^2)=30, sum(x^4)=100, n=5", "180 <= 100"),
        ("X_i ~ Uniform(-t, t)", "max(abs(x))=2, max(x)=3, min(x)=0, n=5", "3 <= 2"),
        (NORMAL, "sum(x)=10, sum((x-m)^2)=1, n=5", "unknown parameter m"),
        (POISSON, "sum(x)=7.5, n=5", "whole number"),
        (POISSON, "mean(x)=0.25, n=10", "whole number"),
        (POISSON, "sum(x)=7, max(x)=2.5, n=5", "whole number"),
        (POISSON, "sum(x)=3, sum(x^2)=2, n=10", "No sample"),
        (BERNOULLI, "sum(x)=7, n=5", "outside the support"),
        (BERNOULLI, "sum(x)=3, sum(x^2)=4, n=5", "No sample"),
        ("X_i ~ Binomial(m, p)", "sum(x)=21, n=5, m=4", "outside the support"),
        ("X_i ~ Binomial(m_i, p)", "sum(x)=21, sum(m)=20, n=5", "outside the support"),
        ("X_i ~ Geometric(p)", "sum(x)=4, n=5", "outside the support"),
        ("X_i ~ Discrete({0: p, 2: 1 - p})", "max(x)=1, n=5", "one of 0, 2"),
        (REGRESSION, "xbar=0, ybar=0, S_xx=1, S_yy=1, S_xy=2, n=5", "4 <= 1"),
    ],
)
def test_impossible_summaries(model, values, message):
    with pytest.raises(symstat.DataError) as caught:
        symstat.mle(model, values=parse_values(values))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (UNIFORM, "min(x)=0, max(x)=3, n=5", 3),
        (UNIFORM, "min(x)=3, max(x)=3, sum(x)=15, sum(x^2)=45, n=5", 3),
        (POISSON, "mean(x)=3.33, sum(x)=10, n=3", 10 / 3),
        (POISSON, "sum(x)=0, n=3", 0),
        (BERNOULLI, "sum(x)=5, sum(x^2)=5, n=5", 1),
        (UNIFORM, "max(x)=2.1, mean(x)=2.0, sum(x^2)=19.8, n=5", 2.1),
        (GAMMA, "sum(x)=10, sum(log(x))=3.47, n=5", 1),
    ],
)
def test_summaries_at_the_limits(model, values, expected):
    (result,) = symstat.mle(model, values=parse_values(values)).to_dict()["results"].values()
    assert result["value"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(24))
def test_rounded_summaries_of_a_real_sample_are_accepted(seed):
    generator = random.Random(seed)
    model, draw = [
        (NORMAL, lambda: generator.gauss(1, 3)),
        (GAMMA, lambda: generator.uniform(0.2, 4)),
        (POISSON, lambda: generator.randint(1, 4)),
    ][seed % 3]
    sample = [draw() for _ in range(generator.choice([1, 2, 3, 4, 9]))]
    summaries = {
        "mean(x)": np.mean(sample),
        "sum(x^2)": sum(x * x for x in sample),
        "min(x)": min(sample),
        "max(x)": max(sample),
    }
    if model != NORMAL:
        summaries["sum(log(x))"] = sum(map(math.log, sample))
        summaries["sum(1/x)"] = sum(1 / x for x in sample)
    values = {key: f"{value:.2f}" for key, value in summaries.items()} | {"n": len(sample)}
    assert bind_inputs(complete_model(model, False), None, values).summaries is not None


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("X_i ~ Beta(a, b)", "sum(x^3)=1.774, sum(1/x)=7.336, sum(log(1-x))=-6.154, n=5"),
        (GAMMA, "sum(log(x))=1e9, sum(exp(x))=1e90, n=5000000000"),
    ],
)
def test_summaries_with_exponential_bounds(model, values):
    assert (
        bind_inputs(complete_model(model, False), None, parse_values(values)).summaries is not None
    )


def test_summaries_are_checked_against_a_covariate():
    with pytest.raises(symstat.DataError, match="outside the support"):
        symstat.mle("X_i ~ Binomial(m_i, p)", {"m": [2, 3]}, {"sum(x)": 6})


def test_summary_given_twice():
    with pytest.raises(symstat.DataError, match="twice"):
        symstat.mle(NORMAL, {"sum(x)": 3}, {"sum(x)": 4, "n": 2})


@pytest.mark.parametrize(
    ("model", "given"),
    [(NORMAL, {"x": [1]}), ("Y ~ MVN(X beta, I); known X", {"y": [1, 2], "X": [[1], [1]]})],
)
def test_unused_file(tmp_path, model, given):
    (path := tmp_path / "data.csv").write_text("z\n1\n2\n")
    with pytest.raises(symstat.DataError, match=r"No column of .*data\.csv is used"):
        symstat.mle(model, {path: ColumnReference(path), **given})


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (NORMAL, {"x": range(10**12)}),
        (NORMAL, {"x": range(10**30)}),
        (NORMAL, {"x": itertools.repeat(1)}),
        (NORMAL, {"x": np.broadcast_to(1.0, 10**12)}),
        ("X ~ N(m, 1)", {"x": range(10**12)}),
        (NORMAL, {"sum(x)": range(10**12)}),
        ("X_i ~ MVN(mu, Sigma)", {"x": [range(10**12)]}),
        ("X_i ~ MVN(mu, Sigma)", {"x": np.broadcast_to(1.0, (10**6, 10**6))}),
    ],
)
def test_sequence_length_limit(model, data):
    with pytest.raises(symstat.DataError, match="more than"):
        symstat.mle(model, data)
