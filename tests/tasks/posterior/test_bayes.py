"""Priors of every kind, against hand derivations and SciPy."""

from math import exp, log, pi, sqrt

import pytest
import sympy
from scipy import integrate, stats

import symstat

NIG = "X_i ~ N(m, v); m | v ~ N(0, v); v ~ InverseGamma(2, 1)"


def get_values(result):
    record = result.to_dict()
    assert "unverified" not in {step["check"] for step in record["steps"]}
    return {
        key: (entry["family"], *(p.get("value") for p in entry["parameters"]))
        if "family" in entry
        else entry.get("value")
        for key, entry in record["results"].items()
    }


def assert_results(result, expected):
    actual = get_values(result)
    for key, expected_value in expected.items():
        if isinstance(expected_value, tuple):
            assert actual[key][0] == expected_value[0]
            assert list(actual[key][1:]) == [pytest.approx(part) for part in expected_value[1:]]
        else:
            assert actual.get(key) == (
                None if expected_value is None else pytest.approx(expected_value)
            ), key


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        (
            "X_i ~ Bernoulli(p); p ~ Discrete({1/2: 0.9, 1: 0.1})",
            {"x": [1, 1, 1]},
            {"probabilities": [9 / 17, 8 / 17], "mode": 0.5, "log_evidence": log(17 / 80)},
        ),
        (
            "X_i ~ Uniform(0, t); t ~ Discrete({1: 1/2, 2: 1/4, 4: 1/4})",
            {"x": [1.5]},
            {"probabilities": [0, 2 / 3, 1 / 3], "mean": 8 / 3},
        ),
        ("X ~ Binomial(N, 1/2); N ~ Poisson(4)", {"x": 0}, {"mean": 2, "log_evidence": -2}),
        (
            "X ~ Bernoulli(p); pi(p) = 3/2, 0 < p < 1/2; pi(p) = 1/2, 1/2 <= p < 1",
            {"x": 1},
            {"mean": 5 / 9, "log_evidence": log(3 / 8)},
        ),
        (
            "X ~ N(0, s^2); pi(s) propto 1/s^2",
            {"x": 2},
            {"mean": sqrt(2 * pi), "mode": 2 / sqrt(3)},
        ),
        ("X ~ Bernoulli(p); pi(p) = 2p, 0 < p < 1", {"x": 1}, {"posterior": ("Beta", 3, 1)}),
        ("X ~ Bernoulli(p); pi(p) = p + 1/2, 0 < p < 1", {"x": 1}, {"mean": 5 / 7, "mode": 1}),
        ("X ~ Bernoulli(p); p ~ Uniform(0, 1/2)", {"x": 1}, {"mean": 1 / 3, "variance": 1 / 72}),
        ("X_i ~ Uniform(0, t); t ~ Uniform(0, 1)", {"x": [0.5]}, {"mean": 0.5 / log(2)}),
        (
            "X ~ N(m, 1); pi(m) propto 1, m > 0",
            {"x": 0},
            {"mean": sqrt(2 / pi), "log_evidence": None},
        ),
        ("X ~ Bernoulli(p); p ~ 0.5 Beta(1, 2) + 0.5 Beta(2, 1)", {"x": 1}, {"mean": 2 / 3}),
        ("X_i ~ Poisson(r); r ~ Jeffreys", {"x": [0, 2]}, {"posterior": ("Gamma", 2.5, 2)}),
        ("X ~ Bernoulli(p); p ~ Jeffreys", {"x": 0}, {"mean": 1 / 4, "log_evidence": -log(2)}),
        ("X ~ Cauchy(m, 1); pi(m) propto 1", {"x": 2}, {"mode": 2, "mean": None}),
        ("X_i ~ Cauchy(m, 1); pi(m) propto 1", {"x": [-20, 20]}, {"variance": 401, "mode": None}),
        (
            NIG,
            {"x": [3]},
            {
                "posterior[v]": ("InverseGamma", 2.5, 3.25),
                "posterior[m]": ("StudentT", 5, 1.5, sqrt(0.65)),
                "log_evidence": stats.t.logpdf(3, 4),
            },
        ),
        (
            "X_i ~ N(m, v); pi(m, v) propto 1/v",
            {"x": [1, 2, 6]},
            {"posterior[m]": ("StudentT", 2, 3, sqrt(7 / 3)), "variance[m]": None},
        ),
        (
            "X_i ~ Categorical(p); p ~ Dirichlet(a)",
            {"x": [2], "a": [1, 3]},
            {"mean": [1 / 5, 4 / 5], "log_evidence": log(3 / 4)},
        ),
        (
            "X_i ~ Categorical([p, q, r]); (p, q, r) ~ Dirichlet([1, 1, 2])",
            {"x": [3]},
            {"posterior[r]": ("Beta", 3, 2), "mean[p]": 1 / 5, "log_evidence": -log(2)},
        ),
    ],
)
def test_posteriors(model, data, expected):
    assert_results(symstat.posterior(model, data), expected)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("X ~ Exponential(mean=t); pi(t) propto 1", None),
        ("X_i ~ N(a - b, 1); pi(a, b) propto 1", None),
        ("X_i ~ Bernoulli(p); pi(p) propto 1/(p (1 - p))", {"x": [1, 1]}),
        ("X_i ~ N(m, v); pi(m, v) propto 1/v", {"x": [1]}),
        ("X_i ~ DiscreteUniform(1, N); pi(N) propto 1, N = 1, 2, ...", {"x": [60]}),
        ("Y_i ~ Bernoulli(1/(1 + exp(-b x_i))); pi(b) propto 1", {"y": [0, 1], "x": [-1, 2]}),
    ],
)
def test_an_improper_posterior_gives_no_result(model, data):
    result = symstat.posterior(model, data)
    assert (result.status, result.results, "improper" in repr(result)) == ("none", {}, True)


@pytest.mark.parametrize(
    ("a", "b", "k", "n"), [(2, 3, 4, 9), (0.5, 0.5, 3, 10**5), (0.1, 0.1, 0, 2), (0.5, 0.5, 2, 2)]
)
def test_intervals_events_targets_and_bayes_factors(a, b, k, n):
    queries = {"level": 0.9, "event": "p > 1/2", "target": "p^2", "null": "p = 1/1000"}
    result = symstat.posterior(
        f"Y ~ Binomial(n, p); p ~ Beta({a}, {b})", {"y": k}, {"n": n}, **queries
    )
    distribution = stats.beta(a + k, b + n - k)
    expected = dict(
        zip(("lower", "median", "upper"), distribution.ppf([0.05, 0.5, 0.95]), strict=True)
    )
    factor = distribution.pdf(0.001) / stats.beta.pdf(0.001, a, b)
    assert_results(
        result,
        expected
        | {
            "probability": distribution.sf(0.5),
            "target": distribution.moment(2),
            "bayes_factor": factor,
        },
    )


def test_nonexistent_mean_has_no_key():
    result = symstat.posterior("X_i ~ Exp(r); r ~ Gamma(1, 1)", {"x": [1]}, target="1/r^2")
    assert "target" not in result.results


def test_unspecified_prior_stays_symbolic():
    result = symstat.posterior("X_i ~ Bernoulli(p); p ~ pi")
    p, x, n = (result.symbols[name] for name in "pxn")
    formula = result.results["posterior"].subs(n, 3).replace(sympy.Function("pi"), lambda t: 2 * t)
    formula = formula.replace(sympy.Sum, lambda *args: sympy.Sum(*args).doit())
    formula = formula.subs({x[1]: 1, x[2]: 0, x[3]: 1}).doit()
    assert sympy.simplify(formula - 20 * p**3 * (1 - p)) == 0
    assert (result.status, "only through k" in repr(result)) == ("implicit", True)


@pytest.mark.parametrize(
    ("model", "data", "given", "expected"),
    [
        (
            "X_i ~ Bernoulli(p); p ~ U(0, 1)",
            {"x": [1, 1]},
            {},
            {"predictive": ("Bernoulli", 3 / 4)},
        ),
        (
            "Y_i ~ Poisson(r t_i); r ~ Gamma(2, 1)",
            {"y": [3], "t": [4]},
            {"t_new": 5, "x_new": 0},
            {"predictive": ("NegativeBinomial", 5, 1 / 2), "density": 1 / 32, "variance": 10},
        ),
        (
            "X_i ~ Exp(r); pi(r) propto 1/r",
            {"x": [1, 3]},
            {},
            {"predictive": ("Lomax", 2, 4), "variance": None},
        ),
        ("X_i ~ U(0, t); t ~ U(0, 1)", {"x": [0.5, 0.7]}, {"x_new": 0.8}, {"density": 21 / 32}),
        (NIG, {"x": [3]}, {}, {"predictive": ("StudentT", 5, 1.5, sqrt(1.95)), "variance": 3.25}),
        (NIG, None, {}, {"predictive": ("StudentT", 4, 0, 1), "mean": 0, "variance": 2}),
        (
            "X ~ Poisson(r); r ~ Discrete({1: 1/2, 2: 1/2})",
            None,
            {"x_new": 0},
            {"density": (exp(-1) + exp(-2)) / 2},
        ),
    ],
)
def test_predictives(model, data, given, expected):
    assert_results(
        symstat.predictive(model, data, given or {"x_new": 1}, prior=data is None), expected
    )


@pytest.mark.parametrize(
    ("model", "x", "given", "expected"),
    [
        ("X_i ~ Geometric(p)", [2, 3], {"a": 1, "b": 2}, ("Beta", 3, 5)),
        ("X_i ~ Normal(t, 1)", [2, 4], {"m": 0, "v": 1}, ("Normal", 2, 1 / 3)),
        ("X_i ~ Exponential(mean=t)", [2, 3], {"a": 1, "b": 2}, ("InverseGamma", 3, 7)),
        ("X_i ~ Uniform(0, t)", [2, 3], {"c": 1, "a": 2}, ("Pareto", 3, 4)),
        ("f(x) = t^2 x e^(-t x), x > 0", [2, 3], {"a": 1, "b": 2}, ("Gamma", 5, 7)),
    ],
)
def test_conjugate_families(model, x, given, expected):
    assert_results(
        symstat.conjugate(model, {"x": x}, given),
        {"posterior": expected, "prior": (expected[0], *given.values())},
    )


def test_conjugate_prior_in_no_named_family():
    result = symstat.conjugate("X ~ Gamma(t, 1)")
    t, x = result.symbols["t"], result.symbols["x"]
    ratio = result.results["posterior"] / result.results["prior"]
    constants = dict.fromkeys(ratio.free_symbols - {t, x}, 1)
    assert float(ratio.subs({t: 3, x: 2} | constants)) == pytest.approx(2**3 / 2)
    assert symstat.conjugate("X_i ~ Cauchy(t, 1)").status == "none"


def test_empirical_bayes_shrinks():
    result = symstat.empirical_bayes("X_i ~ N(t_i, 1); t_i ~ N(m, A)", {"x": [0, 4]})
    assert_results(result, {"m": 2, "A": 3})
    assert "(0.5, 3.5)" in repr(result)


def test_full_conditionals():
    model = "X_i ~ Poisson(r_i t_i); r_i ~ Gamma(a, b); a ~ Exp(1); b ~ Gamma(1, 2)"
    result = symstat.gibbs(model, {"x": [1, 4], "t": [2, 3]}, {"r": [1, 2], "a": 3, "b": 5})
    assert_results(result, {"r_i": ("Gamma", [4, 7], [7, 8]), "b": ("Gamma", 7, 5), "a": None})
    assert (result.status, "Metropolis" in repr(result)) == ("implicit", True)


def test_a_latent_indicator():
    model = "X_i ~ N(2 z_i, 1); z_i ~ Bernoulli(w); w ~ Beta(1, 1)"
    result = symstat.gibbs(model, {"x": [1, 2]}, {"z": [0, 1], "w": 0.5})
    assert_results(result, {"z_i": ("Bernoulli", [0.5, 1 / (1 + exp(-2))]), "w": ("Beta", 2, 2)})


@pytest.mark.parametrize(
    ("model", "options", "message_pattern"),
    [
        ("X_i ~ Poisson(a); a ~ Gamma(2, b); b ~ Gamma(a, 1)", {}, "circle"),
        ("X_i ~ Bernoulli(p); p ~ Discrete({1/2: 0.9, 2: 0.1})", {}, "does not allow"),
        ("X_i ~ Bernoulli(p); pi(p) = p, 0 < p < 1", {}, "total must be 1"),
        ("X_i ~ Poisson(r); r ~ Jeffreys", {"null": "r = 1"}, "proper prior"),
        ("X_i ~ Poisson(r); r ~ Exp(1)", {"null": "r = -1"}, "outside its range"),
    ],
)
def test_invalid_model_raises_model_error(model, options, message_pattern):
    with pytest.raises(symstat.ModelError, match=message_pattern):
        symstat.posterior(model, **options)


def test_a_bayes_factor_with_no_closed_form():
    result = symstat.posterior("X ~ Cauchy(m, 1); m ~ N(0, 1)", {"x": 1}, null="m = 0")
    evidence = stats.norm.expect(lambda m: stats.cauchy.pdf(1 - m))
    assert_results(result, {"bayes_factor": stats.cauchy.pdf(1) / evidence})


def test_an_event_that_compares_two_independent_parameters():
    model = "X ~ Poisson(a); Y ~ Poisson(b); a ~ Gamma(1, 1); b ~ Gamma(2, 1)"
    result = symstat.posterior(model, {"x": 7, "y": 1}, event="a/b > 2")
    assert_results(result, {"probability": stats.beta(8, 3).sf(2 / 3)})  # a/(a + b) is beta
    with pytest.raises(symstat.SymstatError, match="independent"):
        symstat.posterior(NIG, event="m > v")


def test_updated_parameters_and_predictive_means_are_simplified():
    weibull = symstat.posterior("X_i ~ Weibull(k, t^(1/k)); known k; t ~ InverseGamma(a, b)")
    assert str(weibull.results["posterior"].parameters[0]) == "a + n"
    geometric = symstat.predictive("X ~ Geometric(p); p ~ Beta(a, b)", prior=True)
    assert str(geometric.results["mean"]) == "(a + b - 1)/(a - 1)"


def test_normalizer_with_a_zero_denominator_for_one_observation():
    result = symstat.posterior("X_i ~ Uniform(0, t); t ~ Uniform(0, 1)", {"x": [0.5]})
    assert_results(result, {"mean": 0.5 / log(2)})
    assert "the limit is meant" in " ".join(repr(result).split())


def test_symbolic_nonsmooth_point_preserves_infinite_limits():
    model = "X ~ Normal(mu, 1); mu ~ Laplace(m, 2)"
    record = symstat.posterior(model, {"x": 3}, {"m": 1}).to_dict()
    assert "unverified" not in {step["check"] for step in record["steps"]}
    assert r"\infty" not in record["results"]["mean"]["latex"]

    def compute_moment(power):
        def compute_integrand(mu):
            return mu**power * stats.norm.pdf(3, mu) * stats.laplace.pdf(mu, 1, 2)

        return integrate.quad(compute_integrand, -20, 20, points=[1])[0]

    assert record["results"]["mean"]["value"] == pytest.approx(
        compute_moment(1) / compute_moment(0)
    )
