"""Whether a maximum exists and is unique: ends, poles, removable singularities, ties and ridges."""

import math

import pytest

import symstat

POLE = "f(x) = (1-a) (x-theta)^(-a), theta <= x <= theta+1; known a; 0 < a < 1"
BINOMIAL = "X_i ~ Binomial(N, p); unknown N"
TILT = "f(x) propto exp(t x), 0 < x < 1"


def derive(model, data):
    return symstat.mle(model, {"x": data} if isinstance(data, list | int) else data)


def get_text(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("model", "data", "reason"),
    [
        (BINOMIAL, [2, 7, 1, 9, 0], "finite limit"),
        ("X_i ~ NB(r, p); r = 1, 2, ...", [2, 3, 2, 3], "finite limit"),
        ("X_i ~ NB(r, p)", [0, 2], "finite limit"),  # the variance equals the mean
        ("X_i ~ StudentT(v, 0, 1)", [0.1, -0.5, 0.7, 0.3], "finite limit"),
        ("X_i ~ Lomax(a, s)", [1, 2, 3, 4], "to a limit"),
        ("X_i ~ BetaBinomial(10, a, b)", [5, 5, 4, 6, 5], "to a limit"),
        ("X_i ~ Truncated(N(m, s^2), x > 0)", [0.1, 0.2, 0.1, 5], "to a limit"),
        ("Y_i ~ Ber(Phi(a + b x_i))", {"y": [0, 0, 1, 1], "x": [1, 2, 2.1, 30]}, "to a limit"),
        ("X_i ~ Weibull(a, b)", [2, 2, 2], "without bound"),
        ("X_i ~ w N(0, v) + (1-w) N(0, 1)", [0, 1, 2, -1, 0.5], "without bound"),
        (POLE, None, "unbounded"),
        ("f(x) = (x-m)^(a-1) exp(m-x)/Gamma(a), x > m; a > 0; 0 < m < 5", [1, 2, 4], "unbounded"),
        ("f(x) = k/s ((x-m)/s)^(k-1) exp(-((x-m)/s)^k), x > m; k > 0; s > 0", None, "unbounded"),
        ("f(x) = 1/(pi sqrt(t^2 - x^2)), -t < x < t; t > 0", None, "unbounded"),
        ("f(x) = 1/(pi sqrt((x-a)(b-x))), a < x < b", None, "unbounded"),
        ("f(x) = exp(-sqrt(abs(x-m)))/(4 sqrt(abs(x-m)))", None, "unbounded"),
        ("f(x) = -log(x-m), m < x < m+1", None, "unbounded"),
        ("X_i ~ w N(m, u) + (1-w) N(m, v)", None, "unbounded"),
        ("X_i ~ w LogNormal(m, u) + (1-w) LogNormal(k, v)", None, "unbounded"),
        ("Y_i ~ w N(a + b x_i, u) + (1-w) N(c, v)", None, "unbounded"),
        ("X_i ~ w Poisson(a) + (1-w) Poisson(b)", [2, 2, 2, 3], "not identified"),
        ("X_i ~ w Exp(a) + (1-w) Exp(b)", [1, 1.2, 0.9, 1.1], "not identified"),
        ("X_i ~ Cauchy(m, s)", [0, 10], "not identified"),
        (
            "Y_i ~ Poisson(exp(b x_i + c z_i))",
            {"y": [0, 3, 1], "x": [1, 2, 3], "z": [2, 4, 6]},
            "not identified",
        ),
    ],
)
def test_no_estimate(model, data, reason):
    result = derive(model, data)
    assert (result.status, result.results) == ("none", {})
    assert reason in get_text(result)


@pytest.mark.parametrize(
    ("model", "data", "expected", "tolerance"),
    [
        # Far out, the estimate tends to the moment estimate, mean^2 / |variance - mean|.
        ("X_i ~ NB(r, p)", [998_999, 1_000_999], {"r": 1e12}, 1e-5),
        (BINOMIAL, [999_001, 1_001_001], {"N": 1e12}, 1e-5),
        (BINOMIAL, [16, 18, 22, 25, 27], {"N": 99}, 0),  # by enumeration
        ("X_i ~ Binomial(N, 0.0000001); unknown N", [3, 4], {"N": 3.5e7}, 1e-7),
        ("X_i ~ Gamma(a, b)", [10**9 - 1, 10**9 + 1], {"a": 1e18}, 1e-9),
        (TILT, [0.2, 0.5, 0.8], {"t": 0}, 0),
        (TILT, [0.2, 0.5, 0.800001], {"t": 4e-6}, 1e-9),  # the mean is 1/2 + t/12 + O(t^3)
        ("f(x) propto t^x, 0 < x < 1; t > 0", [0.2, 0.5, 0.8], {"t": 1}, 0),
        (
            "Y_i ~ N(a + b (x_i^l - 1)/l, 1); x_i > 0",
            {"y": [0, 1, 2, 3], "x": [1, 2, 4, 8]},
            {"l": 0, "b": 1 / math.log(2)},
            1e-9,
        ),
        ("X_i ~ Cauchy(m, 1)", [-1, 1], {"m": 0}, 0),  # the second derivative is zero too
        ("f(x) = 2 (x - t), t <= x <= t + 1", [1, 1.5], {"t": 0.5}, 0),
        ("X_i ~ Poisson(exp(1000 p))", [1, 3], {"p": math.log(2) / 1000}, 1e-12),
        ("X_i ~ Geometric(1/(1 + exp(800 a)))", [2, 4], {"a": math.log(2) / 800}, 1e-12),
        ("X_i ~ N(m, 10^(-30))", [1, 3], {"m": 2}, 0),
        ("X_i ~ DiscreteUniform(t, t)", [4, 4], {"t": 4}, 0),
        ("X_i ~ InverseGamma(min(2, t_i), s)", {"x": [1, 2], "t": [1, 5]}, {"s": 2}, 0),
        ("X_i ~ Gamma(t_i^2 - 1, r)", {"x": [1, 3], "t": [2, -2]}, {"r": 1.5}, 0),
    ],
)
def test_estimate(model, data, expected, tolerance):
    results = derive(model, data).to_dict()["results"]
    values = {name: results[name]["value"] for name in expected}
    assert values == pytest.approx(expected, rel=tolerance, abs=1e-15)


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        ("X ~ Binomial(N, 1/2); unknown N", 3, "5 and 6 tie"),
        ("X_i ~ Binomial(N, 1/2); unknown N", [3], "5 and 6 tie"),
        ("X ~ Binomial(N, 0.2); unknown N", 4, "19 and 20 tie"),
        ("X_i ~ Cauchy(m, 1)", [0, 10], "tie: the estimate is not unique"),
        (TILT, [0.2, 0.5, 0.8], "singularity is removable"),
        ("X_i ~ U(t - 1/2, t + 1/2)", None, "A flat likelihood"),
        ("X_i ~ U(0, t)", None, "No stationary point"),
    ],
)
def test_handout_contains(model, data, words):
    assert words in get_text(derive(model, data))


def test_unique_integer_estimate_has_no_tie():
    assert "tie:" not in get_text(derive("X ~ Binomial(N, 0.3); unknown N", 4))


def test_data_outside_every_support_are_refused_before_a_pole_is_reported():
    with pytest.raises(symstat.DataError, match="inside the support"):
        symstat.mle(POLE, {"x": [1, 2.5]}, {"a": 0.5})


def test_standard_error_at_removable_singularity():
    results = symstat.mle(TILT, {"x": [0.2, 0.5, 0.8]}, level=0.95).to_dict()["results"]
    assert results["se[t]"]["value"] == pytest.approx(2)  # a uniform variable has variance 1/12


def test_limit_decides_for_sample_too_large_to_refine():
    data = [index / 4000 - 1 for index in range(8001)]
    assert derive("X_i ~ StudentT(v, 0, 1)", data).status == "none"
