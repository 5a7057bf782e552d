"""Each result of the posterior task refers to the evidence of the statement that gives it."""

import pytest

import symstat
from symstat.derivation.results import Quantity

TWO_RATES = "X ~ Poisson(a); Y ~ Poisson(b); a ~ Gamma(1, 1); b ~ Gamma(2, 1)"


@pytest.mark.parametrize(
    ("model", "data", "queries"),
    [
        ("X ~ Bernoulli(p); p ~ Discrete({1/2: 0.9, 1: 0.1})", {"x": 1}, {"event": "p < 1"}),
        ("X ~ Bernoulli(p); p ~ 0.5 Beta(1, 2) + 0.5 Beta(2, 1)", {"x": 1}, {"level": 0.9}),
        ("X ~ Bernoulli(p); p ~ Uniform(0, 1/2)", None, {"target": "p^3"}),
        ("X ~ Cauchy(m, 1); m ~ N(0, 1)", {"x": 1}, {"null": "m = 0", "event": "m > 0"}),
        ("X_i ~ Bernoulli(p); p ~ pi", None, {}),
        (TWO_RATES, {"x": 7, "y": 1}, {"event": "a > b", "target": "a - b"}),
    ],
)
def test_each_result_has_evidence(model, data, queries):
    results = symstat.posterior(model, data, **queries).derivation.results
    quantities = [
        (key, quantity)
        for key, result in results.items()
        for quantity in ([result] if isinstance(result, Quantity) else result.parameters)
    ]
    assert quantities
    assert [key for key, quantity in quantities if quantity.evidence is None] == []
