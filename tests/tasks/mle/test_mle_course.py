"""The problems that are set because solving the score equation is not enough. Answers by hand."""

from math import exp, log, sqrt

import pytest
from scipy import optimize, special, stats

import symstat

Z95 = stats.norm.ppf(0.975)
CASES = r"f(x) = \begin{cases} a & \text{if } -1 < x < 0 \\ (1 - a) e^{-x}, & x \ge 0 \\ 0 & \text{otherwise} \end{cases}"  # noqa: E501
HURDLE = "p(x) = a, x = 0; p(x) = (1 - a) b (1 - b)^(x - 1), x = 1, 2, ..."
RECAPTURE = "p(x) = binomial(9, x) binomial(N - 9, 5 - x)/binomial(N, 5), x = 0, 1, ..., 5"


def values(*arguments, **options):
    record = symstat.mle(*arguments, **options).to_dict()
    assert "unverified" not in {step["check"] for step in record["steps"]}
    return {key: entry.get("value") for key, entry in record["results"].items()}


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("f(x) = a x^(a - 1) for 0 < x < 1", {"x": [0.5, 0.25]}, {"a": 2 / log(8)}),
        ("f(x) = a^2/(1 + a) (1 + x) e^(-a x), x > 0", {"x": [1]}, {"a": sqrt(2)}),
        ("f(x) = -(a + 1)^2 x^a log(x), 0 < x < 1", {"x": [exp(-4)]}, {"a": -1 / 2}),
        ("F(x) = 1 - exp(-(x/a)^2), x > 0", {"x": [1, 7]}, {"a": 5}),
        ("X_i ~ Bernoulli(1 - (1 - a)^3)", {"x": [0] + [1] * 7}, {"a": 1 / 2}),
        ("f(x) = exp(-(x - a)/b)/b, x > a", {"x": [1, 2, 6]}, {"a": 1, "b": 2}),
        ("f(x) = 1, a < x < a + 1", {"x": [1, 1.5]}, {"a": 3 / 4}),
        ("X_i ~ Bernoulli(1 - (1 - a)^50); 0 < a < 1", {"x": [0, 1]}, {"a": 1 - 0.5**0.02}),
        (HURDLE, {"x": [0, 1, 3, 2]}, {"a": 1 / 4, "b": 1 / 2}),
        ("f(x) = a^2 x e^(-a x), x > 0", {"x": [1, 3]}, {"a": 1}),
        ("f(y; a) = 3 y^2/a^3, 0 < y < a < 10", {"y": [1, 3]}, {"a": 3}),
        ("f(x) propto exp(-abs(x)/a)", {"x": [-1, 3]}, {"a": 2}),
        ("f(x) propto (1 + x) e^(-a x), x > 0", {"x": [1]}, {"a": sqrt(2)}),
        ("F(x) = 1 - exp(-x^2/a), x > 0; a > 0", {"x": [1, 3]}, {"a": 5}),
        ("S(t) = (1 + t)^(-a), t > 0", {"t": [1, 3]}, {"a": 2 / log(8)}),
        (CASES, {"x": [-0.5, 0, 2, 3]}, {"a": 1 / 4}),
        ("f(x) = a, 0 < x < 1; f(x) = 1 - a, 1 <= x < 2", {"x": [1, 1.5]}, {"a": 0}),
        ("p(x) propto a^x/x!, x = 0, 1, ...", {"x": [1, 4]}, {"a": 2.5}),
        ("p(x) = (a/2)^abs(x) (1 - a)^(1 - abs(x)), x = -1, 0, 1", {"x": [1, -1, 0]}, {"a": 2 / 3}),
        ("p(x) = 1/N, x = 1, ..., N", {"x": [3, 8]}, {"N": 8}),
        ("f(x) = (1 + a x)/2, -1 < x < 1", {"x": [0.1, 0.5]}, {"a": 1}),
        ("f(x) = (1 + a x)/2, |x| < 1", {"x": [0.8, -0.5]}, {"a": 0.3 / 0.8}),
        ("f(x) = 1/(1 + x - a)^2, x > a", {"x": [4, 3]}, {"a": 3}),
        ("Y_i ~ Uniform(0, a x_i)", {"y": [1, 3], "x": [2, 4]}, {"a": 3 / 4}),
        ("X_i ~ Laplace(a, b)", {"x": [1, 2, 7]}, {"a": 2, "b": 2}),
        ("X_i ~ Laplace(a, 1); a >= 0", {"x": [-1, -2, 7]}, {"a": 0}),
        ("Y_i ~ Laplace(a t_i, 1)", {"y": [1, 2, 15], "t": [1, 1, 3]}, {"a": 5}),
        ("X ~ Binomial(n, 0.3); unknown n", {"x": 7}, {"n": 23}),
        ("X_i ~ Poisson(k); k = 1, 2, ...", {"x": [2, 3]}, {"k": 3}),
        (f"{RECAPTURE}; N = 14, 15, ...", {"x": [2]}, {"N": 22}),
        ("X_i ~ Truncated(Exponential(a), x > 2)", {"x": [3, 5]}, {"a": 1 / 2}),
        ("X_i ~ Truncated(Binomial(2, a), x >= 1)", {"x": [1, 1, 2]}, {"a": 1 / 2}),
        ("X_i ~ Categorical(p)", {"x": [1, 3, 3, 3]}, {"p": [1 / 4, 0, 3 / 4]}),
        ("Y ~ Multinomial(n, p)", {"y": [1, 4]}, {"p": [1 / 5, 4 / 5]}),
        ("X_i ~ w N(0, 1) + (1 - w) N(3, 1)", {"x": [0, -1]}, {"w": 1}),
    ],
)
def test_estimates(model, data, expected):
    assert values(model, data) == {key: pytest.approx(value) for key, value in expected.items()}


def test_a_constant_with_a_removable_gap_does_not_narrow_the_space():
    for sign in (1, -1):
        root = optimize.brentq(lambda a: 1 / (1 - exp(-a)) - 1 / a - 0.7, 0.1, 9)
        found = values(
            "f(x) propto exp(a x), 0 < x < 1", {"x": [0.5 + 0.1 * sign, 0.5 + 0.3 * sign]}
        )
        assert found["a"] == pytest.approx(sign * root)


def test_the_highest_of_several_peaks():
    result = symstat.mle("X_i ~ Cauchy(a, 1)", {"x": [-40, -20, 0, 29.9, 30.1]})
    assert result.to_dict()["results"]["a"]["value"] == pytest.approx(30, abs=0.1)
    assert (result.status, "not a proof" in " ".join(repr(result).split())) == ("implicit", True)


@pytest.mark.parametrize(
    ("model", "data", "why"),
    [
        ("X_i ~ Cauchy(a + b, 1)", None, "not identified"),
        ("X_i ~ Poisson(a b t_i)", None, "not identified"),
        ("X_i ~ 0.9 N(0, 1) + 0.1 N(m, v)", None, "unbounded"),
        ("f(x) = k (x - m)^(k - 1) exp(-(x - m)^k), x > m; k > 0", None, "unbounded"),
        ("Y_i ~ Ber(1/(1 + exp(-b x_i)))", {"y": [0, 0, 1, 1], "x": [-2, -0.5, 0.3, 1]}, "rising"),
        ("Y_i ~ Ber(1/(1 + exp(-a - b x_i)))", {"y": [0, 0, 1, 1], "x": [1, 2, 2, 3]}, "rising"),
        ("X_i ~ NegativeBinomial(r, p)", {"x": [2, 3, 2, 3]}, "rising"),
        ("X_i ~ Gamma(a, b)", {"x": [2, 2]}, "rising"),
    ],
)
def test_no_answer(model, data, why):
    result = symstat.mle(model, data)
    assert (result.status, result.results, why in " ".join(repr(result).split())) == (
        "none",
        {},
        True,
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("f(x) = a x^a, 0 < x < 1; a > 0", "total must be 1"),
        ("p(x) = (1 - a) a^x, x = 1, 2, ...", "total must be 1"),
        ("F(x) = 1 - e^(-a x), x > 1; a > 0", "total must be 1"),
        ("f(x) propto a/x, x > 1", "no finite total"),
        ("f(x) = a, 0 < x < 1; f(x) = 1 - a, 2 < x < 3", "must begin where"),
        ("X_i ~ 0.5 Poisson(a) + 0.6 Poisson(b)", "total must be 1"),
    ],
)
def test_what_is_no_density(model, words):
    with pytest.raises(symstat.ModelError, match=words):
        symstat.mle(model)


def test_wald_intervals_and_the_delta_method():
    found = values("Y ~ Binomial(n, p)", {"y": 6}, {"n": 10}, level=0.95, target="log(p/(1 - p))")
    error = sqrt(1 / 6 + 1 / 4)
    assert found["se[p]"] == pytest.approx(sqrt(0.024))
    assert (found["lower[target]"], found["upper[target]"]) == pytest.approx(
        (log(1.5) - Z95 * error, log(1.5) + Z95 * error)
    )


def test_correlated_estimates():
    model, data = (
        "(N_1, N_2, N_3) ~ Multinomial(n, [p, q, 1 - p - q])",
        {"n_1": 5, "n_2": 3, "n_3": 2},
    )
    found = values(model, data, level=0.9, target="p - q")
    assert found["se[target]"] == pytest.approx(sqrt((0.5 + 0.3 - 0.2**2) / 10))


def test_standard_errors_with_no_closed_form():
    found = values("X_i ~ Gamma(a, b)", {"x": [1, 2, 4]}, level=0.95)
    a = found["a"]
    assert log(a) - special.digamma(a) == pytest.approx(log(7 / 6))
    assert found["se[a]"] == pytest.approx(sqrt(a / 3 / (a * special.polygamma(1, a) - 1)))


@pytest.mark.parametrize(
    ("model", "x"),
    [("X_i ~ Uniform(0, a)", [1, 2]), ("X_i ~ Bernoulli(a)", [0, 0]), ("X_i ~ Laplace(a, 1)", [1])],
)
def test_no_standard_error_where_the_theory_fails(model, x):
    assert list(values(model, {"x": x}, level=0.95)) == ["a"]


@pytest.mark.parametrize(
    ("model", "summaries", "expected"),
    [
        ("X_i ~ N(m, v)", {"n": 2, "sum(x)": 4, "sum(x^2)": 10}, {"m": 2, "v": 1}),
        ("X_i ~ N(m, v)", {"n": 2, "xbar": 2, "sum((x - mean(x))^2)": 2}, {"m": 2, "v": 1}),
        ("X_i ~ Beta(a, 1)", {"n": 2, "prod(x)": 0.125}, {"a": 2 / log(8)}),
        ("X_i ~ Uniform(0, a)", {"max(x)": 7}, {"a": 7}),
        ("Y_i ~ N(b x_i, 1)", {"sum(x y)": 6, "sum(x^2)": 4}, {"b": 1.5}),
    ],
)
def test_summaries(model, summaries, expected):
    assert values(model, values=summaries) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "summaries", "words"),
    [
        ("X_i ~ N(m, v)", {"n": 2, "sum(x)": 4, "sum(x^2)": 1}, "No sample"),
        ("X_i ~ Poisson(a)", {"n": 2, "sum(x)": 4, "mean(x)": 3}, "contradict"),
        ("X_i ~ Gamma(a, b)", {"n": 2, "sum(x)": 4}, "needs sum.*log"),
        ("X_i ~ Poisson(a)", {"sum(x)": 4}, "sample size"),
    ],
)
def test_summaries_that_will_not_do(model, summaries, words):
    with pytest.raises(symstat.DataError, match=words):
        symstat.mle(model, values=summaries)


def test_a_range_leaves_out_where_the_total_diverges():
    result = symstat.mle("f(x) = a^2/(1 + a) (1 + x) e^(-a x), x > 0")
    assert (result.status, result.symbols["a"].is_positive) == ("closed_form", True)
