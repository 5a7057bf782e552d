"""The sections that derive the distribution of the sample maximum, the minimum, or both."""

from dataclasses import replace

from sympy import Symbol

from symstat.algebra.functions import Aggregate
from symstat.algebra.inequalities import Inequality
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.distributions.distribution import Piece
from symstat.distributions.expectation import build_range_integral, rename_variable
from symstat.distributions.formulas import make_interval
from symstat.probability.expectations import build_interior_scope
from symstat.probability.extrema import (
    ExtremumDistribution,
    find_conditional_minimum,
    find_extremum_distribution,
)
from symstat.syntax.build import make_equation, make_relation, make_sum
from symstat.syntax.tree import (
    Apply,
    Deriv,
    Neg,
    Node,
    Pow,
    Sym,
    make_variable,
    substitute_variables,
)
from symstat.tasks.risk.context import EstimatorContext, Reduction
from symstat.tasks.sections.expectation.introduction import capitalize_statistic
from symstat.tasks.sections.expectation.writer import ExpectationWriter
from symstat.verify.claims import Claim, ExpectationClaim


def write_extremum(
    extremum: Aggregate,
    writer: ExpectationWriter,
    context: EstimatorContext,
    determines_estimator: bool = True,
) -> Reduction | None:
    """Write the distribution of `extremum`, or return None if it has no closed form.

    `determines_estimator` is true if the estimator depends on the sample through `extremum` only.
    """
    builder, x = context.builder, writer.to_tree(writer.random_variable.symbol)
    column = next(iter(extremum.body.free_symbols & {*builder.model.observed}))
    distribution = find_extremum_distribution(extremum, column, writer.random_variable)
    if distribution is None:
        return None
    is_maximum, name = distribution.is_maximum, builder.create_symbol("M", "Y", "V")
    function = context.estimator.expr.xreplace({extremum: distribution.function})
    extremum_writer = ExpectationWriter(builder, distribution.variable, (name,))

    heading = Message("risk_distributions.extremum_heading", is_maximum=is_maximum)
    builder.begin_section(SectionKind.SAMPLING_DISTRIBUTION, heading)
    definition = builder.define_name(name, capitalize_statistic(distribution.statistic, builder))
    event = Apply(Sym("P"), (make_relation(name, "<=" if is_maximum else ">=", x),))
    probability = Pow(
        _build_interval_integral(distribution, writer), builder.to_tree(extremum.size)
    )
    builder.define_name(event, probability)
    if determines_estimator:
        claim = Claim(make_equation(context.name, extremum_writer.to_random_tree(function)))
        opening = Message("risk_distributions.estimator_is", equation=claim, definition=definition)
    else:
        opening = Message("risk_distributions.let", definition=definition)
    statement = make_equation(event, probability, writer.to_tree(distribution.probability))
    builder.add_step(
        join_sentences(opening, Message("risk_distributions.cdf", is_maximum=is_maximum, x=x)),
        ExpectationClaim(statement, assumptions=(distribution.support,)),
    )
    _write_density(distribution, writer)
    return Reduction(extremum_writer, function, function**2)


def _build_interval_integral(distribution: ExtremumDistribution, writer: ExpectationWriter) -> Node:
    """Return the probability that one observation is in `distribution.interval`, unevaluated."""
    z = writer.to_tree(writer.random_variable.dummy)
    renamed = rename_variable(writer.random_variable.distribution, z)
    interval = make_interval(z, *((writer.to_tree(end), True) for end in distribution.interval))
    return build_range_integral(renamed.density, Piece(renamed.density, interval), renamed)


def _write_density(distribution: ExtremumDistribution, writer: ExpectationWriter) -> None:
    """Write the density as the derivative, or the difference, of `distribution.probability`."""
    symbol, support = writer.random_variable.symbol, (distribution.support,)
    x, probability = writer.to_tree(symbol), writer.to_tree(distribution.probability)
    if writer.is_discrete:
        neighbor = writer.to_tree(symbol - 1 if distribution.is_maximum else symbol + 1)
        left = make_sum([probability, Neg(substitute_variables(probability, {x: neighbor}))])
    else:
        left = Deriv(probability, x) if distribution.is_maximum else Neg(Deriv(probability, x))
    claim = Claim(make_equation(left, writer.to_tree(distribution.density)), assumptions=support)
    writer.builder.add_step(
        Message("risk_distributions.density", is_discrete=writer.is_discrete),
        Row(claim if len(claim.statement.operands) > 1 else left, side_formulas=support),
    )


def write_joint_extrema(
    minimum: Aggregate, maximum: Aggregate, writer: ExpectationWriter, context: EstimatorContext
) -> Reduction | None:
    """Write the estimator's moments given `maximum`, or return None if they have no closed form."""
    builder, size = context.builder, maximum.size
    x, low = writer.random_variable.symbol, writer.random_variable.endpoints[0]
    is_one_column = minimum.body == maximum.body and maximum.body.is_Symbol
    if writer.is_discrete or low.is_infinite or not is_one_column:
        return None
    builder.add_assumptions([Inequality(size - 1)])
    u = Symbol(builder.create_symbol("u", "w", "y").name)
    observation = replace(writer.random_variable, outer_scope=build_interior_scope(builder.scope))
    conditional = find_conditional_minimum(observation, size, u)
    if conditional is None:
        return None
    function = context.estimator.expr.xreplace({minimum: u, maximum: x})
    means = [conditional.variable.compute_mean(function**order) for order in (1, 2)]
    if any(mean.conditions or not mean.is_closed for mean in means):
        return None
    reduction = write_extremum(
        maximum, replace(writer, random_variable=observation), context, determines_estimator=False
    )
    assert reduction is not None
    (maximum_name,) = reduction.writer.random_symbols
    minimum_name = builder.create_symbol(u.name.upper(), "W")
    minimum_writer = ExpectationWriter(builder, conditional.variable, (minimum_name,))
    survival = Pow(minimum_writer.to_tree(conditional.probability), builder.to_tree(size - 1))
    builder.restrict_verification(make_variable(u.name), writer.to_tree(low), writer.to_tree(x))
    given = make_equation(maximum_name, writer.to_tree(x))
    distribution = conditional.variable.distribution
    definition = builder.define_name(minimum_name, capitalize_statistic(minimum, builder))
    density = make_equation(Neg(Deriv(survival, make_variable(u.name))), distribution.density)
    builder.add_step(
        Message("risk_distributions.minimum", given=given, x=writer.to_tree(x), minimum=definition),
        Row(Claim(density), side_formulas=distribution.support),
    )
    claims = []
    for order, mean in enumerate(means, 1):
        moment = replace(context.define_moment(order), given=(given,))
        builder.define_name(moment, minimum_writer.build_definition(function**order))
        claims.append(ExpectationClaim(make_equation(moment, writer.to_tree(mean.value))))
    builder.add_step(Message("risk_distributions.conditional_moments"), *claims)
    builder.add_remark(Message("risk_distributions.average", maximum=maximum_name))
    return Reduction(reduction.writer, means[0].value, means[1].value)
