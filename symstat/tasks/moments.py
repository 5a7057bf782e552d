"""The mean, the variance and the moment generating function of one observation."""

from dataclasses import replace

from sympy import Symbol

from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.results import Derivation, Status
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.expectations import Expectation
from symstat.probability.moments import differentiate_mgf, is_mgf_preferred
from symstat.probability.tails import analyze_tails
from symstat.syntax.build import make_equation, make_product, make_relation
from symstat.syntax.tree import ZERO, Apply, LimitNode
from symstat.tasks.sections.expectation.mgf import MGF_CHECK_RANGE, write_mgf
from symstat.tasks.sections.expectation.variance import write_variance
from symstat.tasks.sections.expectation.writer import ExpectationWriter, check_independence
from symstat.tasks.sections.introduction import (
    build_ranges,
    describe_data,
    write_constants,
    write_model,
)
from symstat.tasks.sections.results import NamedResult, ResultSet
from symstat.verify.claims import Claim, ExpectationClaim

SECTIONS_BY_ORDER = {1: SectionKind.MEAN, 2: SectionKind.VARIANCE}


def derive_moments(model: Model, inputs: Inputs) -> Derivation:
    check_independence(model, "A moment")
    (sample, *others), t = model.samples, list(model.scope.domains)[-1]
    if others or len(sample.variables) > 1:
        message = "symstat derives the moments of one variable at a time."
        raise CannotDerive(message, model.samples[-1].distribution.node.span)
    builder = ScalarBuilder(Likelihood(StatisticRegistry(model)), inputs)
    builder.restrict_verification(builder.to_tree(t), *MGF_CHECK_RANGE)
    write_model(builder, separator=";")
    write_constants(builder, excluding=[t])
    writer, results = ExpectationWriter.from_sample(sample, builder), ResultSet(builder)
    x, name = writer.random_variable.symbol, writer.random_symbols[0]
    ranges = build_ranges(model.parameters, builder)
    builder.add_remark(
        Message("moments.goal", is_sample=sample.index is not None, variable=name, ranges=ranges)
    )

    mgf = write_mgf(t, writer) if is_mgf_preferred(writer.random_variable, t) else None
    means = _write_integrals(writer) if mgf is None else _write_derivatives(mgf, t, writer)
    if means:
        conditions = writer.to_relations(means[0].conditions)
        results["mean"] = NamedResult(writer.define_mean(x), means[0].value, conditions)
    if len(means) == 2:
        results["variance"] = write_variance(name, writer.define_mean(x**2), means, writer)
    if mgf := mgf or write_mgf(t, writer):
        results["mgf"] = mgf
    results.write_summary(writer.to_tree)
    results.write_values()

    status: Status = "closed_form" if all(mean.is_closed for mean in means) else "implicit"
    if family := sample.distribution.display_name:
        title = Message("titles.family_moments", family=family)
    else:
        title = Message("titles.moments", data=describe_data(model))
    return results.build_derivation("moments", title, status if means else "none")


def _write_integrals(writer: ExpectationWriter) -> list[Expectation]:
    """Write the first two moments from their definitions, and return those that exist."""
    builder, x, means = writer.builder, writer.random_variable.symbol, []
    for order, section in SECTIONS_BY_ORDER.items():
        builder.begin_section(section)
        mean = writer.random_variable.compute_mean(x**order)
        if mean.is_divergent:
            _write_divergence(order, writer)
            break
        mean.require_decided("the mean" if order == 1 else "the variance")
        conditions = chain_conditions(writer.to_relations(mean.conditions))
        builder.add_step(
            Message("moments.integral", order=order, conditions=conditions),
            *writer.build_rows(writer.define_mean(x**order), x**order),
        )
        if conditions and mean.conditions_are_necessary:
            builder.add_remark(Message("moments.otherwise", order=order, is_sum=writer.is_discrete))
        if not mean.is_closed:
            builder.add_remark(Message("moments.no_closed_form", is_sum=writer.is_discrete))
        writer.register_lemma(x**order)
        means.append(mean)
    return means


def _write_divergence(order: int, writer: ExpectationWriter) -> None:
    """Write that the moment of `order` diverges, with the power of the tail if that is known."""
    builder, x = writer.builder, writer.random_variable.symbol
    definition = writer.build_definition(x**order)
    conclusion = Message("moments.no_moment", order=order, variable=writer.random_symbols[0])
    tails = filter(None, analyze_tails(writer.random_variable))
    tail = next((tail for tail in tails if tail.power is not None), None)
    if tail is None or tail.power is None or tail.endpoint < 0:
        is_sum = writer.is_discrete
        builder.add_step(
            Message("moments.diverges", is_sum=is_sum, formula=definition, conclusion=conclusion)
        )
        return
    scaled_density = make_product([writer.to_tree(x**tail.power), builder.densities[0]])
    limit = LimitNode(scaled_density, writer.to_tree(x), writer.to_tree(tail.endpoint))
    text = Message("moments.power_tail", power=writer.to_tree(x**-tail.power))
    builder.add_step(text, Claim(make_relation(limit, ">", ZERO)))
    builder.add_remark(Message("moments.tail_diverges", formula=definition, conclusion=conclusion))


def _write_derivatives(mgf: NamedResult, t: Symbol, writer: ExpectationWriter) -> list[Expectation]:
    """Write and return the first two moments as the derivatives of `mgf` at `t` = 0."""
    builder, variable = writer.builder, writer.random_variable
    assert isinstance(mgf.name, Apply)
    derivative, means = mgf.expr, []
    for order, section in SECTIONS_BY_ORDER.items():
        derivative, value = differentiate_mgf(derivative, t, variable.outer_scope)
        name, function = replace(mgf.name, primes=order), variable.symbol**order
        builder.begin_section(section)
        builder.add_step(
            Message("moments.first_derivative", variable=writer.random_symbols[0])
            if order == 1
            else Message("moments.second_derivative"),
            Claim(make_equation(name, writer.to_tree(derivative)), assumptions=mgf.conditions),
            punctuation=",",
        )
        sides = writer.define_mean(function), replace(name, args=(ZERO,)), writer.to_tree(value)
        claim = ExpectationClaim(make_equation(*sides))
        builder.add_step(Message("moments.derivative_at_zero"), claim)
        means.append(Expectation(value))
        writer.register_lemma(function, means[-1])
    return means
