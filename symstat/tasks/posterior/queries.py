"""Queries on a posterior: an interval, a probability, a mean, a Bayes factor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from sympy import Add, Expr, S, Symbol, Tuple

from symstat.algebra.functions import IntervalIndicator
from symstat.algebra.inequalities import make_inequality
from symstat.algebra.scope import Bound
from symstat.derivation.messages import Message
from symstat.derivation.results import Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.bayes.normalization import compute_bayes_factor
from symstat.model.options import PosteriorQueries
from symstat.probability.integration_range import IntegrationRange, clip_range, solve_for_limits
from symstat.probability.numeric_kernel import translate_integration_errors
from symstat.syntax.build import make_equation
from symstat.syntax.tree import Apply, Div, Relation
from symstat.tasks.posterior.intervals import write_interval
from symstat.tasks.posterior.targets import find_independent_marginals, write_target
from symstat.tasks.sections.bayes.moments import make_conditional_operator
from symstat.tasks.sections.bayes.parameter_distribution import (
    ParameterDistribution,
    attach_evidence,
    write_value_remark,
)
from symstat.tasks.sections.numbers import build_value_claim, substitute_values
from symstat.verify.claims import Claim


def write_queries(
    queries: PosteriorQueries,
    joint: ParameterDistribution,
    marginals: Mapping[Symbol, ParameterDistribution],
) -> dict[str, Quantity]:
    """Write a section for each of the level, the event and the target of `queries`."""
    builder, results = joint.builder, dict[str, Quantity]()
    if queries.level is not None:
        heading = Message("posterior_queries.interval_heading", count=len(builder.parameters))
        builder.begin_section(SectionKind.INTERVALS, heading)
        if not marginals:
            raise CannotDerive("symstat needs a marginal posterior in closed form for an interval.")
        for theta, marginal in marginals.items():
            suffix = f"[{theta.name}]" if len(builder.parameters) > 1 else ""
            results |= {k + suffix: v for k, v in write_interval(queries.level, marginal).items()}
    if queries.event is not None:
        results |= _write_event(queries.event, joint, marginals)
    if queries.target is not None:
        results |= write_target(queries.target, queries.level, joint, marginals)
    return results


def write_bayes_factor(
    null: Mapping[Symbol, Expr],
    likelihood: Apply,
    evidence: Apply,
    terms: Sequence[Expr],
    builder: ScalarBuilder,
) -> Quantity:
    """Write the Bayes factor for `null`. `terms` are those of the logarithm of `evidence`."""
    formula = compute_bayes_factor(null, terms, builder.likelihood)
    values = {builder.to_tree(theta): builder.to_tree(value) for theta, value in null.items()}
    name = builder.create_symbol("B_01", "B_0")
    ratio = Div(substitute_values(likelihood, values), evidence)
    builder.define_reference(name, ratio)
    builder.register_formula(name, builder.to_tree(formula))
    builder.begin_section(SectionKind.BAYES_FACTOR)
    equations = [make_equation(*pair) for pair in values.items()]
    builder.add_step(
        Message("posterior_queries.bayes_factor", null=equations),
        Claim(make_equation(name, ratio, builder.to_tree(formula))),
    )
    write_value_remark([build_value_claim([name], builder)], builder)
    return builder.build_quantity(formula)


def _write_event(
    event: Relation, joint: ParameterDistribution, marginals: Mapping[Symbol, ParameterDistribution]
) -> dict[str, Quantity]:
    builder = joint.builder
    builder.begin_section(SectionKind.EVENT)
    sides = Tuple(*map(builder.to_sympy, event.operands))
    parameters = [theta for theta in builder.model.parameters if sides.has(theta)]
    if len(parameters) == 1 and parameters[0] in marginals:
        return _write_probability(event, marginals[parameters[0]])
    if len(parameters) == 2 and (pair := find_independent_marginals(sides, joint, marginals)):
        return _write_comparison(event, *pair)
    raise CannotDerive(
        "symstat needs an event about one parameter, whose marginal posterior it has, or "
        "about two that are continuous and independent.",
        event.span,
    )


def _find_event_limits(
    event: Relation, limits: IntegrationRange, builder: ScalarBuilder
) -> tuple[Bound, Bound]:
    inequalities = [
        make_inequality(builder.to_sympy(left), comparison, builder.to_sympy(right))
        for left, operator, right in event.iterate_links()
        for comparison in (("<=", ">=") if operator == "=" else (operator,))
    ]
    return solve_for_limits(inequalities, limits, builder)


def _write_comparison(
    event: Relation, inner: ParameterDistribution, outer: ParameterDistribution
) -> dict[str, Quantity]:
    """Write the probability of `event` under `inner`, averaged over the independent `outer`."""
    builder, name = inner.builder, make_conditional_operator("P", event, inner)
    low, high = _find_event_limits(event, inner.ranges[0], builder)
    subrange, limits = clip_range(low, high, inner.ranges[0], builder), outer.ranges[0]
    meaning = outer.build_mean_definition(subrange.build_integral_tree(inner.density, builder))
    parameters = builder.to_tree(subrange.symbol), builder.to_tree(limits.symbol)
    builder.add_step(
        Message("posterior_queries.comparison", parameters=parameters), make_equation(name, meaning)
    )
    value = None
    bounds = (builder.to_tree(bound.value) for bound in (low, high) if not bound.value.is_infinite)
    if inner.can_evaluate() and outer.can_evaluate(*bounds):
        with translate_integration_errors():
            value = outer.kernel.compute_mean_probability(inner.kernel, low.value, high.value)
        outer.write_value(name, value)
    conditional = subrange.build_integral(Add(*inner.summands))
    formula = limits.build_integral(conditional * Add(*outer.summands))
    return {"probability": attach_evidence(builder.make_quantity(formula, value), name, builder)}


def _write_probability(event: Relation, marginal: ParameterDistribution) -> dict[str, Quantity]:
    """Write the probability of `event`, which is about the one parameter of `marginal`."""
    builder, limits = marginal.builder, marginal.ranges[0]
    low, high = _find_event_limits(event, limits, builder)
    name = make_conditional_operator("P", event, marginal)
    subject = Message("posterior_queries.probability")
    if marginal.point_masses:
        indicator = IntervalIndicator(
            limits.symbol, low.value, high.value, int(low.closed), int(high.closed)
        )
        mean = marginal.write_mean(subject, name, indicator)
    else:
        subrange = clip_range(low, high, limits, builder)
        compute_value = partial(marginal.kernel.compute_probability, subrange)
        # The difference of two tails can cancel, so the value comes from quadrature.
        unstable = replace(marginal, is_numerically_stable=False)
        mean = unstable.write_mean(subject, name, S.One, [subrange], compute_value)
    if mean is None:
        return {}
    return {"probability": attach_evidence(builder.make_quantity(*mean), name, builder)}
