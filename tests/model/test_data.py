from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import symstat


@pytest.mark.parametrize(
    "data",
    [
        {"x": [1, 2, 6]},
        {"X": (1.0, 2.0, 6.0)},
        {"x_i": np.array([1, 2, 6])},
        {"x": np.array([1, 2, 6], dtype=np.float32)},
        {"x": ["1", "4/2", "6e0"]},
        {"x": [True, Fraction(2), Decimal(6)]},
        {"x": iter([1, 2, 6])},
    ],
)
def test_forms_of_data(data):
    assert symstat.mle("X_i ~ Poisson(r)", data).to_dict()["results"]["r"]["value"] == 3


@pytest.mark.parametrize(
    "values", [{"sigma": 2}, {"sigma^2": 4}, {"σ²": 4}, {r"\sigma": 2, "n": 1}]
)
def test_a_square_takes_either_name(values):
    result = symstat.posterior("X_i ~ N(m, sigma^2); known sigma; m ~ N(0, 4)", {"x": [3]}, values)
    assert result.to_dict()["results"]["variance"]["value"] == 2


def test_a_value_that_is_lacking_leaves_the_result_symbolic():
    assert "value" not in symstat.mle("X_i ~ Binomial(m, p)", {"x": [1]}).to_dict()["results"]["p"]


@pytest.mark.parametrize(
    ("model", "data", "values", "words"),
    [
        ("X_i ~ Exp(r)", {"x": [1, -0.5]}, {}, "Observation 2 of x is -0.5, outside the support"),
        ("X_i ~ Poisson(r)", {"x": [1.5]}, {}, "whole number"),
        ("X_i ~ Pareto(c, 1)", {"x": [2, -1]}, {}, "Observation 2"),
        ("X_i ~ Bin(m_i, p)", {"x": [1, 5], "m": [3, 4]}, {}, "x_i <= m_i"),
        ("X_i ~ Discrete({0: p, 2: 1 - p})", {"x": [1]}, {}, "one of 0, 2"),
        ("Y_i ~ N(b log(x_i), 1)", {"y": [1], "x": [-1]}, {}, "x_i > 0"),
        ("X_i ~ Exp(r)", {"x": [1, float("nan")]}, {}, "Observation 2 of x is nan"),
        ("X_i ~ Exp(r)", {"x": [1, None]}, {}, "not a number"),
        ("X_i ~ Exp(r)", {"x": []}, {}, "no observations"),
        ("X_i ~ Exp(r)", {"y": [1]}, {}, "no y"),
        ("X_i ~ Exp(r)", [1, 2], {}, "must map names"),
        ("X_i ~ Exp(r)", {"x": [1]}, {"r": 2}, "known r"),
        ("X_i ~ Exp(r)", {"x": [1]}, {"n": 2}, "1 observations, but n is 2"),
        ("X_i ~ Exp(r)", {"x": [1], "X": [2]}, {}, "twice"),
        ("X ~ Exp(r)", {"x": [1, 2]}, {}, "X_i"),
        ("Y_i ~ Poisson(r t_i)", {"y": [1, 2], "t": [1]}, {}, "lengths must agree"),
        ("X_i ~ Gamma(a, b); known a", {"x": [1]}, {"a": 0}, "a > 0"),
        ("X_i ~ N(m, sigma^2); known sigma", {"x": [1]}, {"sigma": -1}, "positive"),
        ("(A, B) ~ Multinomial(n, [p, 1 - p])", {"a": 1, "b": 2}, {"n": 4}, "add up to 3"),
    ],
)
def test_errors(model, data, values, words):
    with pytest.raises(symstat.DataError) as caught:
        symstat.mle(model, data, values)
    assert words in str(caught.value)
