"""A formula with a removable singularity has a value there, and each result has its conditions."""

import math

import pytest

import symstat
from symstat.syntax.printer import to_text

TILTED = "f(x) propto exp(t x), 0<x<1"  # uniform at t = 0
LOG_2 = math.log(2)


def get_values(result):
    return {key: q.value for key, q in result.derivation.results.items() if q.value is not None}


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        (TILTED, [0.2, 0.5, 0.8], {"t": 0}),
        (TILTED, [0.5, 0.5000002], {"t": 1.2e-6}),  # the mean is 1/2 + t/12 + O(t^3)
        (TILTED, [0.999, 0.999], {"t": 1000}),  # the mean is 1 - 1/t + O(e^-t)
        ("f(x) propto exp((a - 2) x), 0<x<4", [1, 3], {"a": 2}),
    ],
)
def test_moment_equation_root(model, data, expected):
    assert get_values(symstat.mom(model, data={"x": data})) == pytest.approx(
        expected, abs=0, rel=1e-6
    )


@pytest.mark.parametrize(
    ("model", "values", "mean", "variance"),
    [
        (TILTED, {"t": 0}, 1 / 2, 1 / 12),
        ("f(x) propto exp(-r x), 0<x<b", {"r": 0, "b": 6}, 3, 3),
        ("f(x) propto exp((a - b) x), 0<x<1", {"a": 2, "b": 2}, 1 / 2, 1 / 12),
        ("f(x) propto x^a, 1<x<2", {"a": -1}, 1 / LOG_2, 1.5 / LOG_2 - 1 / LOG_2**2),
        ("f(x) propto x^a, 1<x<2", {"a": -2}, 2 * LOG_2, 2 - 4 * LOG_2**2),
    ],
)
def test_moments_at_singularity(model, values, mean, variance):
    result = symstat.moments(model, values=values)
    assert get_values(result) == pytest.approx({"mean": mean, "variance": variance})
    assert "the same limit from both sides" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (TILTED, {"n": 3, "t": 0}, {"information": 1 / 4, "crlb": 4}),
        ("X_i ~ N(t^3, 1)", {"n": 3, "t": 0}, {"information": 0}),  # the bound has a pole
    ],
)
def test_information_at_singularity(model, values, expected):
    assert get_values(symstat.fisher(model, values=values)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "key", "expected"),
    [(None, "mean", ["a > 1"]), (None, "variance", ["a > 2"]), ({"a": 1.5}, "mean", ["a > 1"])],
)
def test_result_has_only_its_conditions(values, key, expected):
    derivation = symstat.moments("X ~ InverseGamma(a, b)", values=values).derivation
    assert list(map(to_text, derivation.get_conditions(key))) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("mean = a/(a - 1)", "correct"), ("mean = a/(a - 1) + max(0, 2 - a)", "wrong")],
)
def test_answer_for_mean_is_checked_where_variance_is_infinite(answer, expected):
    assert symstat.moments("X ~ Pareto(1, a)", answer=answer).answer["verdict"] == expected
