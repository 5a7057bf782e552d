"""Writes the mean, variance, mode and evidence of a posterior in a named family."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

from sympy import Add, Expr

from symstat.algebra.inequalities import assume_inequality
from symstat.algebra.scope import Role
from symstat.algebra.simplify import count_nodes, factor_expression
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.inference.bayes.update import (
    PosteriorUpdate,
    WeightedAverage,
    compute_log_evidence,
    match_weighted_average,
)
from symstat.probability.kernels import make_distribution
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    extend_relation,
    make_call,
    make_dotted_product,
    make_equation,
    make_sum,
)
from symstat.syntax.tree import Apply, Div, Node, Relation, walk_tree
from symstat.tasks.sections.bayes.family_summaries import (
    SUMMARY_OPERATORS,
    SummaryCase,
    attach_conditions,
    define_summaries,
    list_summary_cases,
)
from symstat.tasks.sections.bayes.recognition import UnivariateNotation, build_posterior_node
from symstat.tasks.sections.numbers import build_value_claim, list_input_claims
from symstat.verify.claims import Claim, MaximumClaim
from symstat.verify.evidence import Evidence, Method

MAX_EXPANDED_SIZE = 20  # a longer formula is left in the names of the updated parameters
MAX_WEIGHT_SIZE = 20


def write_summaries(
    update: PosteriorUpdate,
    notation: UnivariateNotation,
    arguments: Sequence[Expr],
    prior_mean: SummaryCase | None,
    builder: ScalarBuilder,
) -> tuple[dict[str, Quantity], list[Relation], list[Expr]]:
    """Write the summaries. Return the results, their conditions and the log evidence's terms."""
    trees = list(map(builder.to_tree, arguments))
    posterior = make_distribution(update.family, trees, update.prior.parameter)
    cases = {
        key: list_summary_cases(update.family, key, posterior.arguments, builder)
        for key in SUMMARY_OPERATORS
    }
    names = define_summaries(
        notation.notation.density, notation.low, notation.high, builder, cases["mean"]
    )

    builder.begin_section(SectionKind.POSTERIOR_SUMMARY)
    for key, name in names.items():
        if not cases[key]:
            builder.add_step(Message("family_summaries.missing", key=key))
        elif key != "mean" or not _write_weighted_average(
            name, cases[key][0], prior_mean, update, builder
        ):
            _write_summary(key, name, cases[key][0], notation, builder)

    # Looked up before the example, whose claims only substitute numbers into these formulas.
    step_evidence = {key: builder.find_evidence(name) for key, name in names.items()}
    selected = {key: case for key in names if (case := _select_case(cases[key], builder))}
    values: dict[Node, Expr] = {names[key]: case.value for key, case in selected.items()}
    evidence = compute_log_evidence(update.kernel, posterior.density, builder.likelihood)
    if update.prior.is_proper:
        write_evidence(evidence, notation.notation.evidence, builder)
        values[make_call("log", notation.notation.evidence)] = Add(*evidence)
    if _write_example(update, arguments, values, builder):
        _write_case_remarks(cases, selected, builder)

    results = {}
    for key, case in selected.items():
        is_displayed = case is cases[key][0]
        case_evidence = (
            step_evidence[key] if is_displayed else Evidence(Method.THEOREM, "family_summary")
        )
        result = replace(builder.build_quantity(case.value), evidence=case_evidence)
        results[key] = attach_conditions(result, case.conditions, builder)
    conditions = [condition for result in results.values() for condition in result.conditions]
    if update.prior.is_proper:
        results["log_evidence"] = build_log_evidence(evidence, notation.notation.evidence, builder)
    return results, conditions, evidence


def _write_case_remarks(
    cases: Mapping[str, Sequence[SummaryCase]],
    selected: Mapping[str, SummaryCase],
    builder: ScalarBuilder,
) -> None:
    """Write a remark on each summary whose `selected` case is not the first of its `cases`."""
    for key in filter(cases.get, cases):
        if key not in selected:
            builder.add_remark(Message("family_summaries.missing_for_data", key=key))
        elif selected[key] is not cases[key][0]:
            builder.add_remark(Message("family_summaries.at_boundary", key=key))


def _build_statement(name: Apply, value: Expr, builder: ScalarBuilder) -> Relation:
    """Return `name = value`, and also `value` with its aliases expanded if that is short."""
    expanded = builder.statistics.expand_aliases(value)
    parts = (part for part in walk_tree(builder.to_tree(expanded)) if isinstance(part, Div))
    if expanded != value and any(
        isinstance(p, Div) for part in parts for p in walk_tree(part) if p is not part
    ):
        expanded = factor_expression(expanded, builder.scope)  # no fractions of fractions
    forms = [value, expanded] if count_nodes(expanded) <= MAX_EXPANDED_SIZE else [value]
    return make_equation(
        name, *(builder.to_tree(builder.likelihood.substitute_totals(form)) for form in forms)
    )


def _write_summary(
    key: str, name: Apply, case: SummaryCase, notation: UnivariateNotation, builder: ScalarBuilder
) -> None:
    statement = _build_statement(name, case.value, builder)
    claim = Claim(statement, assumptions=case.conditions)
    if key == "mode":
        claim = MaximumClaim(
            statement, notation.notation.joint, notation.variable, assumptions=case.conditions
        )
    builder.add_step(
        Message("family_summaries.summary", key=key, conditions=chain_conditions(case.conditions)),
        claim,
    )


def _write_weighted_average(
    name: Apply,
    mean: SummaryCase,
    prior_mean: SummaryCase | None,
    update: PosteriorUpdate,
    builder: ScalarBuilder,
) -> bool:
    """Write `mean` as a weighted average with `prior_mean`. Return False if it is not one."""
    if prior_mean is None:
        return False
    scope = reduce(assume_inequality, prior_mean.inequalities, builder.scope)
    expanded = builder.statistics.expand_aliases(mean.value)
    average = match_weighted_average(expanded, prior_mean.value, builder.likelihood, scope)
    if average is None or count_nodes(average.prior_weight) > MAX_WEIGHT_SIZE:
        return False
    pairs = (average.prior_weight, prior_mean.value), (average.data_weight, average.estimate)
    weighted = make_sum(make_dotted_product(map(builder.to_tree, pair)) for pair in pairs)
    statement = extend_relation(_build_statement(name, mean.value, builder), "=", weighted)
    builder.add_step(
        Message(
            "family_summaries.weighted_average", conditions=chain_conditions(prior_mean.conditions)
        ),
        Claim(statement, assumptions=(*mean.conditions, *prior_mean.conditions)),
    )
    _write_weight_interpretation(average, update, builder)
    return True


def _write_weight_interpretation(
    average: WeightedAverage, update: PosteriorUpdate, builder: ScalarBuilder
) -> None:
    samples = builder.model.samples
    if update.kernel.is_quadratic:
        builder.add_remark(Message("family_summaries.precision_weights"))
    elif len(samples) == 1 and samples[0].index is not None:
        prior_sample_size = factor_expression(
            samples[0].size * average.prior_weight / average.data_weight, builder.scope
        )
        if builder.scope.get_role(prior_sample_size) <= Role.KNOWN:
            count, size = builder.to_tree(prior_sample_size), builder.to_tree(samples[0].size)
            builder.add_remark(
                Message("family_summaries.prior_sample_size", count=count, size=size)
            )


def write_evidence(
    terms: Sequence[Expr], name: Apply, builder: ScalarBuilder, is_checked: bool = True
) -> None:
    """Write the evidence, whose logarithm is the sum of `terms`. Verify it if `is_checked`."""
    is_discrete = all(sample.distribution.discrete for sample in builder.model.samples)
    statement = make_equation(name, exponentiate_to_tree(terms, builder.scope))
    builder.begin_section(SectionKind.EVIDENCE)
    builder.add_step(
        Message("family_summaries.evidence", is_discrete=is_discrete),
        Claim(statement) if is_checked else statement,
    )


def build_log_evidence(terms: Sequence[Expr], name: Apply, builder: ScalarBuilder) -> Quantity:
    """Return the sum of `terms` as a result that refers to the statement of the evidence `name`."""
    return replace(builder.build_quantity(Add(*terms)), evidence=builder.find_evidence(name))


def _select_case(cases: Sequence[SummaryCase], builder: ScalarBuilder) -> SummaryCase | None:
    """Return the first of `cases` whose conditions the user's numbers do not violate."""
    evaluate = builder.calculator.evaluate_condition
    return next((case for case in cases if False not in map(evaluate, case.conditions)), None)


def _write_example(
    update: PosteriorUpdate,
    arguments: Sequence[Expr],
    values: Mapping[Node, Expr],
    builder: ScalarBuilder,
) -> bool:
    """Write `values` at the user's numbers. Return False if those do not fix the posterior."""
    claims = list(
        filter(None, (build_value_claim([builder.to_tree(a)], builder) for a in arguments))
    )
    for name, value in values.items():
        # The mode's formula is that of the case which the user's numbers select.
        is_mode = isinstance(name, Apply) and name.head.name == "mode"
        (builder.register_value if is_mode else builder.register_formula)(
            name, builder.to_tree(value)
        )
    value_claims = list(filter(None, (build_value_claim([name], builder) for name in values)))
    input_claims = list_input_claims(map(builder.to_tree, update.parameters), builder)
    if len(claims) < len(arguments) or not value_claims or not input_claims:
        return False
    builder.begin_section(SectionKind.DATA)
    text = Message(
        "family_summaries.example",
        inputs=input_claims,
        parameters=[claim for claim in claims if claim.statement.ops],
        is_rounded=any("approx" in claim.statement.ops for claim in claims),
        distribution=build_posterior_node(update, [c.statement.operands[-1] for c in claims]),
    )
    builder.add_step(text, Row(value_claims[0], side_formulas=tuple(value_claims[1:])))
    return True
