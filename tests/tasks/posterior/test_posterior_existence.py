"""Whether posteriors and their means exist. The exponents at each end were worked by hand."""

import math

import mpmath
import pytest
from scipy import special

import symstat

NORMAL = "X_i ~ N(m, 1); m ~ N(0, 1)"  # given x = 1, the posterior is N(1/2, 1/2)
BINOMIALS = "X ~ Binomial(9, t); Y ~ Binomial(7, c); t ~ Beta(1, 1); c ~ Beta(1, 1)"


def get_values(derivation):
    return {key: entry.get("value") for key, entry in derivation.to_dict()["results"].items()}


def get_text(derivation):
    return " ".join(step["text"] for step in derivation.to_dict()["steps"])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("X_i ~ Poisson(1 + r); pi(r) propto 1/r, r > 0", {"x": [10, 12]}),
        ("X_i ~ Poisson(1 + r); pi(r) propto 1/r, r > 0", {"x": [400, 500]}),
        ("X_i ~ Poisson(1 + r); pi(r) propto 1/r, r > 0", None),
        ("X_i ~ Poisson(1 + r); pi(r) propto -1/(r log(r)), 0 < r < 1/2", {"x": [1]}),
        ("X_i ~ N(m, 1); pi(m) propto 1/abs(m)", {"x": [50, 51]}),
        ("X_i ~ N(m, 1); pi(m) propto 1/(m - 3)^2", {"x": [-60]}),
        ("X_i ~ N(0, 1 + v); pi(v) propto 1, v > 0", {"x": [1, 2]}),
        ("X_i ~ Cauchy(m, 1); pi(m) propto 1 + m^2", {"x": [1]}),
        ("X_i ~ Bernoulli(1/(1 + exp(-b))); pi(b) propto 1", {"x": [1, 1, 1]}),
        ("X_i ~ Bernoulli((1 + p)/3); pi(p) propto 1/(1 - p), 0 < p < 1", {"x": [0] * 90}),
        ("X_i ~ DU(1, N); pi(N) propto 1", {"x": [60]}),
        ("X_i ~ DU(1, N); pi(N) propto 1/log(N), N = 2, 3, ...", {"x": [60]}),
        ("X_i ~ Gamma(a, b); pi(a, b) propto 1/b^2", {"x": [1, 2, 4, 7, 3]}),
        ("X_i ~ Cauchy(m, s); m ~ N(0, 100); s ~ Exp(1)", {"x": [1, 1, 1, 1, 1, 3]}),
        ("X_i ~ N(m, 1 + v); pi(m, v) propto 1/v, v > 0", {"x": [10, -30, 50, 7]}),
        ("X_i ~ Poisson(a + b); pi(a, b) propto 1/a, a > 0, b > 0", {"x": [30, 40]}),
        ("X_i ~ N(m, sd=s); pi(m, s) propto 1, s > 0", {"x": [1, 2]}),
    ],
)
def test_improper_posterior_has_no_results(model, data):
    derivation = symstat.posterior(model, data=data)
    assert (derivation.status, derivation.results) == ("none", {})
    assert "diverges" in get_text(derivation)


@pytest.mark.parametrize("task", [symstat.predictive, symstat.gibbs])
def test_other_tasks_stop_at_an_improper_posterior(task):
    model = "X_i ~ Poisson(1 + r); pi(r) propto 1/r, r > 0"
    assert task(model, data={"x": [10, 12]}).status == "none"


def test_full_conditional_is_improper_at_the_current_values():
    model, values = "X_i ~ N(m, v); pi(m, v) propto 1/v", {"m": 1, "v": 2}
    assert symstat.gibbs(model, data={"x": [1, 1]}, values=values).status == "none"
    assert symstat.gibbs(model, data={"x": [1, 2]}, values=values).status == "closed_form"


def test_conditions_are_stated_without_data():
    derivation = symstat.posterior("X_i ~ DU(1, N); pi(N) propto 1")
    assert derivation.to_dict()["conditions"] == ["n > 1"]
    assert "provided that $n > 2$" in get_text(derivation)


def test_logarithmic_borderline_that_converges():
    """With r = exp(-1/u), the prior dr/(r log^2 r) is du."""
    model = "X_i ~ Poisson(1 + r); pi(r) propto 1/(r log(r)^2), 0 < r < 1/2"

    def integrate_power(power):
        def integrand(u):
            r = mpmath.exp(-1 / u)
            return r**power * (1 + r) ** 3 * mpmath.exp(-2 * r)

        return mpmath.quad(integrand, [0, 0.3, 1 / mpmath.log(2)])

    mean = get_values(symstat.posterior(model, data={"x": [1, 2]}))["mean"]
    assert mean == pytest.approx(float(integrate_power(1) / integrate_power(0)), rel=1e-6)


@pytest.mark.parametrize(
    ("model", "data", "target"),
    [
        *[
            (NORMAL, {"x": [1]}, target)
            for target in ("1/m", "1/(m - 36)", "tan(m)", "exp(m^2)", "1/(m^2 - 2)", "log(m)")
        ],
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"x": [1, 2, 4, 7, 3, 5]}, "exp(m)"),
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"x": [1, 2, 4, 7, 3, 5]}, "v/m"),
        ("X_i ~ N(m, v); m ~ N(0, 10); v ~ IG(2, 2)", {"x": [9, 8, 9, 10]}, "1/m"),
        ("X_i ~ Exp(mean=t); t ~ IG(30, 1)", {"x": [1]}, "exp(t/1000)"),
        ("X_i ~ Bernoulli(p); p ~ Beta(1, 1)", {"x": [1, 1]}, "p/(1 - p)"),
        ("X_i ~ Bernoulli(p); p ~ Beta(1, 1)", {"x": [1, 0]}, "1/(2 p - 1)^2"),
        ("X_i ~ Bernoulli(p); p ~ Discrete({1/4: 1/2, 1/2: 1/2})", {"x": [1]}, "1/(2 p - 1)"),
        ("X ~ Binomial(N, 1/2); N ~ Poisson(4)", {"x": 0}, "1/N"),
        ("X ~ Binomial(N, 1/2); N ~ Poisson(4)", {"x": 1}, "1/(N - 500)"),
        (BINOMIALS, {"x": 4, "y": 0}, "t/c"),
        (BINOMIALS, {"x": 9, "y": 1}, "1/(t - c)"),
        ("X ~ N(a, 1); Y ~ N(b, 1); a ~ N(0, 9); b ~ N(0, 9)", {"x": 1, "y": 60}, "a/b"),
    ],
)
def test_mean_of_target_does_not_exist(model, data, target):
    derivation = symstat.posterior(model, data=data, target=target)
    assert "target" not in derivation.results
    assert "does not exist" in get_text(derivation)


def compute_normal_mean(function, pole=0):
    def integrand(u):  # m = pole + u^11 removes a singularity at the pole
        return function(u**11) * mpmath.npdf(pole + u**11, 0.5, math.sqrt(0.5)) * 11 * u**10

    return float(mpmath.quad(integrand, [-1.3, -1, -0.8, 0, 0.8, 1, 1.3]))


@pytest.mark.parametrize(
    ("model", "data", "target", "expected"),
    [
        (NORMAL, [1], "log(abs(m))", compute_normal_mean(lambda d: mpmath.log(abs(d)))),
        (NORMAL, [1], "abs(m - 1)^(-0.9)", compute_normal_mean(lambda d: abs(d) ** -0.9, 1)),
        (NORMAL, [1], "sin(m)/m", compute_normal_mean(mpmath.sinc)),
        (NORMAL, [1], "exp(m^2/2)", math.sqrt(2) * math.exp(1 / 4)),
        ("X_i ~ Poisson(r); r ~ Exp(1)", [0], "(1 - exp(-r))/r", 2 * math.log(3 / 2)),
        (
            "X_i ~ Poisson(r); r ~ Gamma(0.01, 0.01)",
            [0, 0, 0],
            "log(r)",
            special.digamma(0.01) - math.log(3.01),
        ),
        (
            "X_i ~ Bernoulli(p); p ~ Beta(1, 0.1)",
            [1],
            "log(p/(1 - p))",
            special.digamma(2) - special.digamma(0.1),
        ),
        ("X_i ~ Bernoulli(p); p ~ Discrete({0: 1/2, 1/2: 1/2})", [1], "1/p", 2),
    ],
)
def test_integrable_singularity_keeps_its_mean(model, data, target, expected):
    values = get_values(symstat.posterior(model, data={"x": data}, target=target))
    assert values["target"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "options", "expected_keys"),
    [
        ("X_i ~ N(0, v); v ~ IG(0.3, 1)", {"prior": True}, set()),
        ("X_i ~ N(0, v); v ~ IG(0.7, 1)", {"prior": True}, {"mean"}),
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"data": {"x": [1, 2]}}, set()),
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"data": {"x": [1, 2, 4]}}, {"mean"}),
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"data": {"x": [1, 2, 4, 8]}}, {"mean", "variance"}),
        ("X_i ~ Exp(r); r ~ HalfNormal(1)", {"prior": True}, set()),
        ("X_i ~ Exp(r); r ~ HalfNormal(1)", {"data": {"x": [2]}}, {"mean"}),
    ],
)
def test_predictive_moments_exist_only_below_the_tail_index(model, options, expected_keys):
    results = symstat.predictive(model, **options).results
    assert results.keys() & {"mean", "variance"} == expected_keys


@pytest.mark.parametrize("data", [[60], [60, 20], [60, 20, 35], [6_000_000, 20, 35], [3, 1, 2, 2]])
def test_slowly_converging_series(data):
    """The kernel is N^-(n + 1), so each moment is a ratio of Hurwitz zeta functions."""
    values = get_values(symstat.posterior("X_i ~ DU(1, N); pi(N) propto 1/N", data={"x": data}))
    moments = [special.zeta(len(data) + 1 - power, max(data)) for power in range(len(data))]
    expected = {"mode": max(data)}
    if len(data) > 1:
        expected["mean"] = moments[1] / moments[0]
    if len(data) > 2:
        expected["variance"] = moments[2] / moments[0] - expected["mean"] ** 2
    assert values == pytest.approx(expected, rel=1e-7)


def test_heavy_joint_tails_under_a_prior_on_the_standard_deviation():
    """The marginal of m is Student's t with 4 degrees of freedom and squared scale 1.06."""
    model = "X_i ~ N(m, sd=s); pi(m, s) propto 1/s, s > 0"
    values = get_values(symstat.posterior(model, data={"x": [1, 2, 4, 3, 7]}))
    assert (values["mean[m]"], values["variance[m]"]) == pytest.approx((3.4, 2.12), rel=1e-5)


@pytest.mark.parametrize(
    "prior",
    [
        "Logistic(m, 10^15)",
        "Logistic(10^15, s)",
        "N(m, 10^40)",
        "StudentT(5, m, 10^15)",
        "Laplace(10^18, s)",
        "LogNormal(m, 10^6)",
        "Gamma(10^15, b)",
        "Uniform(m - 10^15, m + 10^15)",
    ],
)
def test_extreme_prior_is_not_refuted(prior):
    assert "mean" in get_values(symstat.posterior(f"X_i ~ N(t, 1); t ~ {prior}"))


@pytest.mark.parametrize(
    ("target", "expected_pole"),
    [
        ("1/(m^3-m-1)", "1.325"),  # the plastic number, 1.324718
        ("1/(m^3-m+1)^2", "-1.325"),
        ("m/(m^5-m-1)", "1.167"),
        ("1/(m-exp(-m))", "0.5671"),  # the omega constant, 0.567143
    ],
)
def test_pole_at_a_numeric_root_has_no_mean(target, expected_pole):
    derivation = symstat.posterior(NORMAL, data={"x": [1]}, target=target)
    values, text = get_values(derivation), get_text(derivation)
    assert values["mean"] == pytest.approx(0.5)
    assert "target" not in values
    assert "does not exist" in text
    assert expected_pole in text


@pytest.mark.parametrize("data", [None, {"x": [1]}])
def test_prior_with_a_pole_at_a_numeric_root_gives_an_improper_posterior(data):
    derivation = symstat.posterior("X_i ~ N(m, 1); pi(m) propto 1/abs(m^5-m-1)", data=data)
    assert (derivation.status, derivation.results) == ("none", {})
    assert "1.167" in get_text(derivation)
