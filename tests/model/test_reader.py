import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import symstat
from symstat.algebra.display_trees import build_domain_tree
from symstat.model.reader import read_model
from symstat.syntax.printer import to_text
from symstat.syntax.tree import make_variable


@pytest.mark.parametrize(
    ("text", "space"),
    [
        ("X_i ~ Bernoulli(theta)", ["0 <= theta <= 1"]),
        ("X_i ~ Bernoulli(theta/2)", ["0 <= theta <= 2"]),
        ("X_i ~ Bernoulli(e^b/(1 + e^b))", ["-inf < b < inf"]),
        ("X_i ~ Bernoulli(p); p in (0, 1/2]", ["0 < p <= 1/2"]),
        ("X_i ~ N(mu, sigma^2)", ["-inf < mu < inf", "sigma^2 > 0"]),
        ("X_i ~ N(mu, sigma^2), sigma known", ["-inf < mu < inf"]),
        ("X_i ~ N(0, sigma^2); sigma > 2", ["sigma^2 > 4"]),
        ("X_i ~ N(0, 1 + tau)", ["tau > -1"]),
        ("X_i ~ Binomial(m, p)", ["0 <= p <= 1"]),
        ("X_i ~ Uniform(a, b)", ["-inf < a < inf", "b > a"]),
        ("Y_i ~ Poisson(lambda t_i)", ["lambda > 0"]),
        ("(A, B, C) ~ Multinomial(n, [p, q, 1 - p - q])", ["0 <= p <= 1", "0 <= q <= 1 - p"]),
        ("X_i ~ Uniform(0, t); t ~ Pareto(c, a)", ["t > c"]),
    ],
)
def test_parameter_space(text, space):
    model = read_model(text, with_priors=True)
    domains = (
        build_domain_tree(make_variable(p.name), model.scope[p], model.scope)
        for p in model.parameters
    )
    assert list(map(to_text, domains)) == space


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("X_i ~ Poisson(r)", ["n"]),
        ("X_i ~ Binomial(n, p)", ["m"]),
        ("X_1, ..., X_n ~ Exp(r); Y_1, ..., Y_m ~ Exp(r)", ["n", "m"]),
        ("X_i ~ Exp(r); Y_j ~ Exp(r), j = 1..k", ["n", "k"]),
        ("X_i ~ Exp(r); Y_i ~ Exp(r)", ["n", "n"]),
        (r"X_1, \dots, X_{n_1} \sim \mathrm{Exp}(r)", ["n_1"]),
        ("X ~ Exp(r)", ["1"]),
    ],
)
def test_sample_sizes(text, sizes):
    assert [str(sample.size) for sample in read_model(text, with_priors=True).samples] == sizes


@pytest.mark.parametrize(
    ("text", "underlined", "words"),
    [
        ("X_i ~ Poison(lambda)", "Poison", "Did you mean Poisson?"),
        ("X_i ~ Normal(mu, sigma)", "sigma", "Normal(mu, sd=sigma)"),
        ("X_i ~ Gamma(a, scal=b)", "b", "Did you mean scale?"),
        ("X_i ~ Gamma(a)", "Gamma(a)", "Write Gamma(shape, rate)"),
        ("X_i ~ Poisson(a, b)", "b", "too many"),
        ("X_i ~ Gamma(a, rate=b, scale=c)", "c", "given twice"),
        ("X_i ~ Poisson(r); r ~ Gamma(-1, 2)", "-1", "must be positive"),
        ("X_i ~ Poisson(r); r ~ Normal(0, 1)", "r", "outside that range"),
        ("X_i ~ Poisson(lambda); theta ~ Exp(1)", "theta", "has a prior, but is not in the model"),
        ("X_i ~ Poisson(lambda)", "lambda", "has no prior"),
        ("X_i ~ Binomial(2.5, p)", "2.5", "whole number"),
        ("X_i ~ Discrete({0: p, 1: p})", "Discrete({0: p, 1: p})", "total must be 1"),
        ("X_i ~ Poisson(lambda); known lamda", "lamda", "Did you mean lambda?"),
        ("X_i ~ Poisson(r); r > 2; r < 1", "r < 1", "contradicts"),
        ("X_i ~ Poisson(r t_j)", "t_j", "index"),
        ("X_i ~ Poisson(r); X_i ~ Exp(r)", "X_i", "two distributions"),
        ("X_i ~ N(mu, v); v = 4", "v = 4", "known v"),
        ("X_i ~ Bernoulli(pi)", "Bernoulli(pi)", "pi is the constant"),
        ("X_i ~ Exp(r); r ~ Gamma(a, b inf)", "Gamma(a, b inf)", "must be finite"),
        ("X_i ~ Exp(r); pi(r) propto -1/r", "pi(r) propto -1/r", "must be positive"),
        ("X_i ~ Exp(r); r = 1, 2, ...; r ~ Exp(1)", "Exp(1)", "is a whole number"),
        ("X_i ~ Exp(r); r = 1, k = 2, 3, ...", "r = 1", "gives no symbol a value"),
        ("X_i ~ Poisson(r/0)", "r/0", "no real value"),
        ("X_i ~ Poisson(r 9^9^9^9)", "9^9^9", "too large"),
        ("X_i ~ Poisson(r (10^9)!)", "(10^9)!", "too large"),
        ("X_i ~ Poisson((1 + r)^2000)", "(1 + r)^2000", "at most 1000"),
    ],
)
def test_errors_name_the_cause_and_the_place(text, underlined, words):
    with pytest.raises(symstat.ModelError) as caught:
        symstat.posterior(text)
    assert caught.value.span.text == underlined
    assert words in str(caught.value)


def test_an_error_shows_its_line():
    with pytest.raises(symstat.ModelError) as caught:
        symstat.mle("# counts\nX_i ~ Poison(lambda)")
    assert str(caught.value).splitlines()[1:3] == [
        "  line 2: X_i ~ Poison(lambda)",
        "                ^^^^^^",
    ]


arguments = st.sampled_from(
    [
        "a",
        "b",
        "0",
        "1",
        "-1",
        "a^2",
        "1 - a",
        "a t_i",
        "1/a",
        "exp(a)",
        "X_i",
        "n",
        "sqrt(a)",
        "abs(a)",
        "a + b",
        "[a, 1 - a]",
        "a > 0",
        "Exp(a)",
        "d_i",
        "f(a, b)",
    ]
)
laws = st.builds(
    lambda name, args: f"{name}({', '.join(args)})",
    st.sampled_from(
        ["N", "Exp", "Bin", "U", "Beta", "Pareto", "Geom", "Multinomial", "Cat", "RightCensored"]
    ),
    st.lists(arguments, min_size=1, max_size=2),
)
statements = st.builds(
    "{} ~ {}".format, st.sampled_from(["X_i", "X", "Y_j", "a", "a^2", "(X, Y)"]), laws
)
extras = st.sampled_from(
    ["known b", "a > b", "a = 1, 2, ...", "unknown n", "j = 1..3", "a in [0, 1]"]
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(statements, st.lists(statements | extras, max_size=2), st.sampled_from(["mle", "posterior"]))
def test_any_model_is_derived_or_refused(first, rest, task):
    refusals = symstat.ParseError, symstat.ModelError, symstat.CannotDerive
    with contextlib.suppress(*refusals):
        assert getattr(symstat, task)("; ".join([first, *rest])).latex()
