"""Data far from zero, tiny data and long columns, against fractions and sixty digits."""

import random
import statistics
from fractions import Fraction
from types import SimpleNamespace

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import symstat

MP = mpmath.MPContext()
MP.dps = 60


def values(result):
    record = result.to_dict()
    assert all(step["check"] != "unverified" for step in record["steps"])
    return {key: own.get("value") for key, own in record["results"].items()}


def drawn(centre, spread, n):
    draw = random.Random(n).gauss
    x = [centre + spread * draw(0, 1) for _ in range(n)]
    y = [2 * v + spread * draw(0, 1) for v in x]
    xs, ys = ([MP.mpf(repr(v)) for v in column] for column in (x, y))
    own = SimpleNamespace(n=n, x=xs, y=ys, c=MP.mpf(repr(centre)), v=MP.mpf(spread) ** 2)
    own.data, own.mean, own.sxx = {"x": x, "y": y}, sum(xs) / n, products(xs, xs)
    return own


def products(x, y):
    mean_x, mean_y = sum(x) / len(x), sum(y) / len(y)
    return sum((a - mean_x) * (b - mean_y) for a, b in zip(x, y, strict=True))


def through_the_origin(s):
    slope = MP.fdot(s.x, s.y) / MP.fdot(s.x, s.x)
    return sum((b - slope * a) ** 2 for a, b in zip(s.x, s.y, strict=True)) / s.n


def gamma_shape(s):
    gap, guess = MP.log(s.mean) - sum(map(MP.log, s.x)) / s.n, s.n * s.mean**2 / s.sxx
    return MP.findroot(lambda a: (MP.log(a) - MP.digamma(a)) / gap - 1, (guess, 1.01 * guess))


NORMAL = "X_i ~ Normal(mu, v)"
CASES = {
    "normal": ("mle", NORMAL, "v", lambda s: s.sxx / s.n),
    "moments": ("mom", "X_i ~ Gamma(a, b)", "b", lambda s: s.n * s.mean / s.sxx),
    "logs": (
        "mle",
        "X_i ~ LogNormal(mu, v)",
        "v",
        lambda s: products(*[list(map(MP.log, s.x))] * 2) / s.n,
    ),
    "reciprocals": (
        "mle",
        "X_i ~ InverseGaussian(mu, k)",
        "k",
        lambda s: s.n / sum(1 / x - 1 / s.mean for x in s.x),
    ),
    "line": (
        "mle",
        "Y_i ~ Normal(a + b x_i, v)",
        "v",
        lambda s: (products(s.y, s.y) - products(s.x, s.y) ** 2 / s.sxx) / s.n,
    ),
    "origin": ("mle", "Y_i ~ Normal(b x_i, v)", "v", through_the_origin),
    "newton": ("mle", "X_i ~ Gamma(a, b)", "a", gamma_shape),
}


@pytest.fixture(
    scope="module", params=[(1e9, 1, 8), (1e9, 1, 600), (1e-12, 1e-13, 8), (1e-12, 1e-13, 600)]
)
def sample(request):
    return drawn(*request.param)


@pytest.mark.parametrize("name", CASES)
def test_estimates_of_spread(sample, name):
    task, model, key, expected = CASES[name]
    data = sample.data if "Y_i" in model else {"x": sample.data["x"]}
    found = values(getattr(symstat, task)(model, data))[key]
    assert found == pytest.approx(float(expected(sample)), rel=1e-7, abs=0)


@pytest.mark.parametrize("prior", ["Normal(m, v)", "Cauchy(m, 10^5 sqrt(v))"])
def test_the_variance_of_a_mean(sample, prior):
    """The second prior is flat wherever the likelihood is not nil, and needs quadrature."""
    model, given = f"{NORMAL}; known v; mu ~ {prior}", {"m": float(sample.c), "v": float(sample.v)}
    result = symstat.posterior(model, {"x": sample.data["x"]}, given)
    expected = sample.v / (sample.n + prior.startswith("Normal"))
    assert values(result)["variance"] == pytest.approx(float(expected), rel=1e-6, abs=0)
    assert b"tikzpicture" in result.document("tex")


def test_an_interval_with_both_unknown():
    s = drawn(1e9, 1, 600)
    found = values(
        symstat.posterior(f"{NORMAL}; pi(mu, v) propto 1/v", {"x": s.data["x"]}, level=0.9)
    )
    half = stats.t(s.n - 1).ppf(0.95) * float(MP.sqrt(s.sxx / s.n / (s.n - 1)))
    assert found["upper[mu]"] - found["lower[mu]"] == pytest.approx(2 * half, rel=1e-5)
    assert found["mean[v]"] == pytest.approx(float(s.sxx / (s.n - 3)), rel=1e-7)


def test_a_long_column_keeps_its_decimals():
    x = [f"1000000000.{k % 7}" for k in range(20_000)]
    found = values(symstat.mle(NORMAL, {"x": x}))["v"]
    assert found == pytest.approx(float(statistics.pvariance(map(Fraction, x))), rel=1e-13)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (NORMAL, {"x": [1000000000.1] * 9000}),
        ("X_i ~ LogNormal(mu, v)", {"x": [0.3] * 9000}),
        ("X_i ~ Laplace(m, b)", {"x": [0.3] * 600}),
        ("Y_i ~ Normal(a + b x_i, v)", {"x": range(900), "y": [k / 10 for k in range(900)]}),
    ],
)
def test_rounding_is_not_taken_for_spread(model, data):
    assert symstat.mle(model, data).status == "none"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("X_i ~ Uniform(0, t)", max),
        ("X_i ~ Pareto(t, 2)", min),
        ("X_i ~ Laplace(t, 1)", statistics.median),
        ("X_i ~ Poisson(t)", statistics.mean),
        ("X_i ~ Weibull(1/2, t)", lambda x: statistics.mean(v**0.5 for v in x) ** 2),
    ],
)
def test_each_kind_of_aggregate(model, expected):
    draw = random.Random(1).randint
    x = [draw(1, 10**6) for _ in range(17_001)]
    assert values(symstat.mle(model, {"x": x}))["t"] == pytest.approx(expected(x), rel=1e-13)


def test_a_value_for_each_of_many_observations():
    x = [k % 5 for k in range(700)]
    model = "X_i ~ Poisson(t_i); t_i ~ Gamma(2, b); b ~ Exp(1)"
    law = symstat.gibbs(model, {"x": x}, {"b": 3}).to_dict()["results"]["t_i"]
    assert [p["value"] for p in law["parameters"]] == [[2 + v for v in x], [4] * 700]


@pytest.mark.parametrize(
    ("model", "last", "words"),
    [
        ("X_i ~ Poisson(r)", 1.5, "whole number"),
        ("X_i ~ Exp(r)", -1, "outside the support"),
        ("X_i ~ Binomial(2, p)", 3, "x_i <= 2"),
        ("X_i ~ Discrete({0: p, 2: 1 - p})", 1, "one of 0, 2"),
        ("X_i ~ Exp(r)", float("inf"), "not a number"),
        ("X_i ~ Exp(r)", None, "not a number"),
    ],
)
def test_a_bad_observation_far_down(model, last, words):
    with pytest.raises(symstat.DataError, match=f"Observation 701 of x.*{words}"):
        symstat.mle(model, {"x": [2] * 700 + [last]})


def test_quadrature_over_a_large_sample():
    draw = random.Random(2).gauss
    x = np.array([draw(10, 2) for _ in range(3000)])
    found = values(symstat.posterior("X_i ~ Cauchy(m, 2); m ~ Normal(0, 100)", {"x": x}))
    grid = np.linspace(9, 11, 401)
    logs = stats.cauchy.logpdf(x[:, None], grid, 2).sum(axis=0) + stats.norm.logpdf(grid, 0, 10)
    shares = special.softmax(logs)
    assert found["mean"] == pytest.approx(shares @ grid, rel=1e-9)
    assert found["variance"] == pytest.approx(shares @ (grid - shares @ grid) ** 2, rel=1e-6)


def test_a_scale_whose_exponentials_overflow():
    x = [0.25, -1.0, 2.5, 0.75, -0.5, 1.0]
    found = values(symstat.mle("X_i ~ Gumbel(a, b)", {"x": [1e9 + v for v in x]}))
    assert (found["a"] - 1e9, found["b"]) == pytest.approx(stats.gumbel_r.fit(x), abs=1e-6)
