"""The reason beside a line names the rule that was applied there."""

import pytest

import symstat
from symstat.render.messages import get_catalogue
from symstat.syntax.printer import to_text
from symstat.tasks.sections.expectation.reasons import DESCRIBED_RULES

RECURRENCE = "Gamma(z + 1) = z Gamma(z)"
CANCEL = "the gamma functions cancel"
MOMENTS = "moments of a normal kernel"
GAMMA = "a gamma kernel"


def list_reasons(result):
    rows = (row for step in result.derivation.steps for row in step.rows if row.reason)
    reasons = (get_catalogue().format_text(row.reason) for row in rows)
    texts = ("".join(p if isinstance(p, str) else to_text(p) for p in parts) for parts in reasons)
    return [text for text in texts if not text.startswith("put ")]


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ("Gamma(a, b)", [GAMMA, RECURRENCE, GAMMA, RECURRENCE, GAMMA, CANCEL]),
        ("ChiSquared(k)", [GAMMA, RECURRENCE, GAMMA, RECURRENCE, GAMMA, CANCEL]),
        ("Gamma(3, b)", [GAMMA] * 3),
        ("Beta(a, b)", ["a beta kernel", RECURRENCE] * 2),
        ("InverseGamma(a, b)", ["an inverse gamma kernel", RECURRENCE] * 2),
        ("Rayleigh(s)", [*["a gamma kernel, by substitution"] * 2, MOMENTS]),
        ("N(m, v)", [MOMENTS, MOMENTS, "complete the square", "a normal kernel"]),
    ],
)
def test_reasons_in_moments(distribution, expected):
    assert list_reasons(symstat.moments(f"X ~ {distribution}")) == expected


@pytest.mark.parametrize(
    ("model", "has_reason"),
    [
        ("X ~ Poisson(r); r ~ Gamma(a, b)", True),
        ("X ~ Poisson(r); pi(r) propto 1", False),
        ("X ~ Binomial(n, p); p ~ Uniform(0, 1)", False),
    ],
)
def test_exponents_are_added_only_where_the_prior_has_some(model, has_reason):
    assert ("add the exponents" in list_reasons(symstat.posterior(model))) == has_reason


def test_described_rules_match_the_catalogue():
    assert get_catalogue().get_entry("expectation.rule").keys() == {"select", *DESCRIBED_RULES}
