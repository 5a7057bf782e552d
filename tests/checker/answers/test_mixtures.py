"""Exchanging a mixture's components gives another maximiser, which is never called wrong."""

import pytest

import symstat


# The clusters have means of about 0.5 and 7.5, and weights of about 0.6 and 0.4.
@pytest.mark.parametrize(
    ("answer", "is_wrong"),
    [("a = 0.5", False), ("a = 7.5", False), ("w = 0.40", False), ("a = 3.5", True)],
)
def test_relabelled_estimate(answer, is_wrong):
    data = {"x": [0, 0, 1, 1, 0, 7, 8, 9, 6, 1]}
    result = symstat.mle("X_i ~ w Poisson(a) + (1 - w) Poisson(b)", data=data, answer=answer)
    assert (result.answer["verdict"] == "wrong") == is_wrong
