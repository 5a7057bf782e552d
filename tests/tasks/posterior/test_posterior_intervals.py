"""Quantiles of extreme posteriors, and means and intervals of targets, against SciPy."""

import math

import pytest
from scipy import integrate, optimize, special, stats

import symstat

TRIAL = "X ~ Binomial(224, t); Y ~ Binomial(227, c); t ~ Beta(1, 1); c ~ Beta(1, 1)"
TREATED, CONTROL = stats.beta(46, 180), stats.beta(29, 200)
TAILS = [0.025, 0.975]


def get_values(derivation):
    return {key: entry.get("value") for key, entry in derivation.to_dict()["results"].items()}


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("X_i ~ Poisson(t); t ~ Gamma(0.01, 0.01)", [0, 0, 0], stats.gamma(0.01, scale=1 / 3.01)),
        ("X_i ~ Poisson(t); t ~ Gamma(0.001, 0.001)", [0], stats.gamma(0.001, scale=1 / 1.001)),
        ("X_i ~ Bernoulli(t); t ~ Beta(1, 0.1)", [1], stats.beta(2, 0.1)),
        ("X_i ~ Bernoulli(t); t ~ Beta(1, 0.35)", [1], stats.beta(2, 0.35)),
        ("X_i ~ Bernoulli(t); t ~ Beta(0.001, 0.001)", [0, 0], stats.beta(0.001, 2.001)),
        ("X_i ~ N(0, t); t ~ IG(0.001, 0.001)", [1], stats.invgamma(0.501, scale=0.501)),
    ],
)
def test_extreme_posterior_agrees_with_scipy(model, data, expected, tmp_path):
    derivation = symstat.posterior(model, data={"x": data}, level=0.95, event="t > 0.9")
    values = get_values(derivation)
    for key, probability in (("lower", 0.025), ("median", 0.5), ("upper", 0.975)):
        assert values[key] == pytest.approx(expected.ppf(probability), rel=1e-6, abs=1e-306)
    assert values["probability"] == pytest.approx(expected.sf(0.9), rel=1e-6)
    for extension in ("tex", "html", "md", "txt", "docx"):
        derivation.save(path := tmp_path / f"handout.{extension}")
        assert path.stat().st_size > 500


def test_huge_power_is_refused_and_works_as_a_symbol():
    with pytest.raises(symstat.SymstatError, match="too many digits"):
        symstat.posterior("X_i ~ Poisson(t); t ~ Gamma(10^12, 10^12)")
    model, values = "X_i ~ Poisson(t); t ~ Gamma(a, a)", {"a": 10**12}
    upper = get_values(symstat.posterior(model, data={"x": [0]}, values=values, level=0.95))[
        "upper"
    ]
    assert upper == pytest.approx(stats.gamma(1e12, scale=1 / (1e12 + 1)).ppf(0.975), rel=1e-11)


def test_quantile_that_overflows_has_no_value():
    model, shape = "X_i ~ Gamma(a, scale=t); t ~ IG(a, 1); known a", {"a": 0.001}
    values = get_values(symstat.posterior(model, data={"x": [1]}, values=shape, level=0.95))
    assert values["lower"] == pytest.approx(stats.invgamma(0.002, scale=2).ppf(0.025), rel=1e-6)
    assert values["upper"] is None


def test_quantile_in_the_extrapolated_tail_of_a_mixture():
    model = "X_i ~ Poisson(t); t ~ 0.5 Gamma(0.01, 1) + 0.5 Gamma(2, 1)"
    weight = 2**-0.01 / (2**-0.01 + 2**-2)
    expected = stats.gamma(0.01, scale=1 / 2).ppf(0.025 / weight)
    lower = get_values(symstat.posterior(model, data={"x": [0]}, level=0.95))["lower"]
    assert lower == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("exp(m)", stats.lognorm(0.5**0.5, scale=math.exp(0.5)).ppf(TAILS)),
        ("-2 m", stats.norm(-1, 2**0.5).ppf(TAILS)),
        ("m^2", stats.ncx2(1, 0.5, scale=0.5).ppf(TAILS)),
        ("abs(m - 1/2)", stats.halfnorm(scale=0.5**0.5).ppf(TAILS)),
        ("1/(m - 1/2)", [1 / stats.norm(scale=0.5**0.5).ppf(p) for p in (0.475, 0.525)]),
    ],
)
def test_interval_for_a_function_of_one_parameter(target, expected):
    model = "X_i ~ N(m, 1); m ~ N(0, 1)"
    values = get_values(symstat.posterior(model, data={"x": [1]}, target=target, level=0.95))
    assert [values["lower[target]"], values["upper[target]"]] == pytest.approx(expected, rel=1e-6)


def test_interval_for_a_function_of_an_integer():
    """Given x = 1, N - 1 is Poisson(2). P((N - 3)^2 <= q) is 0.27, 0.72, 0.947, 0.983, ..."""
    model = "X ~ Binomial(N, 1/2); N ~ Poisson(4)"
    values = get_values(symstat.posterior(model, data={"x": 1}, target="(N - 3)^2", level=0.95))
    assert (values["lower[target]"], values["upper[target]"]) == (0, 9)


def invert_odds_ratio(ratio, c):
    return ratio * c / (1 - c + ratio * c)


LOG_ODDS_RATIO = special.digamma([46, 200]).sum() - special.digamma([180, 29]).sum()


@pytest.mark.parametrize(
    ("target", "expected_mean", "solve_for_t"),
    [
        ("t/c", 46 / 226 * 228 / 28, lambda q, c: q * c),
        ("t - c", 46 / 226 - 29 / 229, lambda q, c: q + c),
        ("(t - c)/c", 46 / 226 * 228 / 28 - 1, lambda q, c: (q + 1) * c),
        ("t (1 - c)/(c (1 - t))", 46 / 179 * 200 / 28, invert_odds_ratio),
        (
            "log(t (1 - c)/(c (1 - t)))",
            LOG_ODDS_RATIO,
            lambda q, c: invert_odds_ratio(math.exp(q), c),
        ),
    ],
)
def test_function_of_two_independent_parameters(target, expected_mean, solve_for_t):
    data = {"x": 45, "y": 28}
    values = get_values(symstat.posterior(TRIAL, data=data, target=target, level=0.95))
    assert values["target"] == pytest.approx(expected_mean, rel=1e-8)
    for key, probability in zip(("lower[target]", "upper[target]"), TAILS, strict=True):

        def integrand(c, quantile=values[key]):
            return TREATED.cdf(solve_for_t(quantile, c)) * CONTROL.pdf(c)

        assert integrate.quad(integrand, 0.01, 0.4)[0] == pytest.approx(probability, abs=1e-7)


def test_ratio_of_normals_has_an_interval_but_no_mean():
    model = "X ~ N(a, 1); Y ~ N(b, 1); a ~ N(0, 1); b ~ N(0, 1)"
    values = get_values(symstat.posterior(model, data={"x": 0, "y": 0}, target="a/b", level=0.95))
    assert "target" not in values
    interval = [values["lower[target]"], values["upper[target]"]]
    assert interval == pytest.approx(stats.cauchy.ppf(TAILS), rel=1e-6)


def test_independent_parameters_in_no_family():
    """The posteriors are identical, so the upper limit of a/b is the reciprocal of the lower."""
    model = "X ~ Poisson(a); Y ~ Poisson(b); a ~ LogNormal(0, 1); b ~ LogNormal(0, 1)"
    values = get_values(symstat.posterior(model, data={"x": 3, "y": 3}, target="a/b", level=0.9))

    def integrate_kernel(upper):
        return integrate.quad(
            lambda a: stats.poisson.pmf(3, a) * stats.lognorm.pdf(a, 1), 0, upper
        )[0]

    total = integrate_kernel(60)
    median = optimize.brentq(lambda q: integrate_kernel(q) - total / 2, 1, 5)
    assert values["median[a]"] == pytest.approx(median, rel=1e-6)
    assert values["lower[target]"] * values["upper[target]"] == pytest.approx(1, rel=1e-6)


def test_handout_says_why_dependent_parameters_get_no_interval():
    model, data = "X_i ~ N(m, v); pi(m, v) propto 1/v", {"x": [1, 2, 4, 7, 3]}
    record = symstat.posterior(model, data=data, target="m/sqrt(v)", level=0.9).to_dict()
    assert "lower[target]" not in record["results"]
    assert record["steps"][-1]["text"].startswith("No interval is given")
