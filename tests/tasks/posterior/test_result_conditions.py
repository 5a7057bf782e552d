"""A condition that one result needs does not restrict the comparison of another."""

import pytest

import symstat

BERNOULLI = "X_i ~ Bernoulli(p); p ~ Beta(r, s)"
POISSON = "X_i ~ Poisson(lambda); lambda ~ Gamma(r, s)"
EXPONENTIAL = "X_i ~ Exponential(rate=lambda); lambda ~ Gamma(r, s)"
NORMAL = "X_i ~ N(0, v); v ~ InverseGamma(r, s)"


@pytest.mark.parametrize(
    ("task", "model", "answer", "expected"),
    [
        ("posterior", BERNOULLI, "Beta(r + k, s + n - k)", "correct"),
        ("posterior", BERNOULLI, "Beta(max(r + k, 1), s + n - k)", "wrong"),
        ("posterior", BERNOULLI, "Beta(r + k, max(s + n - k, 1))", "wrong"),
        ("posterior", BERNOULLI, "mean = max(r + k, 1)/(r + s + n)", "wrong"),
        ("posterior", BERNOULLI, "mode = abs(r + k - 1)/(r + s + n - 2)", "correct"),
        ("posterior", POISSON, "Gamma(max(r + sum(x_i), 1), s + n)", "wrong"),
        ("posterior", NORMAL, "InverseGamma(max(r + n/2, 2), s + sum(x_i^2)/2)", "wrong"),
        ("posterior", NORMAL, "mean = (s + sum(x_i^2)/2)/abs(r + n/2 - 1)", "correct"),
        (
            "predictive",
            EXPONENTIAL,
            "variance = (s + sum(x_i))^2 (r + n)/((r + n - 1)^2 abs(r + n - 2))",
            "correct",
        ),
        ("predictive", EXPONENTIAL, "mean = (s + sum(x_i))/max(r + n - 1, 1)", "wrong"),
    ],
)
def test_answer_is_compared_under_the_conditions_of_its_result(task, model, answer, expected):
    assert getattr(symstat, task)(model, answer=answer).to_dict()["answer"]["verdict"] == expected
