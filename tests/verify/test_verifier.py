import pytest

from symstat.numeric.definitions import Definitions
from symstat.numeric.sampling import Range, RangeBound, Sampler, Space
from symstat.syntax.parser import parse_expression
from symstat.syntax.tree import ONE, ZERO, Sym
from symstat.verify.claims import Claim, MaximumClaim, RootClaim, Verdict
from symstat.verify.verifier import Verifier

HOLDS, FAILS, UNDECIDED = Verdict.HOLDS, Verdict.FAILS, Verdict.UNDECIDED
T, N = Sym("t"), Sym("n")
SPACE = Space(
    (
        Range(N, (RangeBound(ONE, True),), integer=True),
        Range(Sym("a"), (RangeBound(ZERO, False),)),
        Range(T, (RangeBound(ZERO, False),)),
        Range(
            Sym("x", "i"), (RangeBound(ZERO, True),), (RangeBound(T, True),), size=N, observed=True
        ),
    )
)


def verdict(claim):
    return Verifier(Sampler(SPACE), Definitions(), [T]).decide_claim(claim).verdict


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum_i (x_i - t)^2 = sum_i x_i^2 - 2 t sum_i x_i + n t^2", HOLDS),
        ("sum_i x_i^2 = (sum_i x_i)^2", FAILS),
        ("e^(-900 - t) = e^(-900) e^(-t)", HOLDS),
        ("e^(-900 - t) = e^(-900 - 2 t)", FAILS),
        ("(t + 10^9)^2 - 10^18 = t^2 + 2 t 10^9", HOLDS),
        ("t (1 + 10^-8) = t", FAILS),
        ("a t^n propto t^n", HOLDS),
        ("t e^(-a t) propto e^(-a t)", FAILS),
        ("-t propto t", FAILS),
        ("prod_i indicator(x_i <= t) = indicator(max_i x_i <= t)", HOLDS),
        ("prod_i indicator(x_i <= t) = indicator(min_i x_i <= t)", FAILS),
        ("prod_i indicator(x_i <= t) = 1", FAILS),
        (r"\frac{\partial}{\partial t} t^a = a t^{a-1}", HOLDS),
        (r"\frac{\partial^2}{\partial t^2} \log t = 1/t^2", FAILS),
        (r"\int_0^\infty u^{a-1} e^{-t u} du = \Gamma(a)/t^a", HOLDS),
        (r"\int_0^\infty u^{a} e^{-t u} du = \Gamma(a)/t^a", FAILS),
        (r"\int_1^\infty u^{a} du = -1/(a + 1)", UNDECIDED),
        ("log(t) <= t - 1", HOLDS),
        ("t^2 > t", FAILS),
        ("2/3 approx 0.667", HOLDS),
        ("2/3 approx 0.666", FAILS),
        ("g(t; a) = t", UNDECIDED),
        ("log(-t) = 1", UNDECIDED),
    ],
)
def test_claims(text, expected):
    assert verdict(Claim(parse_expression(text))) is expected


def test_assumptions_choose_the_points():
    assert (
        verdict(Claim(parse_expression("t^2 > t"), assumptions=(parse_expression("t > 1"),)))
        is HOLDS
    )
    assert (
        verdict(Claim(parse_expression("t = t"), assumptions=(parse_expression("t < 0"),)))
        is UNDECIDED
    )


@pytest.mark.parametrize(
    ("equation", "expected"),
    [("n/u = a", HOLDS), ("n = a u", HOLDS), ("n u = a", FAILS), ("u = u", FAILS)],
)
def test_equations_are_judged_by_their_root(equation, expected):
    assert (
        verdict(RootClaim(parse_expression(equation), Sym("u"), parse_expression("n/a")))
        is expected
    )


@pytest.mark.parametrize(
    ("objective", "estimate", "expected"),
    [
        ("t^n e^(-a t)", "n/a", HOLDS),
        ("t^n e^(-a t)", "1.01 n/a", FAILS),
        ("1 + (t - a)^2", "a", FAILS),
        ("t^-n indicator(t > max_i x_i)", "max_i x_i", HOLDS),
        ("t^-n indicator(t > max_i x_i)", "min_i x_i", FAILS),
    ],
)
def test_maxima(objective, estimate, expected):
    assert (
        verdict(MaximumClaim(parse_expression(f"u = {estimate}"), parse_expression(objective), T))
        is expected
    )
