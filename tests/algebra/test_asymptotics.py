"""Limits and convergence, against values that were derived by hand."""

import pytest
from sympy import E, Rational, S, Symbol, log, oo, pi, sqrt

from symstat.algebra.asymptotics import Approach, Context, decide_convergence, find_limit
from symstat.algebra.conversion import to_sympy
from symstat.algebra.functions import Phi
from symstat.algebra.inequalities import Inequality
from symstat.algebra.rational import is_zero
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.syntax.parser import parse_expression

x, a, b, c = map(Symbol, "xabc")
POSITIVE = Domain(Role.KNOWN, (Bound(S.Zero, False),))


def read_formula(text):
    return to_sympy(parse_expression(text)) if isinstance(text, str) else text


def build_context():
    return Context(Scope({a: POSITIVE, b: POSITIVE, c: Domain(Role.KNOWN)}))


@pytest.mark.parametrize(
    ("formula", "point", "side", "expected_value", "expected_direction"),
    [
        ("(exp(x) - 1)/x", 0, 1, 1, 1),
        ("(exp(x) - 1)/x", 0, -1, 1, -1),
        ("(a^x - 1)/x", 0, 1, log(a), None),
        ("1/x - 1/(exp(x) - 1)", 0, 1, S.Half, -1),
        ("x log(x)", 0, 1, 0, -1),
        ("x^x", 0, 1, 1, -1),
        ("(1 + 1/x)^x", oo, 1, E, -1),
        ("(1 + c/x)^x", oo, 1, E**c, None),
        ("x (exp(1/x) - 1)", oo, 1, 1, 1),
        ("sqrt(x^2 + x) - x", oo, 1, S.Half, -1),
        ("Gamma(x + 1)/(sqrt(x) (x/e)^x)", oo, 1, sqrt(2 * pi), 1),
        ("x Gamma(x)", 0, 1, 1, -1),
        ("binomial(x, 2)/x^2", oo, 1, S.Half, -1),
        ("digamma(x) - log(x)", oo, 1, 0, -1),
        ("x (1 - Phi(x)) exp(x^2/2)", oo, 1, 1 / sqrt(2 * pi), -1),
        ("x^a exp(-b x)", oo, 1, 0, 1),
        ("exp(x)/x^1000", oo, 1, oo, -1),
        ("log(1 + exp(x)) - x", oo, 1, 0, 1),
        ("log(1 + exp(x))", -oo, 1, 0, 1),
        ("atan(x)", -oo, 1, -pi / 2, 1),
        ("(x - sin(x))/x^3", 0, 1, Rational(1, 6), -1),
        ("sin(x)/x", oo, 1, 0, None),
        ("abs(x)/x", 0, -1, -1, 0),
        ("1/(x - 3)", 3, -1, -oo, 1),
        ("max(x, 2) - min(x^2, 5)", 1, 1, 1, -1),
    ],
)
def test_limit(formula, point, side, expected_value, expected_direction):
    context = build_context()
    limit = find_limit(read_formula(formula), Approach(x, S(point), side), context)
    assert limit.value == expected_value or context.is_zero(limit.value - expected_value)
    assert limit.direction == expected_direction


@pytest.mark.parametrize("formula", ["sin(x)", "c x", "x^c", "x sin(x)", "(-1)^x"])
def test_limit_that_is_missing_or_depends_on_a_sign_is_undecided(formula):
    assert find_limit(read_formula(formula), Approach(x, oo), build_context()) is None


def decide(formula, low, high, **options):
    factor = read_formula(formula)
    return decide_convergence(S.Zero, x, S(low), S(high), build_context(), factor=factor, **options)


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [
        ("x^(a - 1) exp(-b x)", 0, oo),
        ("x^(a - 1) (1 - x)^(b - 1)", 0, 1),
        ("1/(x log(x)^2)", 2, oo),
        ("1/(x log(x) log(log(x))^1.001)", 20, oo),
        ("log(abs(x)) exp(-(x - 50)^2)", -oo, oo),
        ("abs(x - 3)^(-0.999) exp(-x^2)", -oo, oo),
        ("x^7 exp(-log(x)^2)", 0, oo),
        ("x^(-3) exp(-1/x)", 0, oo),
        ("sin(x)/(1 + x^2)", -oo, oo),
        ("(exp(x) - 1)/x", -1, 1),
        ("x^2 exp(-x)/(1 - exp(-x) - x exp(-x))", 0, oo),
        ("exp(-x^2)/(x^4 + x + 1)", -oo, oo),
        ("Phi(x) (1 - Phi(x))", -oo, oo),
        ("Gamma(x)^2/Gamma(2x)", 1, oo),
        ("exp(-x)/(x + a)", 0, oo),
        ("x^2 exp(-2 (x - c)^2)/(exp(-(x - c)^2) + exp(-(x - a)^2))", -oo, oo),
        ("(1 + x^c)^(-a) exp(-x)", 0, oo),
        ("indicator(x > 1) exp(-x)/x", 0, oo),
    ],
)
def test_integral_converges(formula, low, high):
    result = decide(formula, low, high)
    assert (result.verdict, result.conditions) == (True, ())


@pytest.mark.parametrize(
    ("formula", "low", "high", "expected_point"),
    [
        ("(1 + x)^22 exp(-2x)/x", 0, oo, 0),
        ("exp(-(x - 50)^2)/x", -oo, oo, 0),
        ("exp(-x^2)/(x - c)", -oo, oo, c),
        ("1/(x log(x))", 2, oo, oo),
        ("1/(x log(x) log(log(x)))", 20, oo, oo),
        ("exp(x/1000 - log(x)^2)", 1, oo, oo),
        ("x/(1 + x^2)", -oo, oo, -oo),
        ("tan(x) exp(-x^2)", -oo, oo, pi / 2),
        ("exp(-x)/log(x)", 0, oo, 1),
        ("exp(-x^2)/(x^2 - 2)", 0, oo, sqrt(2)),
        ("exp(-x^2)/(x^3 - x - 1)", -oo, oo, 1.324717957244746),
        ("exp(-x^2)/(exp(x) - x - 2)", 0, oo, 1.146193220620583),
        ("exp(-x^2)/(exp(x) - x - 1)", -oo, oo, 0),
        ("exp(1/x)", 0, 1, 0),
        (1 / (Phi(x) - S.Half), -1, 1, 0),
    ],
)
def test_integral_diverges(formula, low, high, expected_point):
    result = decide(formula, low, high)
    assert result.verdict is False
    point = result.approach.point
    assert point == expected_point or float(point.args[0]) == pytest.approx(
        expected_point, rel=1e-14
    )


@pytest.mark.parametrize(
    ("formula", "low", "high", "expected_condition", "expected_necessary"),
    [
        ("x^2 x^(-a - 1)", 1, oo, Inequality(a - 2), True),
        ("x^c exp(-x)", 0, oo, Inequality(c + 1), True),
        ("exp(c x - b x)", 0, oo, Inequality(b - c), True),
        ("exp(c x - b x)/x^2", 1, oo, Inequality(b - c, strict=False), True),
        ("exp(c x) x^(-a)", 1, oo, Inequality(-c), False),
    ],
)
def test_convergence_condition(formula, low, high, expected_condition, expected_necessary):
    result = decide(formula, low, high)
    (condition,) = result.conditions
    assert is_zero(condition.difference - expected_condition.difference)
    assert condition.strict == expected_condition.strict
    assert result.conditions_are_necessary == expected_necessary


@pytest.mark.parametrize(
    ("formula", "low", "high"),
    [("exp(-x)/(x - c)", 0, oo), ("sin(x)/x", 0, oo), ("exp(-x)/sqrt(abs(sin(x)))", 0, oo)],
)
def test_convergence_is_undecided(formula, low, high):
    assert decide(formula, low, high).verdict is None


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("1/x", False), ("1/x^1.01", True), ("a^x/x!", True), ("(-1)^x/x", False), ("x!/x^x", True)],
)
def test_series(formula, expected):
    assert decide(formula, 1, oo, is_series=True).verdict is expected
