import numpy as np
import pytest
import sympy
from exercises import MLE_EXERCISES, derive_exercise
from scipy import optimize

import symstat


def values(result):
    return {key: entry["value"] for key, entry in result.to_dict()["results"].items()}


@pytest.mark.parametrize("exercise", MLE_EXERCISES, ids=str)
def test_estimate_is_the_hand_answer_and_no_search_beats_it(exercise):
    found = values(derive_exercise(exercise))
    assert found == pytest.approx(exercise.answer, rel=1e-12)

    best = np.array([found[key] for key in exercise.answer])
    random = np.random.default_rng(0)
    for start in best * random.uniform(0.7, 1.4, (3, len(best))):
        search = optimize.minimize(
            lambda point: (
                -np.nan_to_num(exercise.compute_log_likelihood(*point), nan=-1e9, neginf=-1e9)
            ),
            start,
            method="Nelder-Mead",
        )
        assert -search.fun <= exercise.compute_log_likelihood(*best) + 1e-9


@pytest.mark.parametrize(
    ("model", "data", "expected"),
    [
        ("X_i ~ Bernoulli(p)", {"x": [0, 0]}, {"p": 0}),
        ("X_i ~ Bernoulli(p)", {"x": [1, 1]}, {"p": 1}),
        ("X ~ Bernoulli(p)", {"x": 1}, {"p": 1}),
        ("X_i ~ Poisson(r)", {"x": [0, 0, 0]}, {"r": 0}),
        ("X_i ~ Bernoulli(p); 0 <= p <= 1/2", {"x": [1, 1, 0]}, {"p": 0.5}),
        ("X_i ~ Bernoulli(1/4 + p/2); 0 <= p <= 1", {"x": [0, 0, 0, 0, 1]}, {"p": 0}),
        ("X_i ~ Normal(mu, 1); 100 <= mu <= 101", {"x": [3, 4]}, {"mu": 100}),
        ("X_i ~ Exp(r); r <= 1", {"x": [0, 0]}, {"r": 1}),
        ("X_i ~ Uniform(0, t); t >= 5", {"x": [1, 2]}, {"t": 5}),
        ("X_i ~ Uniform(t, t + 1)", {"x": [0.5, 1.1]}, {"t": 0.3}),
        ("X_i ~ Uniform(m - r, m + r)", {"x": [1, 2, 7]}, {"m": 4, "r": 3}),
        ("X_i ~ Uniform(0, 1/t)", {"x": [1, 4]}, {"t": 0.25}),
        # The score, -n/t, is positive: t is negative.
        ("X_i ~ DiscreteUniform(2, 1 - t)", {"x": [2, 6]}, {"t": -5}),
        ("X_i ~ Normal(m, v)", {"x": [1e9 + 1, 1e9 + 3]}, {"m": 1e9 + 2, "v": 1}),
        ("X_i ~ Normal(m, v)", {"x": [1e9 + 1, 1e9 + 3] * 500}, {"m": 1e9 + 2, "v": 1}),
        ("X_i ~ Normal(m, v)", {"x": [1e-12, 3e-12]}, {"m": 2e-12, "v": 1e-24}),
        ("X_1, X_2, X_3 ~ Poisson(r)", {"x": [1, 2, 6]}, {"r": 3}),
    ],
)
def test_awkward_samples(model, data, expected):
    assert values(symstat.mle(model, data)) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("X_i ~ Bernoulli(1/(1 + exp(-b)))", {"x": [1, 1]}),
        ("X_i ~ Normal(mu, sigma^2)", {"x": [2, 2, 2]}),
        ("X_i ~ Pareto(1.1, a)", {"x": [1.1, 1.1]}),
        ("T_i ~ RightCensored(Exponential(mean=m), d_i)", {"t": [3, 4], "d": [0, 0]}),
        ("Y_i ~ Normal(a + b x_i, v)", {"y": [1, 2], "x": [1, 3]}),
        ("X_i ~ Poisson(r); Y_j ~ Poisson(t r), j = 1..m", {"x": [0, 0], "y": [1]}),
        ("X_i ~ Normal(a + b, 1)", None),
    ],
)
def test_no_maximum_gives_no_result(model, data):
    result = symstat.mle(model, data).to_dict()
    assert (result["status"], result["results"]) == ("none", {})


@pytest.mark.parametrize(
    ("model", "conditions"),
    [
        ("X_i ~ Bernoulli(p)", []),
        ("X_i ~ Bernoulli(1/(1 + exp(-b)))", ["0 < k < n"]),
        ("X_i ~ Normal(mu, sigma^2)", ["S_xx > 0"]),
        ("X_i ~ Uniform(a, b)", ["x_(n) > x_(1)"]),
        ("X_i ~ Poisson(r), i = 1..10", ["n = 10"]),
    ],
)
def test_conditions(model, conditions):
    assert symstat.mle(model).to_dict()["conditions"] == conditions


@pytest.mark.parametrize(
    "model", ["Y_i ~ Laplace(a + b x_i, 1)", "T_i ~ RightCensored(Pareto(c, 2), d_i)"]
)
def test_what_cannot_be_proved_is_refused(model):
    with pytest.raises(symstat.CannotDerive):
        symstat.mle(model)


def test_data_that_no_parameter_explains():
    with pytest.raises(symstat.DataError, match="inside the support"):
        symstat.mle("X_i ~ Uniform(t, t + 1)", {"x": [0, 3]})


@pytest.mark.parametrize(
    ("model", "key", "expected"),
    [
        ("X_i ~ Bernoulli(theta)", "theta", sympy.Rational(2, 3)),
        ("X_i ~ Normal(mu, sigma^2)", "sigma^2", sympy.Rational(2, 9)),
        ("X_i ~ Uniform(0, theta)", "theta", 1),
    ],
)
def test_results_are_plain_sympy(model, key, expected):
    result = symstat.mle(model)
    x, n = result.symbols["x"], result.symbols["n"]
    formula = result.results[key].subs(n, 3).doit()
    assert formula.subs({x[1]: 1, x[2]: 0, x[3]: 1}) == expected


def test_a_prior_plays_no_part():
    model = "X_i ~ Bernoulli(p); p ~ Beta(a, b); a > 1"
    assert values(symstat.mle(model, {"x": [1, 0]})) == {"p": 0.5}


def test_names_never_clash_with_the_users():
    text = repr(symstat.mle("K_i ~ Binomial(S, L)"))
    assert "T = ∑ᵢ kᵢ" in text
    assert "Lik(L)" in text
