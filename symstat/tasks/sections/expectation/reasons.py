"""The reason beside a line of an expectation, derived from the rule that evaluated it."""

from symstat.derivation.messages import Rule

# The cases of the catalogue entry `expectation.rule`.
DESCRIBED_RULES = frozenset(
    {"power", "exponential", "by_parts", "derivative", "listed", "powers"}
    | {"beta", "beta_prime", "beta-binomial", "normal", "normal_moments", "wald"}
    | {"gamma", "inverse_gamma", "gamma_substitution"}
    | {"geometric", "exponential series", "logarithmic", "binomial", "negative binomial"}
)


def describe_rule(rule: str, term_count: int) -> Rule | None:
    """Return the reason for evaluating `term_count` terms by `rule`, or None if there is none."""
    if rule in DESCRIBED_RULES:
        return Rule("expectation.rule", rule=rule)
    return Rule("expectation.rule", rule="listed") if term_count > 1 else None
