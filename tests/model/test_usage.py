"""A statement is used or refused; an ambiguous argument and dependent data are refused."""

import pytest

import symstat
from symstat import SymstatError

NON_BAYESIAN_TASKS = ["moments", "mom", "sufficient", "fisher", "risk", "lrt", "conjugate"]


def get_error(task, model):
    options = {"null": "r = 1"} if task == "lrt" else {}
    with pytest.raises(SymstatError) as caught:
        getattr(symstat, task)(model, **options)
    return caught.value


@pytest.mark.parametrize(
    ("model", "spellings"),
    [
        ("X_i ~ Exp(mean)", ["(mean=mean)", "(rate=mean)"]),
        ("X_i ~ Gamma(2, scale)", ["scale=scale", "rate=scale"]),
        ("X_i ~ Gamma(rate, shape)", ["rate=rate, shape=shape", "shape=rate, rate=shape"]),
        ("X_i ~ n(mu, SD)", ["sd=SD", "variance=SD"]),
        (r"X_i \sim \mathcal{N}(\mu, precision)", ["precision=precision", "variance=precision"]),
        ("X_i ~ Truncated(Exp(scale), x > 1)", ["scale=scale", "rate=scale"]),
        ("X_i ~ w Exp(mean_1) + (1 - w) Exp(1)", ["mean=mean_1", "rate=mean_1"]),
        ("X_i ~ Weibull(2, rate)", ["scale=1/rate", "scale=rate"]),
        ("X ~ Binomial(p, n)", ["p=p, trials=n", "trials=p, p=n"]),
        ("X_i ~ Poisson(r); r ~ Gamma(a, Scale)", ["scale=Scale", "rate=Scale"]),
        ("Y ~ MVN(mu, precision)", ["precision=precision", "covariance=precision"]),
        ("Y_i ~ N(x_i^T beta, sd)", ["sd=sd", "variance=sd"]),
        ("Y_i ~ N(x_i^T beta, sigma)", ["sd=sigma", "variance=sigma"]),
    ],
)
def test_argument_named_after_another_keyword(model, spellings):
    hint = get_error("posterior", model).hint
    assert all(spelling in hint for spelling in spellings)


@pytest.mark.parametrize(
    "model",
    [
        "Y_i ~ N(a Y_{i-1}, 1)",
        "Y_t ~ N(a y_{t-1}, 1)",
        "Y_{i+1} ~ N(a Y_i, 1)",
        "Y_n ~ N(a Y_{n-1}, 1)",
        "Yᵢ ~ N(a Yᵢ₋₁, 1)",
        "Y_i ~ N(a Y_1, 1)",
        "Y_i ~ N(a Y_j, 1)",
        "Y_i ~ N(a ybar, 1)",
        "Y_1, ..., Y_n ~ N(a y_1, 1)",
        "Y_i | Y_{i-1} ~ N(a, 1)",
        "X_i ~ N(m, 1); Y_i ~ N(a bar(X), 1)",
        "f(x) = a x_{i-1} exp(-a x_{i-1} x), x > 0",
        "Y_t ~ MVN(A Y_{t-1}, Sigma)",
    ],
)
def test_dependent_data(model):
    assert "makes the data dependent" in get_error("mle", model).message


@pytest.mark.parametrize("task", NON_BAYESIAN_TASKS)
def test_prior_is_refused_outside_mle(task):
    assert get_error(task, "X_i ~ Poisson(r); r ~ Gamma(a, b)").span.text == "r ~ Gamma(a, b)"


@pytest.mark.parametrize("task", ["mle", *NON_BAYESIAN_TASKS])
def test_hierarchy_is_refused(task):
    assert get_error(task, "X ~ Poisson(r); Y | X ~ Binomial(X, p)").span.text == "X ~ Poisson(r)"


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("Y_i ~ N(a x_{i-1}, 1)", "cannot use the index"),
        ("Y_i ~ N(a x_{i1} + b x_{i2}, 1)", "cannot use the index"),
        ("Y_i ~ N(a + b (x_i - xbar), 1)", "the mean of x_i"),
        ("N ~ Poisson(r); X | N ~ Binomial(N, p)", "hierarchy"),
        ("X_1 ~ N(mu, 1); X_2 ~ N(X_1, 1)", "hierarchy"),
        ("X ~ MVN(m, Sigma); Y ~ MVN(X, V)", "hierarchy"),
        ("X_i | Z ~ N(mu, 1)", "Z is not in the model"),
        ("X_i ~ N(mu, 1); mu | x ~ N(0, 1)", "conditional on the observed x"),
        ("X_i ~ N(mu, 1); X_1 ~ N(0, 1)", "two distributions"),
        ("X_i ~ N(mu, 1); j = 1..m", "No variable has the index j"),
        ("X_i ~ N(mu, 1), i = 1..n; i = 1..m", "two different ranges"),
        ("X_i ~ N(mu, v); known v; unknown v", "both known and unknown"),
        ("X_i ~ N(mu, 1); unknown n", "cannot treat n as unknown"),
        ("X_i ~ Poisson(r t_i); unknown t", "cannot treat t as unknown"),
        ("X_i ~ N(mu, 1); k in Z", "k is not in the model"),
        ("X_i ~ N(mu, 1); X_i in Z", "continuous"),
        ("X_i ~ N(k, 1); k = -2, 0, ...", "go up by one"),
        ("X_i ~ Categorical(p); known z", "z is not in the model"),
        ("X_i ~ Categorical(p); known p", "no unknown parameter"),
        ("X_i ~ MVN(mu, Sigma); mu > 0", "cannot restrict"),
        ("X_i ~ MVN(mu, Sigma); unknown z", "cannot treat z as unknown"),
        ("X_i ~ MVN(mu, Sigma); X_i ~ MVN(nu, Sigma)", "two distributions"),
        ("f(x) = a exp(-a x), x > 0, a ~ Gamma(1, 1)", "cannot share a statement"),
    ],
)
def test_unusable_statement(model, expected):
    assert expected in get_error("mle", model).message


@pytest.mark.parametrize(
    ("model", "key", "expected"),
    [
        ("X_i ~ Poisson(mean)", "mean", 2),
        ("X_i ~ N(mean, var)", "var", 2 / 3),
        (r"X_i \sim \mathrm{Exp}(rate)", "rate", 1 / 2),
        ("X_i ~ Pareto(x_m, a)", "x_m", 1),
        ("X_i ~ U(x_1, x_2)", "x_2", 3),
        ("X_i ~ U(0, M); M ~ Pareto(a, b)", "M", 3),
        ("X_i | mu ~ N(mu, 1)", "mu", 2),
        ("X_i ~ Poisson(r); x = 0, 1, ...", "r", 2),
        ("f(x) = a exp(-a x), x > 0; f(x) = 0 otherwise, a >= 5", "a", 5),
        ("X_i ~ Truncated(Exp(r), x > 1/2, r <= 1/10)", "r", 1 / 10),
    ],
)
def test_usable_statement(model, key, expected):
    results = symstat.mle(model, {"x": [1, 2, 3]}).to_dict()["results"]
    assert results[key]["value"] == pytest.approx(expected)
