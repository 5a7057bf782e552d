import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symstat import ParseError
from symstat.syntax.parser import parse_expression, parse_statements
from symstat.syntax.printer import to_text


@pytest.mark.parametrize(
    "spellings",
    [
        ["2 theta x", "2θx", r"2\theta x", r"2 \cdot \theta \, x", "2*theta*x"],
        ["sigma^2", "σ²", "sigma**2", r"\sigma^{2}", r"{\sigma}^2"],
        ["x_i^2", "xᵢ²", "x^2_i", "x_{i}^{2}"],
        ["mu_0", "μ₀", "mu0", r"\mu_{0}"],
        ["1/2", r"\frac12", r"\frac{1}{2}", r"\tfrac 1 2"],
        ["log(x)", "ln x", r"\log x", r"\ln\left( x \right)"],
        ["log(2 pi)", r"\log 2\pi"],
        ["exp(-a x)", r"\exp\{-ax\}", r"\exp\left[-a x\right]", "exp(−ax)"],
        ["sqrt(n)", "√n", r"\sqrt n", r"\sqrt{n}"],
        ["abs(x - mu)", "|x-μ|", r"\lvert x-\mu \rvert"],
        ["binomial(n, x)", r"\binom{n}{x}", r"\binom nx"],
        ["Gamma(a)", "gamma(a)", "Γ(a)", r"\Gamma(a)"],
        ["B(a, b)", r"\beta(a, b)", r"\mathrm{B}(a,b)"],
        ["bar(x)", "x̄", r"\bar x", r"\overline{x}"],
        ["hat(y)_1", "ŷ₁", r"\hat{y}_1", r"\hat{y_1}"],
        ["0 <= p < inf", "0 ≤ p < ∞", r"0 \leq p < \infty"],
        ["sum_{i=1}^n x_i", "∑ᵢ₌₁ⁿ xᵢ", r"\sum\limits_{i=1}^{n} x_i"],
        ["f(x | theta)", r"f(x \mid \theta)", "f(x|θ)"],
        [
            "X_i ~ N(mu, 1)",
            r"X_i \overset{iid}{\sim} \mathcal{N}(\mu, 1)",
            "Xᵢ ∼ 𝒩(μ, 1)",
            "X_i iid ~ N(mu, 1)",
        ],
        ["X ~ InverseGamma(a, b)", "X ~ Inverse-Gamma(a, b)", r"X \sim \text{Inverse Gamma}(a, b)"],
        ["X ~ chi2(k)", r"X \sim \chi^2_k", "X ~ χ²(k)"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_spellings_give_one_tree(spellings):
    assert len({parse_expression(text) for text in spellings}) == 1


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("-x^2", "-(x^2)"),
        ("a^b^c", "a^(b^c)"),
        ("e^-x y", "(e^(-x)) y"),
        ("a/b c", "(a/b) c"),
        ("a b/c", "(a b)/c"),
        ("n(1 - x)", "n * (1 - x)"),
        ("gamma (1 - x)", "gamma * (1 - x)"),
        ("np", "n * p"),
        ("x_iy_i", "x_i * y_i"),
        ("log x y", "(log(x)) * y"),
        ("log x!", "log(x!)"),
        ("a |b| c", "a * abs(b) * c"),
        ("sum_i x_i + c", "(sum_i x_i) + c"),
        ("prod_i x_i t^n", "(prod_i x_i) t^n"),
        ("x^(theta-1)/3^theta", "(x^(theta - 1))/(3^theta)"),
    ],
)
def test_grouping(text, grouped):
    assert parse_expression(text) == parse_expression(grouped)


def test_statements():
    text = "X_1, ..., X_n ~ N(mu, v)  # data\r\nknown v; f(x; a) = 1\nj = 1..m, w known"
    read = [(s.keyword, ", ".join(map(to_text, s.items))) for s in parse_statements(text)]
    assert read == [
        ("", "X_1, ..., X_n ~ N(mu, v)"),
        ("known", "v"),
        ("", "f(x; a) = 1"),
        ("known", "j = 1, ..., m, w"),
    ]


@pytest.mark.parametrize(
    ("text", "underlined", "words"),
    [
        ("X ~ N(mu, 1", "(", "never closed"),
        ("a + b)", ")", "closes nothing"),
        ("(a + b]", "]", "Expected ')'"),
        ("a + * b", "*", "Expected a number"),
        (r"\thta + 1", r"\thta", r"Did you mean \theta?"),
        ("sqr(x)", "sqr", "Did you mean sqrt?"),
        ("a @ b", "@", "no meaning"),
        ("1 000", "000", "side by side"),
        ("log(a, b)", "log(a, b)", "takes 1 argument"),
        ("X ~ 3", "", "a distribution"),
    ],
)
def test_errors_point_at_the_place(text, underlined, words):
    with pytest.raises(ParseError) as caught:
        parse_statements(text)
    assert caught.value.span.text == underlined
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 5000 + "x" + ")" * 5000,
        "x" + "!" * 5000,
        "x" + "^x" * 5000,
        "x" + "/x" * 5000,
        "x" * 10**6,
    ],
    ids=len,
)
def test_absurd_input_is_refused(text):
    with pytest.raises(ParseError):
        parse_expression(text)


PIECES = r"""
    x n X_i theta 1 0.5 + - * / ^ _ ( ) { } [ ] , ; | ! ' ~ = < ...
    sum \frac \int d log hat N in known \partial max B
"""


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=12).map(" ".join) | st.text()
)
def test_nothing_but_a_parse_error_escapes(text):
    with contextlib.suppress(ParseError):
        parse_statements(text)
