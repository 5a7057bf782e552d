"""A Wald limit outside the parameter space is remarked, with an interval on another scale."""

import math

import pytest
from scipy.special import expit, logit
from scipy.stats import norm

import symstat
from symstat.derivation.messages import get_statement
from symstat.syntax.printer import to_text

Z = norm.ppf(0.975)
HEIGHTS = {"x": [4.1, 5.3, 6, 4.8, 5.5, 3.9]}
REGRESSION = {"y": [1, 3, 2, 5], "X": [[1, 0], [1, 1], [1, 2], [1, 3]]}
INF = math.inf


def compute_limits(estimate, error, low, high):
    if high == INF:
        return [
            low + (estimate - low) * math.exp(s * Z * error / (estimate - low)) for s in (-1, 1)
        ]
    if low == -INF:
        return [-limit for limit in reversed(compute_limits(-estimate, error, -high, INF))]
    share, width = (estimate - low) / (high - low), high - low
    reach = Z * error / width / (share * (1 - share))
    return [low + width * expit(logit(share) + s * reach) for s in (-1, 1)]


def list_transformed_limits(result):
    steps = (s for s in result.derivation.steps if s.evidence[0].rule == "wald.transformed_limits")
    return [
        [float(to_text(get_statement(row.formula).operands[-1])) for row in s.rows] for s in steps
    ]


@pytest.mark.parametrize(
    ("model", "data", "options", "ranges"),
    [
        ("X_i ~ N(mu, sigma^2)", HEIGHTS, {}, {"sigma^2": (0, INF)}),
        ("X_i ~ Bernoulli(p)", {"x": [1, 1, 1, 0]}, {}, {"p": (0, 1)}),
        ("X ~ Binomial(2, p)", {"x": 1}, {"target": "p/(1 - p)"},
         {"p": (0, 1), "target": (0, INF)}),
        ("X_i ~ Poisson(r)", {"x": [4, 1]}, {"target": "exp(-r)"}, {"target": (0, 1)}),
        ("X_i ~ Poisson(r); r > 2", {"x": [4, 1]}, {}, {"r": (2, INF)}),
        ("X_i ~ N(mu, 1); mu <= 5", HEIGHTS, {}, {"mu": (-INF, 5)}),
        ("X_i ~ N(mu, 1); -1 <= mu <= c; known c", HEIGHTS, {"values": {"c": 5}}, {"mu": (-1, 5)}),
        ("(A, B, C) ~ Multinomial(n, [p, q, 1 - p - q])", {"a": 1, "b": 9, "c": 1}, {},
         {"p": (0, 1), "q": (0, 1)}),
        ("X_i ~ Gamma(a, b)", {"x": [1, 2, 7]}, {}, {"a": (0, INF), "b": (0, INF)}),
        ("X_i ~ Exp(r)", {"x": [1, 2]}, {"target": "log(r)"}, {"r": (0, INF)}),
        ("X_i ~ Exp(r)", None, {"values": {"n": 3, "sum(x)": 6}}, {"r": (0, INF)}),
        ("Y ~ MultivariateNormal(X beta, sigma^2 I); known X", REGRESSION, {},
         {"sigma^2": (0, INF)}),
        ("X_i ~ Poisson(r)", {"x": [14, 11]}, {}, {}),
        ("X_i ~ N(mu, sigma^2)", None, {}, {}),
    ],
)  # fmt: skip
def test_limit_outside_range(model, data, options, ranges):
    result = symstat.mle(model, data, level=0.95, **options)
    record = result.to_dict()
    values = {key: entry.get("value") for key, entry in record["results"].items()}
    expected = [compute_limits(values[k], values[f"se[{k}]"], *ends) for k, ends in ranges.items()]
    assert list_transformed_limits(result) == [pytest.approx(pair, rel=1e-3) for pair in expected]
    assert sum("parameter space, which" in step["text"] for step in record["steps"]) == len(ranges)
    assert "unverified" not in {step["check"] for step in record["steps"]}
    for key in ranges:
        assert values[f"lower[{key}]"] == pytest.approx(values[key] - Z * values[f"se[{key}]"])


@pytest.mark.parametrize("detail", ["brief", "result"])
def test_remark_survives_less_detail(detail):
    result = symstat.mle("X_i ~ N(mu, sigma^2)", HEIGHTS, level=0.95)
    text = " ".join(result.document("text", detail=detail).decode().split())
    assert "leaves the parameter space" in text
    assert "0.1813" in text
