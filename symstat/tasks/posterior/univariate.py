"""The posterior of one parameter: in a named family, by its formula, or as an integral."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, Function, S, Symbol, Tuple, log

from symstat.algebra.scope import Bound, Domain, Role
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message, chain_conditions
from symstat.derivation.number_nodes import to_literal, to_rounded_node
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.inference.bayes.normalization import (
    Normalizer,
    compute_normalizer,
    has_vanishing_denominator,
    list_propriety_conditions,
    split_kernel_terms,
)
from symstat.inference.bayes.update import PosteriorUpdate
from symstat.probability.closed_means import simplify_integral
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernels import make_distribution
from symstat.probability.log_products import exponentiate_terms, exponentiate_to_tree
from symstat.probability.numeric_kernel import translate_integration_errors
from symstat.syntax.build import make_call, make_equation, make_product, make_relation
from symstat.syntax.tree import Apply, Div, Integral, Node, Relation, Sym, make_variable
from symstat.tasks.sections.bayes.existence import write_impropriety, write_propriety
from symstat.tasks.sections.bayes.family_summaries import SummaryCase
from symstat.tasks.sections.bayes.moments import write_mode, write_moments
from symstat.tasks.sections.bayes.parameter_distribution import (
    ParameterDistribution,
    attach_evidence,
    is_violated,
    write_value_remark,
)
from symstat.tasks.sections.bayes.recognition import (
    UnivariateNotation,
    build_posterior_node,
    write_recognition,
)
from symstat.tasks.sections.bayes.summaries import write_evidence, write_summaries
from symstat.tasks.sections.bayes.theorem import (
    BayesNotation,
    PosteriorResult,
    select_parameter_terms,
    write_product,
)
from symstat.tasks.sections.likelihood.product_reasons import ADD_EXPONENTS
from symstat.tasks.sections.numbers import list_input_claims, substitute_values
from symstat.verify.claims import Claim, ProportionalityClaim


def write_family_posterior(
    update: PosteriorUpdate,
    notation: BayesNotation,
    prior_mean: SummaryCase | None,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    """Write a posterior in the named family of `update`, and `with_summaries` its moments."""
    theta, inequalities = update.prior.parameter, list_propriety_conditions(update, builder)
    conditions = builder.to_relations(inequalities)
    if is_violated(conditions, builder):
        write_product(notation, update.prior_terms, builder)
        return write_violated_conditions(conditions, builder)
    if builder.add_assumptions(inequalities):
        builder.add_remark(
            Message("posterior.finite_when", conditions=chain_conditions(conditions))
        )
    limits = IntegrationRange.from_domain(theta, update.support)
    low, high = map(builder.to_tree, limits.endpoints)
    univariate = UnivariateNotation(notation, make_variable(theta.name), low, high)
    arguments = write_recognition(update, univariate, builder)
    member = make_distribution(update.family, list(map(builder.to_tree, arguments)), theta)
    aliases = dict(zip(update.parameters, arguments, strict=True))  # a Pareto starts at c_n
    endpoints = (end if end.is_number else aliases.get(end, end) for end in limits.endpoints)
    distribution = ParameterDistribution.from_family(
        builder, notation.density, IntegrationRange(theta, *endpoints), update.kernel.terms, member
    )
    if not with_summaries:
        return PosteriorResult("closed_form", {}, conditions, distribution)
    results, summary_conditions, evidence = write_summaries(
        update, univariate, arguments, prior_mean, builder
    )
    posterior = builder.build_distribution(update.family.name, update.parameters)
    tree = build_posterior_node(update, [parameter.tree for parameter in posterior.parameters])
    return PosteriorResult(
        "closed_form",
        {"posterior": replace(posterior, tree=tree), **results},
        [*chain_conditions(conditions), *summary_conditions],
        distribution,
        {theta: distribution},
        evidence if update.prior.is_proper else None,
    )


def write_violated_conditions(
    conditions: Sequence[Relation], builder: ScalarBuilder
) -> PosteriorResult:
    """Write that the posterior is improper, since the user's numbers contradict `conditions`."""
    inputs = list_input_claims(conditions, builder)
    builder.add_step(
        Message("posterior.violated", conditions=chain_conditions(conditions), inputs=inputs)
    )
    return PosteriorResult("none", conditions=conditions)


def write_general_posterior(
    ranges: Sequence[IntegrationRange],
    prior_terms: Sequence[Expr],
    notation: BayesNotation,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    """Write a posterior in no named family: its kernel over the integral of that on `ranges`."""
    parameters = builder.model.parameters
    terms, constants = split_kernel_terms([*prior_terms, *builder.likelihood.terms], parameters)
    kernel, kernel_tree = exponentiate_terms(terms), exponentiate_to_tree(terms, builder.scope)
    links: list[Link] = [("propto", kernel_tree, ADD_EXPONENTS)]
    write_product(
        notation, prior_terms, builder, *([] if builder.likelihood.support_conditions else links)
    )
    normalizer = compute_normalizer(terms, ranges, builder)
    total, integral, existence = kernel_tree, kernel, normalizer.existence
    for limits in ranges:
        total = limits.build_integral_tree(total, builder)
        integral = limits.build_integral(integral)
    if normalizer.is_divergent:
        write_impropriety(total, existence, builder)
        return PosteriorResult("none", conditions=builder.to_relations(existence.conditions))
    if normalizer.is_violated and existence.verdict is None:
        return write_violated_conditions(normalizer.conditions, builder)
    constant = _write_normalizer(normalizer, total, integral, builder)
    name, is_closed = make_variable(constant.name), normalizer.closed_form is not None
    _write_density(Div(kernel_tree, name), normalizer, ranges, notation, builder)
    distribution = ParameterDistribution(
        builder, notation.density, ranges, terms, [kernel / constant], is_numerically_stable=False
    )
    conditions = normalizer.conditions
    if not is_closed:
        conditions = write_propriety(existence, distribution.can_evaluate(), builder)
    if distribution.can_evaluate():
        _write_numeric_normalizer(distribution, name)
    is_prior_proper = all(prior.is_proper for prior in builder.model.priors)
    posterior = PosteriorResult(
        "closed_form" if is_closed else "implicit",
        {},
        conditions,
        distribution,
        {parameters[0]: distribution} if len(ranges) == 1 else _split_into_marginals(distribution),
        [*constants, log(constant)] if is_prior_proper else None,
    )
    if with_summaries:
        write_general_summaries(posterior, distribution, notation, is_checked=is_closed)
    return posterior


def write_general_summaries(
    posterior: PosteriorResult,
    distribution: ParameterDistribution,
    notation: BayesNotation,
    is_checked: bool,
) -> None:
    """Write the mean, variance, mode and evidence, and add them to the results of `posterior`."""
    builder, parameters = distribution.builder, distribution.builder.model.parameters
    builder.begin_section(SectionKind.POSTERIOR_SUMMARY, Message("posterior.moments_heading"))
    for theta in parameters:
        suffix = f"[{theta.name}]" if len(parameters) > 1 else ""
        posterior.results |= write_moments(theta, distribution, suffix)
    if len(parameters) == 1:
        posterior.results |= write_mode(distribution)
    if (terms := posterior.log_evidence_terms) is None:
        return
    write_evidence(terms, notation.evidence, builder, is_checked)
    quantity = builder.build_quantity(Add(*terms))
    formula = exponentiate_to_tree(terms, builder.scope)
    posterior.results["log_evidence"] = attach_evidence(quantity, formula, builder)
    if isinstance(quantity.value, float):
        name, value = make_call("log", notation.evidence), to_rounded_node(quantity.value)
        write_value_remark([make_relation(name, "approx", value)], builder)


def write_generic_prior_posterior(
    limits: IntegrationRange, notation: BayesNotation, builder: ScalarBuilder
) -> PosteriorResult:
    """Write the posterior on `limits` for a prior density that the model leaves unspecified."""
    theta, variable = limits.symbol, make_variable(limits.symbol.name)
    terms = select_parameter_terms(builder.likelihood.terms, [theta])
    likelihood = exponentiate_to_tree(terms, builder.scope)
    body = make_product([Apply(builder.pi, (variable,)), likelihood])
    dummy = builder.create_symbol(*"tuv")
    low, high = map(builder.to_tree, limits.endpoints)
    ratio = Div(body, Integral(substitute_values(body, {variable: dummy}), dummy, low, high))
    support = (limits.build_relation(builder.scope),)
    claim = Claim(make_equation(notation.density, ratio), assumptions=support)
    builder.add_step(
        Message("posterior.generic_prior", parameter=variable),
        Row(claim, side_formulas=support),
        boxed=True,
    )
    formulas = Tuple(*terms, *limits.endpoints)
    statistics = [
        make_variable(statistic.symbol.name)
        for statistic in builder.statistics.by_definition.values()
        if formulas.has(statistic.symbol)
    ]
    if statistics and not formulas.has(*builder.scope.find_columns()):
        builder.add_remark(Message("posterior.sufficiency", statistics=statistics))
    kernel = Function("pi")(theta) * exponentiate_terms(terms)
    density = builder.make_quantity(kernel / limits.build_integral(kernel), None)
    return PosteriorResult("implicit", {"posterior": attach_evidence(density, ratio, builder)})


def _write_normalizer(
    normalizer: Normalizer, total: Node, integral: Expr, builder: ScalarBuilder
) -> Symbol:
    """Write the normalising constant `integral`, whose tree is `total`. Return its alias."""
    if normalizer.closed_form is None:
        constant, _ = builder.define_alias(integral, "Z", "C", "c")
        builder.define_reference(make_variable(constant.name), total)
        equation = make_equation(make_variable(constant.name), total)
        builder.add_step(Message("posterior.no_closed_form"), equation, punctuation=",")
        return constant
    builder.add_assumptions(normalizer.closed_form.conditions)
    value = simplify_integral(normalizer.closed_form.value, builder.scope)
    constant, definition = builder.define_alias(value, "Z", "C", "c")
    positive = Domain(Role.KNOWN, (Bound(S.Zero, False),))
    builder.statistics.scope = builder.scope.declare_symbol(constant, positive)
    builder.add_step(
        Message("posterior.total", conditions=chain_conditions(normalizer.conditions)),
        Claim(make_equation(make_variable(constant.name), total, definition.operands[1])),
        punctuation=",",
    )
    return constant


def _write_density(
    density: Div,
    normalizer: Normalizer,
    ranges: Sequence[IntegrationRange],
    notation: BayesNotation,
    builder: ScalarBuilder,
) -> None:
    """Write the posterior `density`, the kernel over the alias of `normalizer`, on `ranges`."""
    support = tuple(limits.build_relation(builder.scope) for limits in ranges)
    statement = make_equation(notation.density, density)
    claim = Claim(statement, assumptions=support)
    if normalizer.closed_form is None:
        claim = ProportionalityClaim(
            statement, builder.parameters, notation.joint, density.denominator, assumptions=support
        )
    builder.add_step(
        Message("posterior.density"),
        Row(claim, side_formulas=support),
        boxed=True,
        summary=Message("posterior.density_summary"),
    )
    if normalizer.closed_form is None:
        builder.define_function(notation.density, density)
    elif has_vanishing_denominator(normalizer.closed_form.value, builder.scope):
        builder.add_remark(Message("posterior.zero_denominator"))


def _write_numeric_normalizer(distribution: ParameterDistribution, constant: Node) -> None:
    """Write the logarithm of `constant` by quadrature, since a closed form may cancel."""
    builder = distribution.builder
    inputs = list_input_claims(map(builder.to_tree, distribution.log_terms), builder)
    with translate_integration_errors():
        logarithm = distribution.kernel.density.log_total
    builder.register_value(constant, make_call("exp", to_literal(logarithm)))
    equation = make_relation(make_call("log", constant), "approx", to_rounded_node(logarithm))
    builder.add_step(
        Message("posterior.numeric_total", inputs=inputs, equation=equation), is_computed=True
    )


def _split_into_marginals(joint: ParameterDistribution) -> dict[Symbol, ParameterDistribution]:
    """Return the marginal of each parameter if the kernel of `joint` is a product, else none."""
    builder, marginals = joint.builder, {}
    if any(len(term.free_symbols & {*builder.model.parameters}) > 1 for term in joint.log_terms):
        return {}
    for limits in joint.ranges:
        terms, name = select_parameter_terms(joint.log_terms, [limits.symbol]), limits.symbol.name
        head, kernel = Sym("pi", "".join(filter(str.isalnum, name))), exponentiate_terms(terms)
        density = Apply(head, (make_variable(name),), joint.density.given)
        tree = builder.to_tree(kernel)
        builder.define_function(density, Div(tree, limits.build_integral_tree(tree, builder)))
        summands = [kernel / limits.build_integral(kernel)]
        marginals[limits.symbol] = ParameterDistribution(
            builder, density, [limits], terms, summands, is_numerically_stable=False
        )
    return marginals
