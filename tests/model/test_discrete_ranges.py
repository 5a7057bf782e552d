"""A stated range that excludes a value of a discrete distribution is never dropped."""

import pytest

import symstat


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("mle", "X_i ~ Poisson(r); X_i > 0"),
        ("moments", "X ~ Geometric(p); X > 1"),
        ("fisher", "X_i ~ Binomial(5, p); X_i < 5"),
        ("posterior", "X_i ~ Bernoulli(p); p ~ Discrete({0: 1/2, 1/2: 1/2}); p > 0"),
        ("posterior", "X ~ Binomial(N, 1/2); N ~ Poisson(4); N > 0"),
    ],
)
def test_strict_bound_at_an_end_of_the_support_is_refused(task, model):
    with pytest.raises(symstat.CannotDerive, match="cuts into a distribution"):
        getattr(symstat, task)(model)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("X_i ~ Geometric(r); X_i > 0", 1 / 2),
        ("X_i ~ Poisson(r); X_i >= 0", 2),
        ("X_i ~ Exp(r); X_i > 0", 1 / 2),
    ],
)
def test_bound_that_excludes_no_probability_is_accepted(model, expected):
    result = symstat.mle(model, data={"x": [1, 2, 3]})
    assert result.to_dict()["results"]["r"]["value"] == pytest.approx(expected)


def test_mixture_weights_may_be_fractions():
    result = symstat.moments("X ~ 1/4 Poisson(2) + 3/4 Poisson(6)")
    assert result.results["mean"] == 5


def test_double_factorial_is_not_read_as_two_factorials():
    with pytest.raises(symstat.ParseError, match="double factorial"):
        symstat.mle("X_i ~ Exp(r)", target="(r + 1)!!")
