"""Data that are linearly dependent up to rounding, and data that are only ill-conditioned."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

import symstat

REGRESSION = "Y ~ MVN(X beta, sigma^2 I); known X"
FLAT_PRIOR = "; pi(beta, sigma^2) propto 1/sigma^2"
SCALAR_REGRESSION = "Y_i ~ N(a u_i + b v_i + c w_i, s^2)"
ROW_COUNTS = pytest.mark.parametrize("row_count", [8, 700])


def draw_columns(row_count):
    return np.random.default_rng(row_count).normal(size=(3, row_count))


def get_status(task, model, data):
    return task(model, data).to_dict()["status"]


def round_columns(columns, number_format):
    return [[float(number_format % value) for value in column] for column in columns]


DEPENDENT_DESIGNS = {
    "sum": lambda a, b: [a, b, a + b],
    "sum first": lambda a, b: [a + b, b, a],
    "scales": lambda a, b: [1e-20 * a, 1e25 * b, 1e-3 * (a / 3 - b / 7)],
    "offset": lambda a, b: [1.7e9 + a, 1.7e9 + a + b, b],
    "units": lambda a, b: [a * 0 + 1, a, 1.8 * a + 32],
    "proportions": lambda a, b: [a * 0 + 1, 1 / (1 + b**2), b**2 / (1 + b**2)],
    "short decimals": lambda a, b: [a.round(1), b.round(2), a.round(1) + b.round(2)],
    "integers": lambda a, b: [(9 * a).round(), (9 * a).round() / 3, b],
    "float32": lambda a, b: [u := a.astype("f"), v := b.astype("f"), u + v],
    "15 digits": lambda a, b: round_columns([a, b, a + b], "%.15g"),
    "6 digits": lambda a, b: round_columns([a, b, a + b], "%.6g"),
    "8 decimals": lambda a, b: round_columns([a, b, a / 3 + b], "%.8f"),
}


@ROW_COUNTS
@pytest.mark.parametrize("design", DEPENDENT_DESIGNS)
def test_dependent_design(design, row_count):
    a, b, y = draw_columns(row_count)
    columns = DEPENDENT_DESIGNS[design](a, b)
    data = {"y": y, "X": np.array(columns).T}
    assert get_status(symstat.mle, REGRESSION, data) == "none"
    assert get_status(symstat.posterior, REGRESSION + FLAT_PRIOR, data) == "none"
    data = dict(zip("yuvw", [y, *columns], strict=True))
    assert get_status(symstat.mle, SCALAR_REGRESSION, data) == "none"


@ROW_COUNTS
def test_exact_fit(row_count):
    a, b, _ = draw_columns(row_count)
    years = np.arange(row_count) + 1990
    for x, y in [(a, 0.1 + a / 3), (years, years / 7 - 285), (years, 2 * years + 1)]:
        data = {"y": y, "X": np.c_[np.ones(row_count), x, b]}
        assert get_status(symstat.mle, REGRESSION, data) == "none"
        assert get_status(symstat.posterior, REGRESSION + FLAT_PRIOR, data) == "none"
        assert get_status(symstat.mle, "Y_i ~ N(a + b x_i, s^2)", {"y": y, "x": x}) == "none"


@ROW_COUNTS
def test_singular_scatter_matrix(row_count):
    a, b, _ = draw_columns(row_count)
    for last in (a - b + 0.7, (a + 0.3) - a, a * 0 + 0.1):
        assert get_status(symstat.mle, "X_i ~ MVN(mu, Sigma)", {"x": np.c_[a, b, last]}) == "none"


@ROW_COUNTS
def test_constant_data(row_count):
    a, _, y = draw_columns(row_count)
    for x in ((a + 0.3) - a, [0.3] * (row_count - 1) + [0.1 + 0.2]):
        assert get_status(symstat.mle, "X_i ~ N(m, s^2)", {"x": x}) == "none"
        assert get_status(symstat.mle, "Y_i ~ N(a + b x_i, s^2)", {"x": x, "y": y}) == "none"
        model = "X_i ~ N(m, s^2); pi(m, s^2) propto 1/s^2"
        assert get_status(symstat.posterior, model, {"x": x}) == "none"


def test_dependent_functions_of_covariates():
    u, v, y = np.exp(draw_columns(9))
    model = "Y_i ~ N(a log(u_i) + b log(v_i) + c log(w_i), 1)"
    assert get_status(symstat.mle, model, {"y": y, "u": u, "v": v, "w": u * v}) == "none"


@ROW_COUNTS
def test_pooled_scatter_matrix(row_count):
    a, b, _ = draw_columns(row_count)
    model = "X_i ~ MVN(mu, Sigma); Y_j ~ MVN(nu, Sigma), j = 1..m"
    first = np.c_[a, a / 3]
    assert get_status(symstat.mle, model, {"x": first, "y": np.c_[b, b / 3 + 1]}) == "none"
    assert get_status(symstat.mle, model, {"x": first, "y": np.c_[b, b / 7]}) == "closed_form"


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        ("pi(a, b) propto 1", "none"),
        ("a ~ N(0, 1); b ~ N(0, 1)", "closed_form"),
        ("pi(a) propto 1; b ~ N(0, 1)", "closed_form"),
    ],
)
def test_scalar_posterior(prior, expected):
    u, _, y = draw_columns(9)
    model = f"Y_i ~ N(a u_i + b v_i, 1); {prior}"
    assert get_status(symstat.posterior, model, {"y": y, "u": u, "v": u / 3}) == expected


def test_bounded_coefficient():
    u, _, y = draw_columns(9)
    model = "Y_i ~ N(a u_i + b v_i, 1); b > 0"
    assert get_status(symstat.mle, model, {"y": y, "u": u, "v": u / 3}) == "none"


def test_covariance_that_is_singular_up_to_rounding():
    a, b, y = draw_columns(3)
    covariance = np.outer(a, a) + np.outer(b, b)
    with pytest.raises(symstat.DataError, match="positive definite"):
        symstat.mle("Y ~ MVN(X beta, V); known X, V", {"y": y, "X": [1, 1, 1], "V": covariance})


@ROW_COUNTS
def test_proper_prior_with_dependent_design(row_count):
    a, b, y = draw_columns(row_count)
    design = np.c_[a, b, a + b]
    model = "Y ~ MVN(X beta, I); known X; beta ~ N(0, I)"
    mean = symstat.posterior(model, {"y": y, "X": design}).to_dict()["results"]["mean"]["value"]
    assert mean == pytest.approx(np.linalg.solve(design.T @ design + np.eye(3), design.T @ y))


FULL_RANK_DESIGNS = {
    "years": lambda a, b, t: [(1990 + t % 30) ** k for k in range(5)],
    "decimal years": lambda a, b, t: [(1990 + t / 12) ** k for k in range(4)],
    "rounded powers": lambda a, b, t: [((1990.01 + t / 4) ** k).round(2 * k) for k in range(4)],
    "small difference": lambda a, b, t: [a, a + 1e-11 * b],
    "one entry": lambda a, b, t: [t, (t + 1e-6 * (t == 2)).round(6)],
    "large row": lambda a, b, t: [a + 1e18 * (t == 0), b + 1e18 * (t == 0)],
    "offset": lambda a, b, t: [t * 0 + 1, (1e12 + (t % 3) / 8)],
}


@ROW_COUNTS
@pytest.mark.parametrize("design", FULL_RANK_DESIGNS)
def test_ill_conditioned_design(design, row_count):
    a, b, y = draw_columns(row_count)
    matrix = np.array(FULL_RANK_DESIGNS[design](a, b, np.arange(row_count, dtype=float))).T
    # Short columns are read as the decimals that they print as, and long ones as binary floats.
    to_exact = Fraction if row_count > 500 else lambda value: Fraction(repr(float(value)))
    exact = np.vectorize(to_exact, otypes=[object])(np.c_[matrix, y])
    products = sympy.Matrix(exact[:, :-1].T @ exact)
    expected = [float(value) for value in products[:, :-1].LUsolve(products[:, -1])]
    results = symstat.mle(REGRESSION, {"y": y, "X": matrix}).to_dict()["results"]
    assert results["beta"]["value"] == pytest.approx(expected, rel=1e-8)


def test_small_variance_of_short_decimals():
    data = {"x": [1000000000000.1, 1000000000000.2, 1000000000000.3]}
    results = symstat.mle("X_i ~ N(m, s^2)", data).to_dict()["results"]
    assert results["s^2"]["value"] == pytest.approx(0.02 / 3)
