"""The moments of an estimator that is a function of one statistic with a known distribution."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr, Symbol, exp

from symstat.algebra.functions import Aggregate, SampleMaximum, SampleMinimum, SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Domain, Role
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.distribution import Distribution, find_family
from symstat.inference.estimation.estimator_forms import list_pole_conditions
from symstat.inference.estimation.risk import combine_conditions
from symstat.inference.estimation.statistic_functions import (
    compute_cochran_parameters,
    find_undefined_endpoint,
    is_centered_sum_of_squares,
    simplify_integrand,
)
from symstat.probability.expectations import Expectation, RandomVariable, build_interior_scope
from symstat.probability.kernels import make_distribution
from symstat.probability.sampling_distributions import find_sum_distribution
from symstat.syntax.build import make_equation, make_relation
from symstat.syntax.tree import Div, Pow, Relation, Sym
from symstat.tasks.risk.context import EstimatorContext, EstimatorMoments, Reduction
from symstat.tasks.risk.estimator_definition import write_size_conditions
from symstat.tasks.risk.extrema import write_extremum, write_joint_extrema
from symstat.tasks.sections.expectation.introduction import capitalize_statistic
from symstat.tasks.sections.expectation.mgf import MGF_CHECK_RANGE, to_bound_relation
from symstat.tasks.sections.expectation.variance import write_variance
from symstat.tasks.sections.expectation.writer import ExpectationWriter, make_mean_node
from symstat.verify.claims import Claim, ExpectationClaim


def write_distribution_moments(context: EstimatorContext) -> EstimatorMoments | None:
    """Write the estimator's moments from the distribution of a statistic that determines it.

    Return None if there is no such statistic, or if its distribution is not found.
    """
    estimator, model = context.estimator, context.builder.model
    source, *others = estimator.find_sources(estimator.expr)
    if others or source.observation_index:
        return None
    writer = context.writers[source.sample_index]
    if model.samples[source.sample_index].index is None:
        return _write_moments(Reduction(writer, estimator.expr, estimator.expr**2), context)
    atoms = estimator.find_random_atoms(estimator.expr)
    covariates = model.scope.find_columns() - {*model.observed}
    if any(expr.has(*covariates) for expr in (writer.random_variable.density, *atoms)):
        return None
    reduction = _write_distribution(atoms, source.sample_index, context)
    if reduction is None:
        return None
    moments, statistic = _write_moments(reduction, context), reduction.writer.random_variable
    if not isinstance(atoms[0], SampleSum):
        return moments
    mean = statistic.compute_mean(statistic.symbol).value
    return moments._replace(value_at_mean=reduction.function.xreplace({statistic.symbol: mean}))


def _write_distribution(
    atoms: Sequence[Expr], sample_index: int, context: EstimatorContext
) -> Reduction | None:
    """Write the distribution of `atoms`, the statistics in the estimator, or return None."""
    builder, sample = context.builder, context.builder.model.samples[sample_index]
    match sorted(atoms, key=lambda atom: isinstance(atom, SampleMaximum)):
        case [SampleMinimum() as minimum, SampleMaximum() as maximum]:
            writer = ExpectationWriter.from_sample(sample, builder)
            return write_joint_extrema(minimum, maximum, writer, context)
        case [SampleMinimum() | SampleMaximum() as extremum]:
            return write_extremum(extremum, ExpectationWriter.from_sample(sample, builder), context)
        case [SampleSum() as total]:
            write_total = _write_sum_of_squares if total.body.has(Aggregate) else _write_sum
            return write_total(total, context.writers[sample_index], context)
    return None


def _write_sum(
    total: SampleSum, writer: ExpectationWriter, context: EstimatorContext
) -> Reduction | None:
    """Write the distribution of `total` from its mgf, or return None if it is not recognized."""
    builder, size = context.builder, total.size
    t = Symbol(builder.create_symbol("t", "u", "w").name)
    name, s = _create_statistic_symbols(builder)
    builder.statistics.scope = builder.scope.declare_symbol(t, Domain(Role.KNOWN))
    observation = replace(writer.random_variable, outer_scope=build_interior_scope(builder.scope))
    writer = replace(writer, random_variable=observation)
    result = find_sum_distribution(total.body, size, observation, t, s, builder.model)
    if result is None:
        return None
    sign, shift, summand, mgf, distribution = result
    function = context.estimator.expr.xreplace({total: sign * (s + size * shift)})
    if distribution.discrete:
        write_size_conditions(list_pole_conditions(function, s, size), builder)
    reduction = _build_reduction(distribution, name, function, builder)
    builder.restrict_verification(builder.to_tree(t), *MGF_CHECK_RANGE)
    heading = Message("risk_distributions.sum_heading")
    _write_reduction(heading, SampleSum(summand, *total.args[1:]), reduction, context)

    conditions = tuple(to_bound_relation(condition, t, writer) for condition in mgf.conditions)
    product = Pow(writer.define_mean(exp(t * summand)), builder.to_tree(size))
    sum_mgf = make_mean_node(reduction.writer.to_random_tree(exp(t * s)))
    value = writer.to_tree(mgf.value**size)
    builder.define_name(sum_mgf, product)
    builder.add_step(
        Message("risk_distributions.mgf_product", conditions=chain_conditions(conditions)),
        ExpectationClaim(make_equation(sum_mgf, product, value), assumptions=conditions),
    )
    family_mgf = make_equation(reduction.writer.build_definition(exp(t * s)), value)
    builder.add_step(
        Message("risk_distributions.mgf_family", family=distribution.display_name),
        ExpectationClaim(family_mgf, assumptions=conditions),
        punctuation=",",
    )
    statement = _build_distribution_statement(name, distribution)
    builder.add_remark(Message("risk_distributions.mgf_uniqueness", statement=statement))
    return reduction


def _write_sum_of_squares(
    total: SampleSum, writer: ExpectationWriter, context: EstimatorContext
) -> Reduction | None:
    """Write the distribution of `total` if it is the centered sum of squares of a normal sample."""
    builder, normal = context.builder, writer.random_variable.distribution
    x, gamma = writer.random_variable.symbol, find_family("Gamma")
    if normal.node.name != "Normal" or not is_centered_sum_of_squares(total, x, builder.model):
        return None
    assert normal.family is not None and gamma is not None
    variance = builder.to_sympy(normal.arguments[normal.family.parameters[1].symbol])
    builder.add_assumptions([Inequality(total.size - 1)])
    name, s = _create_statistic_symbols(builder)
    parameters = compute_cochran_parameters(total.size, variance, builder.scope)
    distribution = make_distribution(gamma, list(map(builder.to_tree, parameters)), s)
    function = context.estimator.expr.xreplace({total: s})
    reduction = _build_reduction(distribution, name, function, builder)
    _write_reduction(Message("risk_distributions.squares_heading"), total, reduction, context)
    ratio, degrees = Div(name, builder.to_tree(variance)), builder.to_tree(total.size - 1)
    builder.add_step(
        Message("risk_distributions.cochran", ratio=ratio, degrees=degrees),
        _build_distribution_statement(name, distribution),
        theorem="cochran",
    )
    return reduction


def _create_statistic_symbols(builder: ScalarBuilder) -> tuple[Sym, Symbol]:
    """Return an unused capital letter for a statistic, and its lower case for a value of it."""
    names = builder.statistics.names
    letter = next((c for c in "SYUVWQ" if names.is_unused(c) and names.is_unused(c.lower())), "S")
    return builder.create_symbol(letter), Symbol(builder.create_symbol(letter.lower()).name)


def _build_reduction(
    distribution: Distribution, name: Sym, function: Expr, builder: ScalarBuilder
) -> Reduction:
    """Return the estimator as `function` of the statistic `name`, which has `distribution`."""
    statistic = RandomVariable(distribution, build_interior_scope(builder.scope))
    function, density = simplify_integrand(function, statistic)
    density_tree = ExpectationWriter(builder, statistic, (name,)).to_tree(density)
    statistic = replace(statistic, distribution=replace(distribution, density=density_tree))
    return Reduction(ExpectationWriter(builder, statistic, (name,)), function, function**2)


def _build_distribution_statement(name: Sym, distribution: Distribution) -> Relation:
    """Return `name ~ distribution`, with keywords for a gamma, whose rate could be a scale."""
    node = distribution.node
    node = replace(node, keywords=("shape", "rate")) if node.name == "Gamma" else node
    return make_relation(name, "~", node)


def _write_reduction(
    heading: Message, statistic: Expr, reduction: Reduction, context: EstimatorContext
) -> None:
    """Begin the section `heading` with the estimator as a function of `statistic`."""
    builder, (name,) = context.builder, reduction.writer.random_symbols
    definition = builder.define_name(name, capitalize_statistic(statistic, builder))
    builder.begin_section(SectionKind.SAMPLING_DISTRIBUTION, heading)
    builder.add_step(
        Message("risk_distributions.function_of", definition=definition),
        Claim(make_equation(context.name, reduction.writer.to_random_tree(reduction.function))),
    )


def _write_moments(reduction: Reduction, context: EstimatorContext) -> EstimatorMoments:
    """Write the estimator's mean and variance as integrals against the statistic's density."""
    (writer, function, square), builder = reduction, context.builder
    statistic, means = writer.random_variable, list[Expectation]()
    if (endpoint := find_undefined_endpoint(function, statistic)) is not None:
        builder.begin_section(SectionKind.MEAN)
        event = make_equation(writer.random_symbols[0], writer.to_tree(endpoint))
        builder.add_step(Message("risk_distributions.undefined", event=event, name=context.name))
        return EstimatorMoments()
    for order, body in ((1, function), (2, square)):
        mean, definition = statistic.compute_mean(body), writer.build_definition(body)
        builder.begin_section(SectionKind.MEAN if order == 1 else SectionKind.VARIANCE)
        if mean.is_divergent:
            text = Message(
                "risk_distributions.divergent",
                order=order,
                is_sum=writer.is_discrete,
                formula=definition,
                name=context.name,
            )
            builder.add_step(text)
            return EstimatorMoments(*means)
        mean.require_decided("the estimator's mean" if order == 1 else "the estimator's variance")
        name = context.define_moment(order, definition)
        conditions = chain_conditions(writer.to_relations(mean.conditions))
        text = Message("risk_distributions.moment", order=order, conditions=conditions)
        builder.add_step(text, *writer.build_rows(name, body))
        builder.register_lemma(name, writer.to_tree(mean.value))
        means.append(mean)
    variance = write_variance(context.name, name, means, writer)
    builder.register_lemma(variance.name, writer.to_tree(variance.expr))
    combined = combine_conditions(means, statistic.outer_scope)
    return EstimatorMoments(means[0], Expectation(variance.expr, combined))
