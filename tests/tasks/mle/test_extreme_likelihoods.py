"""Maxima far from zero, across singular points, and of unbounded or very steep likelihoods."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

import symstat

SAMPLE = [998.2, 1001.3, 999.7, 1000.4, 1002.1]
SKEWED = [1.3, 2, 2.5, 3.1, 9, 4, 2.2, 1.7]
LOG_NORMAL = "f(x) = exp(-(log(x - g) - m)^2/(2 v))/((x - g) sqrt(2 pi v)), x > g"


def get_values(result):
    return {name: entry["value"] for name, entry in result.to_dict()["results"].items()}


def get_text(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("scale", "data"),
    [
        (1, SAMPLE),
        (1, [1000, 1001]),
        (5, [5010, 4995, 5003, 4990]),
        (0.001, [1, 1.001]),
        (2, [-30001, -30004, -29990]),
        (0.25, [1e6, 1e6 + 1, 1e6 + 0.2]),
    ],
)
def test_logistic_location_far_from_zero(scale, data):
    expected = optimize.brentq(
        lambda m: np.tanh((np.array(data) - m) / (2 * scale)).sum(), min(data), max(data)
    )
    actual = get_values(symstat.mle(f"X_i ~ Logistic(m, {scale})", {"x": data}))["m"]
    assert actual == pytest.approx(expected, rel=0, abs=1e-6 * scale)


@pytest.mark.parametrize(
    ("family", "reference"), [("Logistic", stats.logistic), ("Gumbel", stats.gumbel_r)]
)
@pytest.mark.parametrize("offset", [0, -9000, 1e5])
def test_location_and_scale_far_from_zero(family, reference, offset):
    location, scale = reference.fit(np.array(SAMPLE) - 1000)
    values = get_values(symstat.mle(f"X_i ~ {family}(m, s)", {"x": [x + offset for x in SAMPLE]}))
    assert (values["m"] - 1000 - offset, values["s"]) == pytest.approx((location, scale), abs=1e-5)


@pytest.mark.parametrize(
    ("model", "data", "maximisers"),
    [
        ("X_i ~ Poisson((t-1)^2)", [4], (-1, 3)),
        ("X_i ~ Bernoulli(4 t (1-t)); 0<t<1", [1, 0], (0.5 - 0.125**0.5, 0.5 + 0.125**0.5)),
        ("X_i ~ Exp((t-1)^2)", [1, 7], (0.5, 1.5)),
        ("X_i ~ Poisson((t-1)^4)", [14, 18], (-1, 3)),
        ("X_i ~ N(0, 1/(t-2)^2)", [1, -1], (1, 3)),
        ("X_i ~ Poisson(1/(t-1)^2)", [3, 5], (0.5, 1.5)),
        ("X_i ~ Geometric(1/(1 + (t+1)^2))", [4, 6], (-3, 1)),
    ],
)
def test_tie_across_singular_point(model, data, maximisers):
    for maximiser in maximisers:
        result = symstat.mle(model, {"x": data}, answer=f"{maximiser:.12f}")
        assert result.answer["verdict"] == "correct"
    assert "concave" not in get_text(result)
    assert "not unique" in get_text(result)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("3", "correct"), ("3.01", "unchecked"), ("4", "wrong"), ("-1.001", "wrong"), ("1", "wrong")],
)
def test_answer_near_tied_maximum(answer, expected):
    result = symstat.mle("X_i ~ Poisson((t-1)^2)", {"x": [4]}, answer=answer)
    assert result.answer["verdict"] == expected


@pytest.mark.parametrize(
    "model",
    [
        LOG_NORMAL,
        "f(x) = exp(-(log(x-g) - m)^2/(2 s^2))/((x-g) s sqrt(2 pi)), x > g; s > 0",
        "f(x) = exp(-log(g-x)^2/(2 v))/((g-x) sqrt(2 pi v)), x < g",
        "f(x) = sqrt(t/(2 pi)) exp(-t (log(x-g) - m)^2/2)/(x-g), x > g; t > 0",
        "f(x) = a (x-g)^(-1-a) exp(-(x-g)^(-a)), x > g; a > 0",
        "f(x) = k/s ((x-g)/s)^(k-1) exp(-((x-g)/s)^k), x > g; k > 0; s > 0",
        "f(x) = b^a (x-g)^(a-1) exp(-b (x-g))/Gamma(a), x > g; a > 0; b > 0",
    ],
)
def test_free_threshold_is_unbounded(model):
    result = symstat.mle(model, {"x": SKEWED})
    assert result.status == "none"
    assert "likelihood is unbounded" in get_text(result)


@pytest.mark.parametrize("restriction", ["known v", "0 < v < 4", "g < 1"])
def test_restricted_threshold_model_is_not_unbounded(restriction):
    assert symstat.mle(f"{LOG_NORMAL}; {restriction}").status == "implicit"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("X_i ~ StudentT(v, m, s)", True),
        ("Y_i ~ StudentT(v, a + b x_i, s)", True),
        ("X_i ~ StudentT(v, m, s); v > 2", False),
        ("X_i ~ StudentT(4, m, s)", False),
    ],
)
def test_scale_collapse_is_stated(model, expected):
    result = symstat.mle(model)
    assert result.status == "implicit"
    assert ("likelihood is unbounded" in get_text(result)) == expected


@pytest.mark.parametrize(
    ("probability", "expected"),
    [
        ("expit(100 t)", math.log(2) / 100),
        ("expit(500 t)", math.log(2) / 500),
        ("expit(3 - 20000 t)", (3 - math.log(2)) / 20000),
        ("1 - exp(-1000 t)", math.log(3) / 1000),
        ("exp(-365 t)", math.log(1.5) / 365),
        ("t^200", (2 / 3) ** (1 / 200)),
        ("Phi(100 t)", stats.norm.ppf(2 / 3) / 100),
        ("Phi(40 t - 2)", (stats.norm.ppf(2 / 3) + 2) / 40),
        ("1 - exp(-exp(50 t))", math.log(math.log(3)) / 50),
    ],
)
def test_steep_link(probability, expected):
    bounds = "; 0 < t < 1" if "^" in probability else ""
    result = symstat.mle(f"X_i ~ Bernoulli({probability}){bounds}", {"x": [1, 0, 1]})
    assert get_values(result)["t"] == pytest.approx(expected)


@pytest.mark.parametrize("link", ["expit", "Phi"])
def test_large_separated_regression_has_no_estimate(link):
    x = np.random.default_rng(0).normal(size=10_000)
    data = {"x": x.tolist(), "y": (x > 0.3).astype(int).tolist()}
    assert symstat.mle(f"Y_i ~ Bernoulli({link}(a + b x_i))", data).status == "none"


def test_rising_likelihood_is_refined_beyond_usual_row_limit(monkeypatch):
    monkeypatch.setattr("symstat.numeric.search.MAX_REFINED_ROWS", 20)
    underdispersed = np.linspace(1, 2, 60).tolist()  # the supremum is the exponential limit
    assert symstat.mle("X_i ~ Lomax(a, s)", {"x": underdispersed}).status == "none"
