"""Sufficient statistics by hand, and the information by SciPy's densities."""

import numpy as np
import pytest
from course import get_result_text, get_result_values, run_verified_task
from scipy import stats

DATA = [-0.3, 0.1, 0.2]


@pytest.mark.parametrize(
    ("model", "data", "statistic"),
    [
        ("X_i ~ Bernoulli(p)", {"x": [1, 0, 1]}, 2),
        ("X_i ~ Normal(mu, sigma^2)", {"x": [1, 2, 4]}, [7, 21]),
        ("X_i ~ Normal(theta, theta)", {"x": [1, 2, 4]}, 21),
        ("X_i ~ Gamma(a, b)", {"x": [1, 2, 4]}, [np.log(8), 7]),
        ("Y_i ~ Poisson(exp(a + b x_i))", {"x": [1, 2], "y": [3, 5]}, [8, 13]),
        ("T_i ~ RightCensored(Exponential(r), d_i)", {"t": [1, 2, 4], "d": [1, 0, 1]}, [2, 7]),
        ("(A, B, C) ~ Multinomial(9, [p^2, 2p(1 - p), (1 - p)^2])", {"a": 2, "b": 3, "c": 4}, 7),
        ("X_i ~ Uniform(theta, theta + 1)", {"x": DATA}, [-0.3, 0.2]),
        ("X_i ~ Uniform(-theta, theta)", {"x": DATA}, 0.3),
        ("X_i ~ Uniform(0, theta); theta >= 5", {"x": [1, 2, 4]}, 5),
        ("X_i ~ Pareto(c, a)", {"x": [2, 4]}, [np.log(8), 2]),
        ("X_i ~ Cauchy(theta, 1)", {"x": [2, -1, 0]}, [-1, 0, 2]),
        ("X_i ~ Cauchy(0, s)", {"x": [2, -1, 0]}, [0, 1, 2]),
        ("X_i ~ Laplace(m, 1)", {"x": [2, -1, 0]}, [-1, 0, 2]),
        ("X_i ~ Weibull(k, s)", {"x": [2, 1, 3]}, [1, 2, 3]),
    ],
)
def test_minimal_sufficient_statistics(model, data, statistic):
    result = run_verified_task("sufficient", model, data=data)
    assert get_result_values(result)["statistic"] == pytest.approx(statistic)
    assert "statistic is minimal" in get_result_text(result).rpartition("same value")[2]


def test_minimality_is_not_claimed_without_an_argument():
    assert "cannot decide" in get_result_text(
        run_verified_task("sufficient", "X_i ~ NegativeBinomial(r, p)")
    )


def test_the_exponential_family_form():
    result = run_verified_task("sufficient", "X_i ~ Bernoulli(p)")
    at = {result.symbols["p"]: 0.2, result.symbols["n"]: 3}
    actual = [float(result.results[k].subs(at)) for k in ("natural_parameter", "log_partition")]
    assert actual == pytest.approx([np.log(1 / 4), 3 * np.log(1 + 1 / 4)])
    assert "curved" in get_result_text(
        run_verified_task("sufficient", "X_i ~ Normal(theta, theta^2); theta > 0")
    )
    assert set(run_verified_task("sufficient", "X_i ~ Uniform(0, theta)").results) == {"statistic"}


def integrate_information(family, theta):
    """Return the mean product of the scores at `theta`, on a grid of quantiles or integers."""
    distribution = family(*theta)
    if hasattr(distribution, "pmf"):
        x = np.arange(200)
        weights = distribution.pmf(x)
    else:
        u = np.linspace(-3, 3, 2000)
        inner = np.pi * np.sinh(u)
        x = distribution.ppf(np.clip(stats.logistic.cdf(inner), 1e-14, 1 - 1e-14))
        weights = stats.logistic.pdf(inner) * np.pi * np.cosh(u) * (u[1] - u[0])

    def compute_log_density(at):
        shifted = family(*at)
        return shifted.logpmf(x) if hasattr(shifted, "pmf") else shifted.logpdf(x)

    steps = 1e-6 * np.eye(len(theta))
    scores = np.array(
        [
            (compute_log_density(theta + step) - compute_log_density(theta - step)) / 2e-6
            for step in steps
        ]
    )
    return (scores * weights) @ scores.T


@pytest.mark.parametrize(
    ("distribution", "given", "family"),
    [
        ("Poisson(r)", {"r": 2}, stats.poisson),
        ("NegativeBinomial(3, p)", {"p": 0.4}, lambda p: stats.nbinom(3, p)),
        ("Normal(m, v)", {"m": 1, "v": 2}, lambda m, v: stats.norm(m, v**0.5)),
        ("Gamma(a, b)", {"a": 3, "b": 2}, lambda a, b: stats.gamma(a, scale=1 / b)),
        ("Weibull(k, s)", {"k": 2, "s": 3}, lambda k, s: stats.weibull_min(k, scale=s)),
        ("Cauchy(m, s)", {"m": 1, "s": 2}, stats.cauchy),
        ("Laplace(m, s)", {"m": 1, "s": 2}, stats.laplace),
        ("Logistic(m, s)", {"m": 1, "s": 2}, stats.logistic),
    ],
)
def test_information(distribution, given, family):
    result = run_verified_task("fisher", f"X_i ~ {distribution}", values=given | {"n": 5})
    expected = 5 * integrate_information(family, np.array(list(given.values()), dtype=float))
    actual = {key: np.atleast_2d(value) for key, value in get_result_values(result).items()}
    assert result.status == "closed_form"
    assert actual["information"] == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert actual["crlb"] == pytest.approx(np.linalg.inv(expected), rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (
            "f(x) = (1 + a x)/2, -1 < x < 1; -1 < a < 1",
            {"values": {"a": 0.5, "n": 1}},
            4 * (np.log(3) - 1),
        ),
        ("f(x) = a, 0 < x < 1; f(x) = 1 - a, 1 <= x < 2", {"values": {"a": 0.2, "n": 2}}, 12.5),
        ("Y_i ~ Poisson(r t_i)", {"data": {"t": [1, 5]}, "values": {"r": 2}}, 3),
        ("X_i ~ Discrete({0: (1 - a)/3, 1: 1/3, 2: (1 + a)/3})", {"values": {"a": 0.5, "n": 9}}, 8),
        ("X ~ Poisson(r); Y ~ Poisson(2 r)", {"values": {"r": 2}}, 1.5),
    ],
)
def test_information_by_hand(model, options, expected):
    assert get_result_values(run_verified_task("fisher", model, **options))[
        "information"
    ] == pytest.approx(expected)


def test_the_bound_for_a_target_and_whether_it_is_attained():
    mean = run_verified_task(
        "fisher", "X_i ~ Exponential(r)", target="1/r", values={"r": 2, "n": 5}
    )
    assert get_result_values(mean)["crlb"] == pytest.approx(1 / 20)
    assert "it attains the bound" in get_result_text(mean)
    assert "it is no estimator" in get_result_text(
        run_verified_task("fisher", "X_i ~ Exponential(r)")
    )


@pytest.mark.parametrize(
    "model", ["X_i ~ Uniform(0, a)", "X_i ~ Pareto(c, a)", "X_i ~ Binomial(k, 1/2); unknown k"]
)
def test_an_irregular_model_gets_no_number(model):
    result = run_verified_task("fisher", model)
    assert (result.status, result.results) == ("none", {})


def test_parameters_that_are_not_identified_have_no_bound():
    result = run_verified_task("fisher", "X_i ~ Normal(a + b, 1)")
    assert (result.status, set(result.results)) == ("none", {"information"})


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("Y_i ~ N(a + b x_i, 1)", {"x": [2, 2, 2]}),
        ("Y_i ~ N(a u_i + b v_i, 1)", {"u": [1, 2, 0.1], "v": [3, 6, 0.3]}),
        ("Y_i ~ Poisson(exp(a + b x_i))", {"x": [2, 2, 2]}),
        ("Y_i ~ N(a + b x_i + c x_i^2, v)", {"x": [1, 2, 1]}),
        ("Y_i ~ N(b x_i, v)", {"x": [0, 0]}),
        ("Y_i ~ Poisson(exp(b x_i))", {"x": [0, 0]}),
        ("Y_i ~ N(a exp(b x_i), 1)", {"x": [2, 2]}),
    ],
)
def test_information_that_is_singular_at_the_data_has_no_bound(model, data):
    result = run_verified_task("fisher", model, data=data)
    assert (result.status, set(result.results)) == ("none", {"information"})


def test_nearly_singular_information_has_a_bound():
    result = run_verified_task("fisher", "Y_i ~ N(a + b x_i, 1)", data={"x": [2, 2.000001]})
    assert get_result_values(result)["crlb"][1][1] == pytest.approx(2e12)  # 1 / S_xx
