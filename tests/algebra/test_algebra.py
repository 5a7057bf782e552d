import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import S, Symbol

from symstat.algebra.conversion import to_sympy
from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.functions import Digamma
from symstat.algebra.inequalities import Inequality, solve_for_bound
from symstat.algebra.rational import compute_factorization
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import compute_signs
from symstat.algebra.simplify import compute_derivative, compute_log_terms, factor_expression
from symstat.syntax.parser import parse_expression
from symstat.syntax.printer import to_text

n, k, t, s, mu, x = sympy.symbols("n k t s mu x")
OPEN_ZERO = (Bound(S.Zero, False),)
SCOPE = Scope(
    {
        s: Domain(Role.KNOWN, OPEN_ZERO),
        n: Domain(Role.SIZE, (Bound(S.One, True),)),
        x: Domain(Role.DATA),
        k: Domain(Role.DATA, (Bound(S.Zero, True),), (Bound(n, True),), integer=True),
        t: Domain(Role.PARAMETER, OPEN_ZERO, (Bound(S.One, False),)),
        mu: Domain(Role.PARAMETER),
        Symbol("sigma^2"): Domain(Role.PARAMETER, OPEN_ZERO),
    }
)


def expr(text):
    return to_sympy(parse_expression(text), SCOPE.squared_names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - t", "+"),
        ("n - k", "0+"),
        ("s + n - k", "+"),
        ("k - n t", "-0+"),
        ("-k/t^2 - s/(1 - t)^2", "-"),
        ("t - t^2", "+"),
        ("(x - mu)^2", "0+"),
        ("x^2 - x + 1", "+"),
        ("log(t)", "-"),
        ("1 - t^s", "+"),
        ("1 - exp(mu)/(1 + exp(mu))", "+"),
        ("max(x, s)", "+"),
        ("s - 1", "-0+"),
        ("pi - 3", "+"),
        ("(1 - t)^2 + 2 t - t^2 - 1", "0"),
    ],
)
def test_signs(text, expected):
    assert compute_signs(expr(text), SCOPE) == {"-0+".index(sign) - 1 for sign in expected}


formulas = st.recursive(
    st.sampled_from([n, k, t, s, x, S(1), S(2), S(-1)]),
    lambda part: st.one_of(
        st.builds(lambda a, b: a + b, part, part),
        st.builds(lambda a, b: a - b, part, part),
        st.builds(lambda a, b: a * b, part, part),
        st.builds(lambda a, b: a / b, part, st.sampled_from([s, 1 - t, n + k])),
    ),
    max_leaves=7,
)
POINTS = [
    {n: size, k: count, t: S(1) * share / 10, s: S(1) * scale / 4, x: place}
    for size, count in [(1, 0), (1, 1), (6, 2), (6, 6)]
    for share, scale, place in [(1, 1, -3), (5, 4, 0), (9, 40, 1), (9, 1, 8)]
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(formulas)
def test_signs_and_factors_are_never_false(formula):
    possible, factored = (
        compute_signs(formula, SCOPE),
        compute_factorization(formula).to_expression(),
    )
    for point in POINTS:
        value = S(formula.xreplace(point))
        assert sympy.sign(value) in possible
        assert factored.xreplace(point) == value


@pytest.mark.parametrize(
    "text", ["k log(t) - t^s/x", "exp(t^2)/(1 + t)", "s^t sqrt(1 - t)", "Gamma(t)"]
)
def test_differentiate_agrees_with_sympy(text):
    slope = compute_derivative(expr(text), t).replace(Digamma, sympy.digamma)
    assert sympy.simplify(slope - expr(text).diff(t)) == 0


def test_the_logarithm_of_a_square_stays_whole():
    assert compute_log_terms(expr("s (x - mu)^2"), SCOPE) == [
        sympy.log(s),
        sympy.log((x - mu) ** 2),
    ]


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        ("2 t - s", (True, s / 2)),
        ("1/t - s", (False, 1 / s)),
        ("sqrt(t) - x", None),
        ("x t - 1", None),
    ],
)
def test_a_bound_needs_a_known_direction_and_a_root_that_exists(gap, expected):
    found = solve_for_bound(Inequality(expr(gap)), t, SCOPE)
    assert (found and (found[0], found[1].value)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-1 + t", "t - 1"),
        ("-k + n + s - 1", "s + n - k - 1"),
        ("(k - n)/(1 - t)", "-(n - k)/(1 - t)"),
        ("1/sqrt(2 pi sigma^2)", "1/sqrt(2 pi sigma^2)"),
        ("sqrt(x/(2 n))", "sqrt(x/(2 n))"),
        ("n/(2 (sigma^2)^2)", "n/(2 sigma^4)"),
        ("-n log(s)/2", "-(n/2) log(s)"),
        ("exp(-x/s)/s", "(1/s) e^(-x/s)"),
        ("(-s - 1) log(t)", "-(s + 1) log(t)"),
        ("0.5 k", "k/2"),
    ],
)
def test_typesetting(text, expected):
    assert to_text(build_display_tree(expr(text), SCOPE)) == expected


def test_tidy_turns_factors_to_be_positive():
    assert (
        to_text(build_display_tree(factor_expression(expr("k/t - (n - k)/(1 - t)"), SCOPE), SCOPE))
        == "(k - n t)/(t (1 - t))"
    )
