"""Writes the full conditionals of a hierarchical model, and their Gibbs sampler."""

from dataclasses import replace
from fractions import Fraction

from sympy import S, Symbol

from symstat.derivation.messages import Message
from symstat.derivation.number_nodes import to_short_node, to_tuple_node
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.formulas import get_limits
from symstat.errors import CannotDerive
from symstat.inference.bayes.full_conditionals import (
    FullConditional,
    compute_full_conditional,
    list_joint_factors,
)
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.inference.likelihood.statistics import StatisticRegistry
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.integrability import Integrand
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernel_existence import check_existence
from symstat.probability.kernels import make_distribution
from symstat.probability.log_products import exponentiate_terms, exponentiate_to_tree
from symstat.syntax.build import make_dotted_product, make_product, make_relation
from symstat.syntax.tree import (
    ONE,
    Apply,
    ConditionalNode,
    IndexedReduction,
    Node,
    Relation,
    Sym,
    get_symbol,
    make_variable,
)
from symstat.tasks.posterior.task import check_priors, write_introduction
from symstat.tasks.sections.bayes.existence import write_impropriety
from symstat.tasks.sections.bayes.prior import build_prior_statement, list_hyperparameters
from symstat.tasks.sections.bayes.theorem import get_data_symbols
from symstat.tasks.sections.introduction import build_display_density, build_ranges, describe_data
from symstat.tasks.sections.numbers import list_input_claims
from symstat.verify.claims import ProportionalityClaim


def derive_gibbs(model: Model, inputs: Inputs) -> Derivation:
    check_priors(model, allows_latent=True)
    _check_supports(model)
    builder = ScalarBuilder(Likelihood(StatisticRegistry(model)), inputs)
    write_introduction(builder, (Message("gibbs.goal", parameters=builder.parameters),))
    _write_joint_posterior(builder)

    title = Message("titles.gibbs", data=describe_data(model))
    conditionals = [compute_full_conditional(parameter, model) for parameter in model.parameters]
    results: dict[str, Quantity | NamedDistribution] = {}
    conditions: list[Relation] = []
    for conditional in conditionals:
        conditions += builder.to_relations(conditional.conditions)
        if (result := _write_conditional(conditional, builder)) is None:
            return builder.build_derivation("gibbs", title, "none", {}, conditions)
        results[conditional.unknown.name] = result
    _write_sampler(conditionals, builder)
    is_closed = all(conditional.family for conditional in conditionals)
    return builder.build_derivation(
        "gibbs", title, "closed_form" if is_closed else "implicit", results, conditions
    )


def _check_supports(model: Model) -> None:
    """Raise `CannotDerive` if a prior is unspecified or a support depends on a parameter."""
    for distribution in model.distributions:
        pairs = zip(distribution.variables, distribution.support, strict=False)
        bounds = (bound for variable, chain in pairs for bound, _ in get_limits(chain, variable))
        if (
            model.probability_vector
            or distribution.node.name == "pi"
            or any(model.scope.has_parameter(model.to_sympy(bound)) for bound in bounds)
        ):
            raise CannotDerive(
                "A Gibbs sampler requires specified priors, and supports that do not depend on an "
                "unknown parameter.",
                distribution.node.span,
            )


def _write_joint_posterior(builder: ScalarBuilder) -> None:
    model = builder.model
    builder.begin_section(SectionKind.POSTERIOR, Message("gibbs.joint_heading"))
    priors = (build_prior_statement(prior, builder) for prior in model.priors)
    builder.add_step(Message("gibbs.priors"), *priors, punctuation=",")
    hyperparameters = dict.fromkeys(s for p in model.priors for s in list_hyperparameters(p, model))
    joint = make_dotted_product(
        _build_indexed_product(build_display_density(distribution, builder), index, builder)
        for distribution, index in list_joint_factors(model)
    )
    parameters = tuple(_drop_index(parameter, builder) for parameter in model.parameters)
    builder.add_step(
        Message("gibbs.joint", ranges=build_ranges(hyperparameters, builder)),
        make_relation(Apply(builder.pi, parameters, get_data_symbols(builder)), "propto", joint),
        theorem="bayes",
    )


def _build_indexed_product(density: Node, index: Symbol | None, builder: ScalarBuilder) -> Node:
    return (
        density
        if index is None
        else IndexedReduction(
            "prod", density, index.name, ONE, builder.to_tree(builder.model.sizes[index])
        )
    )


def _drop_index(parameter: Symbol, builder: ScalarBuilder) -> Node:
    """Return the symbol for all components of `parameter`: `theta` for `theta_i`."""
    variable = make_variable(parameter.name)
    return variable if builder.scope[parameter].index is None else Sym(get_symbol(variable).base)


def _write_conditional(
    conditional: FullConditional, builder: ScalarBuilder
) -> Quantity | NamedDistribution | None:
    """Write the section for `conditional`. Return its result, or None if it is improper."""
    model, unknown, variable = (
        builder.model,
        conditional.unknown,
        make_variable(conditional.unknown.name),
    )
    parameter_index = builder.scope[unknown].index
    given = (
        *(_drop_index(p, builder) for p in model.parameters if p != unknown),
        *get_data_symbols(builder),
    )
    joint = make_product(
        _build_indexed_product(d.density, None if index == parameter_index else index, builder)
        for d, index in list_joint_factors(model)
    )
    kernel = exponentiate_to_tree(conditional.log_terms, builder.scope)
    builder.begin_section(
        SectionKind.CONDITIONAL, Message("gibbs.conditional_heading", variable=variable)
    )
    builder.add_step(
        Message("gibbs.kernel", variable=variable, is_indexed=parameter_index is not None),
        ProportionalityClaim(
            make_relation(Apply(builder.pi, (variable,), given), "propto", kernel),
            (variable,),
            joint,
        ),
    )
    if not _check_propriety(conditional, builder):
        return None
    if conditional.family is None:
        is_discrete = builder.scope[unknown].integer or unknown in _list_finite_parameters(model)
        builder.add_remark(Message("gibbs.no_family", is_discrete=is_discrete))
        quantity = builder.make_quantity(exponentiate_terms(conditional.log_terms), None)
        return replace(quantity, evidence=builder.find_evidence(kernel))
    distribution = make_distribution(
        conditional.family, list(map(builder.to_tree, conditional.parameters)), unknown
    )
    conditions = builder.to_relations(conditional.conditions)

    claim = ProportionalityClaim(
        make_relation(ConditionalNode(variable, given), "~", distribution.node),
        (variable,),
        kernel,
        assumptions=conditions,
    )
    is_normal, family = conditional.family.name == "Normal", conditional.family.display_name
    text = Message("gibbs.family", is_normal=is_normal, family=family, conditions=conditions)
    builder.add_step(text, claim, boxed=True)
    result = builder.build_distribution(
        conditional.family.name, conditional.parameters, parameter_index
    )
    values = [parameter.value for parameter in result.parameters]
    if None not in values:
        numbers = (
            to_tuple_node([Fraction(repr(x)) for x in v])
            if isinstance(v, list)
            else to_short_node(v or 0)
            for v in values
        )
        builder.add_remark(Message("gibbs.current_values", values=numbers))
    return result


def _check_propriety(conditional: FullConditional, builder: ScalarBuilder) -> bool:
    """Return False, after a step that gives the reason, if `conditional` is improper."""
    if conditional.family is not None:
        conditions = builder.to_relations(conditional.conditions)
        if is_improper := False in map(builder.calculator.evaluate_condition, conditions):
            inputs = list_input_claims(conditions, builder)
            builder.add_step(
                Message("gibbs.violated_conditions", conditions=conditions, inputs=inputs)
            )
        return not is_improper
    if conditional.unknown in _list_finite_parameters(builder.model):
        return True
    integration_range = IntegrationRange.from_domain(
        conditional.unknown, builder.scope[conditional.unknown]
    )
    kernel = exponentiate_to_tree(conditional.log_terms, builder.scope)
    existence = check_existence(
        Integrand(tuple(conditional.log_terms), S.One, (integration_range,)), builder
    )
    if existence.verdict is False:
        write_impropriety(
            integration_range.build_integral_tree(kernel, builder),
            existence,
            builder,
            Message("gibbs.full_conditional"),
        )
    elif conditions := builder.to_relations(existence.conditions):
        builder.add_remark(Message("gibbs.proper_if", conditions=conditions))
    return existence.verdict is not False


def _list_finite_parameters(model: Model) -> list[Symbol]:
    return [prior.parameter for prior in model.priors if prior.distribution.choices]


def _write_sampler(conditionals: list[FullConditional], builder: ScalarBuilder) -> None:
    draws = [
        Message(
            "gibbs.draw",
            variable=make_variable(conditional.unknown.name),
            is_indexed=builder.scope[conditional.unknown].index is not None,
            has_family=conditional.family is not None,
            family=conditional.family.display_name if conditional.family else None,
        )
        for conditional in conditionals
    ]
    builder.begin_section(SectionKind.SAMPLER)
    builder.add_step(Message("gibbs.sampler", draws=draws))
    is_proper = all(prior.is_proper for prior in builder.model.priors)
    builder.add_remark(Message("gibbs.convergence", is_prior_proper=is_proper))
