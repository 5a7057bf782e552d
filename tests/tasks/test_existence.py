"""Expectations with no closed form exist only where their ends and poles allow.

Each expected verdict is from the exponent of the tail or the pole, derived by hand.
"""

import pytest

import symstat


@pytest.mark.parametrize(
    ("model", "expected_keys"),
    [
        ("p(x) = 1/(x (x + 1)), x = 1, 2, ...", []),
        ("f(x) = 1/(x log(x)^2), x > e", []),
        ("S(t) = (1 + log(1 + t))/(1 + t)^2, t > 0", ["mean"]),
        ("f(x) = a (1 - exp(-x))^(a - 1) exp(-x), x > 0; a > 0", ["mean", "variance", "mgf"]),
    ],
)
def test_moments_that_exist(model, expected_keys):
    assert list(symstat.moments(model).results) == expected_keys


def test_mgf_with_no_closed_form_states_its_range():
    result = symstat.moments("f(x) = a (1 - exp(-x))^(a - 1) exp(-x), x > 0; a > 0")
    assert result.to_dict()["conditions"] == ["t < 1"]


@pytest.mark.parametrize(
    ("model", "estimator", "values", "expected_keys"),
    [
        ("X_i ~ N(m, 1)", "1/mean(X_i)", {"m": 50, "n": 10}, []),
        ("X_i ~ Exp(r)", "1/(mean(X_i) - 100)", {"r": 1, "n": 10}, []),
        ("X_i ~ Poisson(r)", "1/(X_1 - 30)", {"r": 1, "n": 10}, []),
        ("X_i ~ Pareto(1, a)", "max(X_i)", {"a": 1.5, "n": 3}, ["bias"]),
        ("X_i ~ Exp(r)", "log(1 + mean(X_i))/mean(X_i)^2", {"r": 1, "n": 2}, ["bias"]),
        ("X_i ~ Exp(r)", "1/(1 + mean(X_i))", {"r": 1, "n": 10}, ["bias", "variance", "mse"]),
    ],
)
def test_risk_that_exists(model, estimator, values, expected_keys):
    assert list(symstat.risk(model, estimator=estimator, values=values).results) == expected_keys


@pytest.mark.parametrize(
    "model", ["f(x) = exp(-sqrt(abs(x - m)))/4", "f(x) = abs(x - m) exp(-abs(x - m))/2"]
)
def test_information_is_infinite_where_the_squared_score_has_a_pole(model):
    assert symstat.fisher(model).status == "none"


@pytest.mark.parametrize("model", ["X_i ~ NB(r, p)", "X_i ~ w Exp(1) + (1 - w) Exp(3)"])
def test_information_with_no_closed_form_is_proved_finite(model):
    assert symstat.fisher(model).status == "implicit"
