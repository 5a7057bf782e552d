"""The three tests, against SciPy's likelihoods and the classical statistics."""

import numpy as np
import pytest
from course import TIMES, get_result_text, get_result_values, run_verified_task
from scipy import stats

import symstat

X, Y = np.array(TIMES), np.array([3, 4.5, 2.2])


def test_two_means_give_functions_of_the_t_statistic():
    model = "X_i ~ Normal(a, v); Y_j ~ Normal(b, v), j = 1..m"
    actual = get_result_values(run_verified_task("lrt", model, data={"x": X, "y": Y}, null="a = b"))
    ratio = stats.ttest_ind(X, Y).statistic ** 2 / 6
    lr = 8 * np.log1p(ratio)
    expected = {"lr": lr, "wald": 8 * ratio, "score": 8 * ratio / (1 + ratio), "df": 1}
    assert actual == pytest.approx(expected | {"p_value": stats.chi2.sf(lr, 1)})


@pytest.mark.parametrize(
    ("model", "null", "counts", "expected", "df"),
    [
        (
            "(A, B, C) ~ Multinomial(n, [p, q, 1 - p - q])",
            "p = 1/4, q = 1/2",
            [20, 55, 25],
            [25, 50, 25],
            2,
        ),
        ("(A, B, C) ~ Multinomial(n, [p, q, 1 - p - q])", "p = q", [20, 56, 24], [38, 38, 24], 1),
        ("A ~ Poisson(p); B ~ Poisson(q); C ~ Poisson(r)", "p = q = r", [3, 9, 0], [4, 4, 4], 2),
        (
            "A ~ Poisson(p); B ~ Poisson(q); C ~ Poisson(r)",
            "p = q = r = 2",
            [1, 2, 3],
            [2, 2, 2],
            3,
        ),
    ],
)
def test_counts_give_the_g_test_and_pearsons(model, null, counts, expected, df):
    actual = get_result_values(
        run_verified_task("lrt", model, data=dict(zip("abc", counts, strict=True)), null=null)
    )
    lr = stats.power_divergence(counts, expected, lambda_="log-likelihood").statistic
    assert [actual[key] for key in ("lr", "score", "df", "p_value")] == pytest.approx(
        [lr, stats.chisquare(counts, expected).statistic, df, stats.chi2.sf(lr, df)]
    )


@pytest.mark.parametrize(
    ("model", "null", "family", "fixed", "status"),
    [
        ("X_i ~ Gamma(a, b)", "a = 1", stats.gamma, {"f0": 1}, "implicit"),
        ("X_i ~ Weibull(k, s)", "s = 1", stats.weibull_min, {"fscale": 1}, "implicit"),
        ("X_i ~ LogNormal(m, sigma^2)", "sigma = 2", stats.lognorm, {"f0": 2}, "closed_form"),
    ],
)
def test_the_ratio_with_a_nuisance_parameter(model, null, family, fixed, status):
    maximum, under_null = (
        family.nnlf(family.fit(X, floc=0, **constraints), X) for constraints in ({}, fixed)
    )
    result = run_verified_task("lrt", model, data={"x": X}, null=null)
    assert get_result_values(result)["lr"] == pytest.approx(2 * (under_null - maximum), rel=1e-5)
    assert result.status == status


def test_an_estimate_on_the_boundary_has_no_wald_statistic():
    result = run_verified_task("lrt", "X ~ Binomial(8, p)", data={"x": 0}, null="p = 1/2")
    actual = get_result_values(result)
    assert [actual["lr"], actual["score"], actual["wald"]] == [
        pytest.approx(16 * np.log(2)),
        8,
        None,
    ]


@pytest.mark.parametrize(
    ("model", "null", "lr"),
    [
        ("X_i ~ Uniform(0, a)", "a = 4", 10 * np.log(4 / 3.5)),
        ("X_i ~ Normal(m, 1); m >= 0", "m = 0", 5 * X.mean() ** 2),
    ],
)
def test_where_wilks_theorem_fails_there_is_no_p_value(model, null, lr):
    result = run_verified_task("lrt", model, data={"x": X}, null=null)
    assert get_result_values(result)["lr"] == pytest.approx(lr)
    assert "p_value" not in result.results
    assert "no p-value" in get_result_text(result)


@pytest.mark.parametrize(
    ("null", "message"),
    [
        (None, "needs a null"),
        ("p < 1/2", "is an equation"),
        ("p = 2", "outside its range"),
        ("q = 1/2", "holds no parameter"),
        ("p = p", "restricts nothing"),
        ("p = 1/2; p = 1/3", "contradicts"),
        ("p = x/n", "cannot hold the data"),
    ],
)
def test_refusals(null, message):
    with pytest.raises(symstat.ModelError, match=message):
        symstat.lrt("X ~ Binomial(n, p)", null=null)


@pytest.mark.parametrize(
    ("model", "null"),
    [
        ("f(x) propto exp(t x), 0<x<1", "t = 0"),
        ("f(x) propto a^x, 0<x<1; a > 0", "a = 1"),
        ("f(x) = r exp(-r x)/(1 - exp(-r)), 0<x<1", "r = 0"),
    ],
)
def test_null_at_a_removable_singularity(model, null):
    slopes = np.linspace(1, 1.5, 5001)
    lr = 2 * 3 * np.max(0.6 * slopes + np.log(slopes / np.expm1(slopes)))
    actual = get_result_values(run_verified_task("lrt", model, data={"x": [0.6] * 3}, null=null))
    score = 3 * (0.6 - 1 / 2) ** 2 * 12  # the null is uniform, with variance 1/12
    assert [actual[key] for key in ("lr", "df", "p_value", "score")] == pytest.approx(
        [lr, 1, stats.chi2.sf(lr, 1), score]
    )


@pytest.mark.parametrize(("null", "rate"), [("log10(r) = 2", 100), ("log2(r) = 3", 8)])
def test_null_with_a_logarithm_to_another_base(null, rate):
    result = run_verified_task("lrt", "X_i ~ Exp(r)", data={"x": [1, 2]}, null=null)
    expected = 2 * (2 * np.log(2 / 3 / rate) - 2 + 3 * rate)
    assert get_result_values(result)["lr"] == pytest.approx(expected)


def test_estimate_at_the_removable_singularity_of_the_null():
    result = symstat.lrt("f(x) propto exp(t x), 0<x<1", {"x": [0.4, 0.6, 0.5]}, null="t = 0")
    actual = get_result_values(result)
    assert [actual["lr"], actual["p_value"]] == pytest.approx([0, 1])
