"""Models of vectors. Expected values are from NumPy's least squares and SciPy's densities."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import sympy
from click.testing import CliRunner
from course import get_result_text, get_result_values, run_verified_task
from numpy.linalg import inv, lstsq
from rendering import FORMATS, build_sheet, find_format_errors
from scipy import stats

import symstat
from symstat.cli import main
from symstat.errors import CannotDerive, DataError, ModelError

LINEAR = "Y ~ MultivariateNormal(X beta, sigma^2 I); known X"
NIG = f"{LINEAR}; beta | sigma^2 ~ N(m, sigma^2 V); sigma^2 ~ InverseGamma(a, b)"
NIW = "X_i ~ N(mu, Sigma); mu | Sigma ~ N(m, Sigma/k); Sigma ~ InverseWishart(nu, Psi)"
X = np.array([[1, 0.5], [1, 1], [1, 2.5], [1, 3], [1, 4.5]])
Y = np.array([1.2, 1.9, 4.4, 4.6, 7.7])
ROWS = np.array([[1, 2.2], [2.5, 2.8], [0.3, 0.9], [1.8, 3.7], [2, 1]])
M, V = np.array([0.5, 1]), np.array([[2, 0.3], [0.3, 1]])
AR = 0.5 ** abs(np.subtract.outer(range(5), range(5)))
MANUAL = (Path(__file__).parents[3] / "docs" / "matrices.md").read_text(encoding="utf-8")
FIT = {"y": Y, "X": X}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-8)


def get_distribution(result, key):
    distribution = result.to_dict()["results"][key]
    return distribution["family"], [parameter["value"] for parameter in distribution["parameters"]]


@pytest.mark.parametrize(
    ("model", "values", "covariance"),
    [
        (LINEAR, {}, np.eye(5)),
        ("Y ~ MVN(X beta, sigma^2 V); known X, V", {"V": AR}, AR),
        ("Y_i ~ N(x_i^T beta, sigma^2/w_i)", {"w": [1, 2, 3, 4, 5]}, inv(np.diag(range(1, 6)))),
    ],
)
def test_least_squares(model, values, covariance):
    whiten = inv(np.linalg.cholesky(covariance))
    beta, (squares,), *_ = lstsq(whiten @ X, whiten @ Y, rcond=None)
    actual = get_result_values(run_verified_task("mle", model, data=FIT, values=values))
    assert_close(actual["beta"], beta)
    assert_close(actual["sigma^2"], squares / 5)


def test_standard_errors():
    line, actual = (
        stats.linregress(X[:, 1], Y),
        get_result_values(run_verified_task("mle", LINEAR, data=FIT, level=0.9)),
    )
    errors = np.array([line.intercept_stderr, line.stderr]) * np.sqrt(3 / 5)  # n, not n - p
    assert_close(actual["se[beta]"], errors)
    assert_close(
        actual["upper[beta]"], [line.intercept, line.slope] + stats.norm.ppf(0.95) * errors
    )
    assert_close(actual["se[sigma^2]"], actual["sigma^2"] * np.sqrt(2 / 5))


def test_a_mean_and_a_covariance():
    actual = get_result_values(
        run_verified_task("mle", "X_i ~ MultivariateNormal(mu, Sigma)", data={"x": ROWS})
    )
    assert_close(actual["mu"], ROWS.mean(axis=0))
    assert_close(actual["Sigma"], np.cov(ROWS.T, bias=True))


def test_results_are_sympy_matrices():
    result = symstat.mle(LINEAR)
    design, y = result.symbols["X"], result.symbols["y"]
    assert result.results["beta"] == (design.T * design).inv() * design.T * y
    assert isinstance(design, sympy.MatrixSymbol)


@pytest.mark.parametrize("size", [20, 600])
def test_a_covariate_far_from_zero(size):
    random = np.random.default_rng(3)
    x = random.integers(-50, 50, size).astype(float)
    y = 2 * x + random.normal(size=size)
    actual = get_result_values(
        symstat.mle(LINEAR, data={"y": y, "X": np.c_[np.ones(size), x + 1e9]})
    )
    assert_close(actual["beta"][1], stats.linregress(x, y).slope)


@pytest.mark.parametrize(
    ("model", "data", "reason"),
    [
        (LINEAR, {"y": Y, "X": np.c_[X, X @ [0.1, 0.3]].round(2)}, "linearly dependent"),
        (LINEAR, {"y": [1, 2, 3], "X": [[1, 0], [1, 1], [1, 2]]}, "fitted exactly"),
        ("X_i ~ MVN(mu, Sigma)", {"x": ROWS[:2]}, "singular"),
    ],
)
def test_data_with_no_estimate(model, data, reason):
    result = run_verified_task("mle", model, data=data)
    assert (result.status, result.results) == ("none", {})
    assert reason in get_result_text(result)


def test_regression_with_a_known_variance():
    model = f"{LINEAR}, sigma; beta ~ N(m, V)"
    result = run_verified_task("posterior", model, data=FIT, values={"sigma": 0.8, "m": M, "V": V})
    marginal = 0.64 * np.eye(5) + X @ V @ X.T  # condition the joint normal of beta and y
    gain = V @ X.T @ inv(marginal)
    assert_close(get_result_values(result)["mean"], M + gain @ (Y - X @ M))
    assert_close(get_result_values(result)["variance"], V - gain @ X @ V)
    assert_close(
        get_result_values(result)["log_evidence"],
        stats.multivariate_normal(X @ M, marginal).logpdf(Y),
    )


def test_ridge_regression_is_a_mode():
    model = f"{LINEAR}, sigma; beta ~ N(0, sigma^2/lambda I)"
    result = run_verified_task("posterior", model, data=FIT, values={"sigma": 2, "lambda": 9})
    assert_close(
        get_result_values(result)["mode"],
        lstsq(np.r_[X, 3 * np.eye(2)], np.r_[Y, 0, 0], rcond=None)[0],
    )
    assert "ridge" in get_result_text(result)


def test_regression_with_an_unknown_variance():
    result = run_verified_task("posterior", NIG, data=FIT, values={"m": M, "V": V, "a": 3, "b": 2})
    spread, gap = np.eye(5) + X @ V @ X.T, Y - X @ M
    assert_close(
        get_result_values(result)["log_evidence"],
        stats.multivariate_t(X @ M, spread * 2 / 3, 6).logpdf(Y),
    )
    family, arguments = get_distribution(result, "posterior[sigma^2]")
    assert family == "InverseGamma"
    assert_close(arguments, [5.5, 2 + gap @ inv(spread) @ gap / 2])


def test_normal_inverse_wishart_obeys_bayes_theorem():
    result = run_verified_task(
        "posterior", NIW, data={"x": ROWS}, values={"m": M, "k": 2, "nu": 5, "Psi": V}
    )
    actual, (_, (df, scale)) = (
        get_result_values(result),
        get_distribution(result, "posterior[Sigma]"),
    )
    mu, sigma, normal = [1, 2], np.array([[1, 0.2], [0.2, 3]]), stats.multivariate_normal.logpdf
    prior = normal(mu, M, sigma / 2) + stats.invwishart.logpdf(sigma, 5, V)
    posterior = normal(mu, actual["mean[mu]"], sigma / 7) + stats.invwishart.logpdf(
        sigma, df, scale
    )
    assert_close(actual["log_evidence"], prior + normal(ROWS, mu, sigma).sum() - posterior)
    assert_close(actual["mean[Sigma]"], stats.invwishart(df, scale).mean())


def test_a_wishart_prior_on_a_precision():
    model = "X_i ~ MVN(0, precision=Lambda); Lambda ~ Wishart(nu, V)"
    result = run_verified_task("posterior", model, data={"x": ROWS}, values={"nu": 4, "V": V})
    family, (df, scale) = get_distribution(result, "posterior")
    joint = stats.wishart.logpdf(V, 4, V) + stats.multivariate_normal(cov=inv(V)).logpdf(ROWS).sum()
    assert family == "Wishart"
    assert_close(
        get_result_values(result)["log_evidence"], joint - stats.wishart.logpdf(V, df, scale)
    )


def test_a_common_mean_is_not_taken_for_a_free_vector():
    with pytest.raises(CannotDerive, match="one column in X"):
        symstat.mle("Y ~ MVN(mu 1, V); known V")
    actual = symstat.mle("Y ~ MVN(X beta, V); known X, V", {"y": Y, "X": [[1]] * 5}, {"V": AR})
    assert_close(get_result_values(actual)["beta"], [np.average(Y, weights=inv(AR).sum(axis=0))])


def test_full_conditionals():
    model = f"{LINEAR}; beta ~ N(m, V); sigma^2 ~ InverseGamma(a, b)"
    values = {"m": M, "V": V, "a": 3, "b": 2, "beta": [1, 1], "sigma^2": 4}
    result = run_verified_task("gibbs", model, data=FIT, values=values)
    assert_close(get_distribution(result, "beta")[1][1], inv(inv(V) + X.T @ X / 4))
    assert_close(
        get_distribution(result, "sigma^2")[1], [5.5, 2 + np.sum((Y - X.sum(axis=1)) ** 2) / 2]
    )
    with pytest.raises(CannotDerive, match="gibbs"):
        symstat.posterior(model)


@pytest.mark.parametrize("second", ["Z ~ MVN(mu, beta)", "Z ~ MVN(X beta + beta^T X, V)"])
def test_a_clash_of_shapes_shows_both_locations(second):
    with pytest.raises(ModelError, match="shapes do not fit") as error:
        symstat.mle(f"Y ~ MVN(X beta, sigma^2 I); known X\n{second}")
    assert len(re.findall(r"^ +\^+$", str(error.value), re.MULTILINE)) == 2


@pytest.mark.parametrize("model", re.findall(r"^\| `([^`]* ~ [^`]*)`", MANUAL, re.MULTILINE))
def test_the_manuals_models(model):
    task = "posterior" if re.search(r"; (beta|Sigma|Lambda|pi)", model) else "mle"
    assert run_verified_task(task, model.replace(r"\|", "|")).status == "closed_form"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"X": X[:4]}, "X has 4 rows, but y has 5 entries"),
        ({"X": [[1, 2], [3]]}, "Row 2 of X"),
        ({"V": AR + np.eye(5, k=1)}, r"symmetric, but its entries \(1, 2\)"),
        ({"V": -AR}, "positive definite"),
        ({"beta": [1, 2]}, "unknown parameter"),
    ],
)
def test_numbers_that_do_not_fit(values, message):
    with pytest.raises(DataError, match=message):
        symstat.mle("Y ~ MVN(X beta, V); known X, V", data={"y": Y}, values=values)


@pytest.mark.parametrize(
    "options", [["--data", "d.csv"], ["--data", "y=d.csv", "--data", "X=d.csv:1,dose"]]
)
def test_columns_of_a_file_make_a_matrix(options, folder):
    lines = [f"{y},{x},1,{x}" for y, x in zip(Y, X[:, 1], strict=True)]
    (folder / "d.csv").write_text("\n".join(["y,dose,x1,x2", *lines]))
    run = CliRunner().invoke(main, ["mle", LINEAR, *options, "--format", "json"])
    assert_close(json.loads(run.stdout)["results"]["beta"]["value"], lstsq(X, Y, rcond=None)[0])


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("beta = (X' X)^-1 X' y", "correct"),
        ("beta = X^T (X^T X)^-1 y", "wrong"),
        ("sigma^2 = y^T (y - X (X^T X)^-1 X^T y)/n", "correct"),
        ("sigma^2 = RSS/(n - p)", "wrong"),
    ],
)
def test_an_answer(answer, verdict):
    assert symstat.mle(LINEAR, answer=answer).answer["verdict"] == verdict


def test_notation():
    result = symstat.mle(LINEAR)
    assert r"\hat{\beta} = (X^{\top} X)^{-1} X^{\top} y" in result.latex()
    bold = r"\hat{\boldsymbol{\beta}} = (\mathbf{X}^{\prime} \mathbf{X})^{-1}"
    assert bold in result.latex(vectors="bold", transpose="prime")
    assert "rank(X) = p" in result.document("text", detail="result").decode().replace("\xa0", " ")


@pytest.fixture(scope="module")
def handouts():
    results = symstat.mle(LINEAR, data=FIT, level=0.95), symstat.posterior(NIW)
    return [result.derivation for result in results]


@pytest.mark.parametrize("format", FORMATS)
def test_handouts(format, handouts, pdflatex):
    assert find_format_errors(build_sheet(handouts, vectors="bold", transpose="t"), format) == []
