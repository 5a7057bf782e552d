"""An ambiguous divisor is resolved by a total of 1, or refused."""

import pytest

import symstat
from symstat import ParseError
from symstat.syntax.parser import parse_expression

DATA = {"x": [1, 2, 3]}


@pytest.mark.parametrize(
    ("text", "explicit"),
    [("a/b c", "(a/b) c"), ("1/2 b", "(1/2) b"), (r"1/2\,b", "(1/2) b"), ("a/2*b", "(a/2) b")],
)
def test_unambiguous_division(text, explicit):
    assert parse_expression(text) == parse_expression(explicit)


@pytest.mark.parametrize(
    ("model", "key", "expected"),
    [
        ("f(x) = 1/sqrt(2 pi sigma^2) exp(-x^2/2sigma^2)", "sigma^2", 14 / 3),
        ("f(x) = 1/2b exp(-|x|/b)", "b", 2),
        ("f(x) = b/2 exp(-b |x|)", "b", 1 / 2),
        ("f(x) = 1/2b, -b < x < b", "b", 3),
        ("f(x) = x^2/2b^3 exp(-x/b), x > 0", "b", 2 / 3),
        ("f(x) = (1/2pi)^(1/2) exp(-1/2(x - m)^2)", "m", 2),
        ("X_i ~ Discrete({1: 1/2p, 2: 1/2p, 3: 1 - p})", "p", 2 / 3),
        ("X_i ~ Exp(r); pi(r) = r^2/2 exp(-r), r > 0", "r", 1 / 2),
    ],
)
def test_total_selects_the_reading(model, key, expected):
    assert symstat.mle(model, DATA).to_dict()["results"][key]["value"] == pytest.approx(expected)


def test_total_selects_the_reading_of_a_prior():
    result = symstat.posterior("X_i ~ Exp(r); pi(r) = 1/2r^2 exp(-r), r > 0", DATA).to_dict()
    assert result["results"]["mean"]["value"] == pytest.approx((3 + 3) / (1 + 6))


@pytest.mark.parametrize(
    ("task", "model", "options", "spellings"),
    [
        ("mle", "f(x) propto exp(-x^2/2s^2)", {}, ["x^2/(2s^2)", "(x^2/2) s^2"]),
        ("mle", "f(x) = 1/2b exp(-x/2b), x > 0", {}, ["/(2b)", "/2) b"]),
        ("mle", "f(x) = 1/3b, -b < x < b", {}, ["1/(3b)", "(1/3) b"]),
        ("mle", "F(x) = 1 - exp(-x/2b), x > 0", {}, ["x/(2b)", "(x/2) b"]),
        ("mle", "X_i ~ U(0, a/2 b)", {}, ["a/(2 b)", "(a/2) b"]),
        ("mle", "Y ~ MVN(X beta, I/2t); known X", {}, ["I/(2t)", "(I/2) t"]),
        ("mle", "X_i ~ Exp(r)", {"target": "1/2r"}, ["1/(2r)", "(1/2) r"]),
        ("mle", "X_i ~ Exp(r)", {"answer": "sum(x_i)/2n"}, ["/(2n)", "/2) n"]),
        ("risk", "X_i ~ Exp(r)", {"estimator": "sum(X_i^2)/2n"}, ["/(2n)", "/2) n"]),
        ("lrt", "X_i ~ Exp(r)", {"null": "r = 1/2c"}, ["1/(2c)", "(1/2) c"]),
        ("posterior", "X_i ~ Exp(r); r ~ Exp(1)", {"event": "r > 1/2pi"}, ["1/(2pi)", "(1/2) pi"]),
    ],
)
def test_refusal_shows_both_spellings(task, model, options, spellings):
    with pytest.raises(ParseError) as caught:
        getattr(symstat, task)(model, **options)
    assert all(spelling in caught.value.hint for spelling in spellings)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x/2y z = x z/(2y)", "correct"),
        ("a/b c/2d = (a c)/(2 b d)", "correct"),
        ("1/2pi exp(-x) = exp(-x)/(2 pi)", "correct"),
        ("x/2 y = x y/2", "correct"),
        ("x/2y = x/(3y)", "wrong"),
    ],
)
def test_checker_accepts_either_reading(line, expected):
    assert [step["verdict"] for step in symstat.check(line).to_dict()["steps"]] == [expected]
