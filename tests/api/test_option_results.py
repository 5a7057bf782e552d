"""Each option gives its result on each kind of model, or is refused."""

import pytest

import symstat
from symstat import CannotDerive, ModelError

DATA = {"x": [1, 2, 4]}
OPTIONS = {
    "level": (0.9, "lower"),
    "target": ("2 t", "target"),
    "event": ("t > 3/2", "probability"),
    "null": ("t = 1", "bayes_factor"),
}


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    "prior", ["Gamma(2, 1)", "Discrete({1: 1/2, 2: 1/2})", "0.5 Gamma(1, 1) + 0.5 Gamma(3, 1)"]
)
def test_posterior_option_has_its_result(prior, option):
    value, key = OPTIONS[option]
    assert (
        key in symstat.posterior(f"X_i ~ Poisson(t); t ~ {prior}", DATA, **{option: value}).results
    )


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize(
    "model",
    [
        "X_i ~ Poisson(t); t ~ pi",
        "X_i ~ Categorical(t); t ~ Dirichlet(a)",
        "X_i ~ MVN(t, Sigma); known Sigma; t ~ MVN(m, V)",
    ],
)
def test_posterior_option_is_refused(model, option):
    with pytest.raises((CannotDerive, ModelError)):
        symstat.posterior(model, **{option: OPTIONS[option][0]})


def test_null_with_two_values_is_refused():
    with pytest.raises(ModelError, match="contradicts"):
        symstat.posterior("X_i ~ Poisson(t); t ~ Exp(1)", DATA, null="t = 1; t = 2")


def test_prior_option_is_boolean():
    with pytest.raises(ModelError, match="True or False"):
        symstat.predictive("X_i ~ Poisson(t); t ~ Exp(1)", DATA, prior="no")
