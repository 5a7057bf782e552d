"""The moments of an estimator that is linear in sums over the sample, or a polynomial in them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sympy import Add, Expr, Mul, S

from symstat.algebra.inequalities import Inequality
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.sections import SectionKind
from symstat.inference.estimation.estimators import Summand
from symstat.inference.estimation.risk import (
    PolynomialMoments,
    combine_conditions,
    compute_linear_cumulant,
    compute_polynomial_moments,
    compute_summand_variances,
)
from symstat.probability.expectations import Expectation, reduce_conditions
from symstat.syntax.build import make_equation, make_product, make_sum
from symstat.syntax.tree import ONE, IndexedReduction, Node
from symstat.tasks.risk.context import EstimatorContext, EstimatorMoments
from symstat.tasks.risk.enumeration import build_enumerated_moment
from symstat.tasks.sections.expectation.introduction import capitalize_statistic
from symstat.tasks.sections.expectation.variance import make_variance_formula
from symstat.tasks.sections.expectation.writer import (
    make_mean_node,
    make_signed_term,
    make_variance_node,
    to_expectation_rows,
)
from symstat.tasks.sections.results import arrange_rows
from symstat.verify.claims import Claim, ExpectationClaim


class SummandCumulant(NamedTuple):
    """The mean or the variance of the body of `summand`."""

    summand: Summand
    name: Node
    value: Expr


def write_linear_moments(
    constant: Expr, summands: Sequence[Summand], context: EstimatorContext
) -> EstimatorMoments:
    """Write the mean and the variance of `constant` plus the independent `summands`."""
    builder, to_relations = context.builder, context.writers[0].to_relations
    bodies = [(context.writers[s.source.sample_index], s.body) for s in summands]
    firsts = [writer.random_variable.compute_mean(body) for writer, body in bodies]
    seconds = [writer.random_variable.compute_mean(body**2) for writer, body in bodies]
    for first, second in zip(firsts, seconds, strict=True):
        first.require_decided("the estimator's mean")
        if not first.is_divergent:
            second.require_decided("the estimator's variance")

    builder.begin_section(SectionKind.MEAN)
    if any(first.is_divergent for first in firsts):
        builder.add_step(Message("risk.no_summand_mean", name=context.name))
        return EstimatorMoments()
    claims = list(dict.fromkeys(writer.build_claim(body) for writer, body in bodies))
    conditions = combine_conditions(firsts, context.scope)
    text = Message("risk.summand_means", conditions=chain_conditions(to_relations(conditions)))
    builder.add_step(text, *arrange_rows(claims, 3))
    means = []
    for summand, (writer, body), first in zip(summands, bodies, firsts, strict=True):
        writer.register_lemma(body)
        means.append(SummandCumulant(summand, writer.define_mean(body), first.value))
    mean = _write_cumulant(1, constant, means, conditions, context)

    builder.begin_section(SectionKind.VARIANCE)
    if any(second.is_divergent for second in seconds):
        builder.add_step(Message("risk.no_summand_variance", name=context.name))
        return EstimatorMoments(mean)
    conditions = combine_conditions([*firsts, *seconds], context.scope)
    values = compute_summand_variances(firsts, seconds, context.scope)
    variances = _write_summand_variances(summands, values, conditions, context)
    return EstimatorMoments(mean, _write_cumulant(2, S.Zero, variances, conditions, context))


def _write_summand_variances(
    summands: Sequence[Summand],
    values: Sequence[Expr],
    conditions: Sequence[Inequality],
    context: EstimatorContext,
) -> list[SummandCumulant]:
    relations, variances, claims = context.writers[0].to_relations(conditions), [], {}
    for summand, value in zip(summands, values, strict=True):
        writer, body = context.writers[summand.source.sample_index], summand.body
        name = make_variance_node(writer.to_random_tree(body))
        definition = make_variance_formula(writer.define_mean(body**2), writer.define_mean(body))
        context.builder.define_name(name, definition)
        statement = make_equation(name, definition, writer.to_tree(value))
        claims[name] = ExpectationClaim(statement, assumptions=relations)
        variances.append(SummandCumulant(summand, name, value))
    text = Message("risk.summand_variances", conditions=chain_conditions(relations))
    context.builder.add_step(text, *claims.values())
    return variances


def _write_cumulant(
    order: int,
    constant: Expr,
    cumulants: Sequence[SummandCumulant],
    conditions: tuple[Inequality, ...],
    context: EstimatorContext,
) -> Expectation:
    """Write the estimator's mean (`order` 1) or variance (`order` 2) from `cumulants`."""
    builder, writer, terms = context.builder, context.writers[0], []
    for (source, multiple, weight, _), name, _ in cumulants:
        sample = builder.model.samples[source.sample_index]
        term = make_product([builder.to_tree(weight**order), name])
        if sample.index is not None and not source.observation_index:
            size = builder.to_tree(sample.size)
            term = IndexedReduction("sum", term, sample.index.name, ONE, size)
        terms.append(make_signed_term(multiple**order, term, builder.to_tree))
    formula = make_sum([*terms, builder.to_tree(constant)])
    scope = reduce_conditions(conditions, context.scope)[0]
    pairs = ((cumulant.summand, cumulant.value) for cumulant in cumulants)
    value = compute_linear_cumulant(context.estimator, constant, pairs, order, scope)
    if order == 1:
        left = context.define_moment(1, formula)
    else:
        left, mean = make_variance_node(context.name), make_mean_node(context.name)
        square = build_enumerated_moment(context.estimator, 2, context.writers)
        builder.define_reference(left, make_variance_formula(square, mean) if square else formula)
    result = writer.to_tree(value)
    links = [("=", formula, None), ("=", result, None)]
    rows = builder.build_chain(left, links, writer.to_relations(conditions))
    builder.add_step(Message("risk.linear_cumulant", order=order), *to_expectation_rows(rows))
    builder.register_lemma(left, result)
    return Expectation(value, conditions)


def write_polynomial_moments(context: EstimatorContext) -> EstimatorMoments | None:
    """Write the estimator's moments, or return None if it is not a polynomial in sums."""
    builder, estimator = context.builder, context.estimator
    moments = compute_polynomial_moments(estimator, context.scope)
    if moments is None:
        return None
    mean_conditions = context.writers[0].to_relations(moments.mean.conditions)
    conditions = context.writers[0].to_relations(moments.variance.conditions)

    builder.begin_section(SectionKind.MEAN)
    if estimator.flat_expr != estimator.expr:
        terms = (
            estimator.simplify_coefficient(c) * Mul(*m) for m, c in moments.coefficients.items()
        )
        expanded = make_equation(context.name, capitalize_statistic(Add(*terms), builder))
        builder.add_step(Message("risk.expand"), Claim(expanded))
    claims = [context.writers[index].build_claim(body) for index, body in moments.required_means]
    text = Message("risk.required_moments", conditions=chain_conditions(conditions))
    builder.add_step(text, *arrange_rows(claims, 2))
    _write_monomial_means(moments, context)
    mean_name, mean = context.define_moment(1), builder.to_tree(moments.mean.value)
    claim = ExpectationClaim(make_equation(mean_name, mean), assumptions=mean_conditions)
    builder.add_step(Message("risk.polynomial_mean"), claim)
    builder.register_lemma(mean_name, mean)

    builder.begin_section(SectionKind.VARIANCE)
    name, variance = make_variance_node(context.name), builder.to_tree(moments.variance.value)
    definition = make_variance_formula(context.define_moment(2), mean_name)
    builder.define_name(name, definition)
    claim = ExpectationClaim(make_equation(name, definition, variance), assumptions=conditions)
    builder.add_step(Message("risk.polynomial_variance"), claim)
    builder.register_lemma(name, variance)
    return EstimatorMoments(moments.mean, moments.variance)


def _write_monomial_means(moments: PolynomialMoments, context: EstimatorContext) -> None:
    builder, claims = context.builder, []
    conditions = context.writers[0].to_relations(moments.mean.conditions)
    for factors in filter(None, moments.monomial_means):
        monomial = replace(context.estimator, expr=Mul(*factors))
        name = make_mean_node(capitalize_statistic(monomial.expr, builder))
        if definition := build_enumerated_moment(monomial, 1, context.writers):
            builder.define_reference(name, definition)
        statement = make_equation(name, builder.to_tree(moments.monomial_means[factors]))
        claims.append(ExpectationClaim(statement, assumptions=conditions))
    builder.add_step(Message("risk.monomial_means"), *claims, punctuation=",")
