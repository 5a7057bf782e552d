"""A name before a bracket is read as its function or refused, and is never silently a product."""

import math

import pytest
from scipy import special, stats

import symstat
from symstat import ParseError
from symstat.syntax.parser import parse_expression

RATE = 0.25  # the estimate from a sample whose mean is 4


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("log10(r)", math.log10(RATE)),
        ("log10{r}", math.log10(RATE)),
        ("log2 (r)", -2),
        ("log_10(r)", math.log10(RATE)),
        (r"\log_{2} r", -2),
        ("log₂(r)", -2),
        ("log(r, 4)", -1),
        ("log(4, base=r)", -1),
        ("log2/r", 4 * math.log(2)),
        ("log1p(r)", math.log1p(RATE)),
        ("expm1(-r)", math.expm1(-RATE)),
        ("exp2(r)", math.exp2(RATE)),
        ("exp10(r)", 10**RATE),
        (r"\operatorname{logit}\left(r\right)", special.logit(RATE)),
        ("plogis(r)", special.expit(RATE)),
        ("pow(r, 3)", RATE**3),
        ("cbrt(r)", math.cbrt(RATE)),
        ("choose(1/r, 2)", 6),
        ("lchoose(1/r, 2)", math.log(6)),
        ("lgamma(r)", math.lgamma(RATE)),
        ("lbeta(r, 2)", special.betaln(RATE, 2)),
        ("lfactorial(1/r)", math.log(24)),
        ("pnorm(r)", stats.norm.cdf(RATE)),
        ("dnorm(r)", stats.norm.pdf(RATE)),
        ("erfc(r)", math.erfc(RATE)),
        ("sec(r) + csc(r)", 1 / math.cos(RATE) + 1 / math.sin(RATE)),
        ("cot(r) + sech(r)", 1 / math.tan(RATE) + 1 / math.cosh(RATE)),
        ("sin^2(r)", math.sin(RATE) ** 2),
        ("Gamma^2(r)", math.gamma(RATE) ** 2),
        ("1e-2r", RATE / 100),
        ("2e r", 2 * math.e * RATE),
        ("r(1-r)", RATE * (1 - RATE)),
    ],
)
def test_function_in_target(target, expected):
    result = symstat.mle("X_i ~ Exp(r)", data={"x": [3, 5]}, target=target).to_dict()
    assert result["results"]["target"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        *("lg(r)", "lg r", "Ln(1 + r)", "Log10(r)", "ln2(r)", "log3(r)", "log10 r", "log1p r"),
        *(r"\log10(r)", r"\mathrm{log10}(r)", "log(10, r)", "logit p", "logx + x", "log10(r, 2)"),
        *("atan2(y, x)", "sin^-1(x)", r"\tan^{-1}(x)", "Phi^-1(0.95)", "F^-1(p)", "arcsin x"),
        *("sd(x)", "sd(x - 1)", "sd (x)", r"qnorm(\mu)", r"\operatorname{sgn}(x - 1)"),
        *("g(theta)", "g(1 - theta)", "psi(a + 1)", "zeta(s)", "pi(theta)", "X[1]", "X(n)"),
        *("1e -3", "1 e-3", "1e−3", "1e-1000", r"\sigma2", "x_i2", "e^-2x", "e^-ax"),
    ],
)
def test_ambiguous_name_is_refused(text):
    with pytest.raises(ParseError) as caught:
        parse_expression(text)
    assert caught.value.span.text


@pytest.mark.parametrize(
    ("text", "explicit"),
    [
        ("np(1-p)", "n * p * (1 - p)"),
        ("pt(1 - p t)", "p * t * (1 - p * t)"),
        ("phi(1-phi)", "phi * (1 - phi)"),
        ("theta(x)^(theta-1)", "theta * x^(theta - 1)"),
        ("rate (1 - x)", "rate * (1 - x)"),
        ("xbar(1 - xbar)", "bar(x) * (1 - bar(x))"),
        ("1 e - 3", "1 * e - 3"),
        ("log2pi", "log(2 * pi)"),
        ("x2", "x_2"),
    ],
)
def test_product_stays_a_product(text, explicit):
    assert parse_expression(text) == parse_expression(explicit)


@pytest.mark.parametrize(
    "target", [r"\frac{\log 2}{r}", r"\frac{\ln2}{r}", r"\frac{1}{r \log 2} (\log 2)^2"]
)
def test_logarithm_of_a_number_may_end_a_group(target):
    result = symstat.mle("X_i ~ Exp(r)", data={"x": [4]}, target=target)
    assert result.to_dict()["results"]["target"]["value"] == pytest.approx(4 * math.log(2))
