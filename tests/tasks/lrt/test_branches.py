"""Null hypotheses with several branches. Each statistic is a squared distance, worked by hand."""

import math

import pytest

import symstat

MODEL = "X_i ~ N(a, 1); Y_j ~ N(b, 1), j = 1..m"
DATA = {"x": [1, 3], "y": [-1.5]}  # so that D = min 2 (2 - a)^2 + (1.5 + b)^2


@pytest.mark.parametrize(
    ("null", "expected", "keys"),
    [
        ("a b = 0", 2.25, "lr"),
        ("a^2 = b^2", 0.25 * 2 / 3, "lr"),
        ("abs(a) = abs(b)", 0.25 * 2 / 3, "lr"),
        ("(a - 1)(b - 2) = 0", 2, "lr"),
        ("a b = b", 2, "lr"),
        ("b^2 = 1", 0.25, "lr df p_value"),
        ("b^2 = 2", (1.5 - math.sqrt(2)) ** 2, "lr df p_value"),
        ("abs(b - 1) = 2", 0.25, "lr df p_value"),
        ("a b = 0; a + b = 1", 4.25, "lr df p_value"),
        ("a^3 = 1", 2, "lr df wald score p_value"),
        ("a b = 0; a = 0", 8, "lr df wald score p_value"),
    ],
)
def test_statistic_is_smallest_over_branches(null, expected, keys):
    result = symstat.lrt(MODEL, DATA, null=null).to_dict()
    assert result["results"]["lr"]["value"] == pytest.approx(expected)
    assert set(result["results"]) == set(keys.split())
    assert "unverified" not in {step["check"] for step in result["steps"]}


def test_branch_outside_parameter_space_is_dropped():
    results = symstat.lrt("X_i ~ Poisson(r)", {"x": [1, 3, 0]}, null="r^2 = 4").to_dict()["results"]
    assert results["lr"]["value"] == pytest.approx(2 * (4 * math.log(2 / 3) + 2))
    assert results["wald"]["value"] == pytest.approx(1)


@pytest.mark.parametrize("null", ["a^2 + b^2 = 1", "abs(a) = b", "max(a, b) = 0", "a b = 1"])
def test_unlisted_branches_are_refused(null):
    with pytest.raises(symstat.CannotDerive):
        symstat.lrt(MODEL, DATA, null=null)
