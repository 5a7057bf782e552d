"""The distribution of a new observation, with the parameters integrated out."""

from dataclasses import replace

from sympy import Expr, Symbol, sqrt

from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.inequalities import make_inequality
from symstat.algebra.scope import Role
from symstat.algebra.signs import compute_weak_sign
from symstat.algebra.simplify import factor_if_shorter, split_powers
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.number_nodes import to_tuple_node
from symstat.derivation.results import Derivation, NamedDistribution, Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.distribution import Distribution
from symstat.errors import CannotDerive, ModelError
from symstat.inference.likelihood.log_likelihood import build_indicator, build_likelihood
from symstat.model.data import Inputs
from symstat.model.extensions import map_future_symbols
from symstat.model.model import Model
from symstat.probability.conditional_moments import integrate_moment
from symstat.probability.family_matching import identify_family
from symstat.probability.integration_range import IntegrationRange, clip_range, solve_for_limits
from symstat.probability.kernels import make_distribution
from symstat.probability.log_densities import expand_log_density
from symstat.syntax.build import make_equation, make_product, make_relation
from symstat.syntax.tree import (
    ONE,
    TWO,
    Apply,
    ConditionalNode,
    DistributionNode,
    Pow,
    Relation,
    Sym,
    make_variable,
)
from symstat.tasks.posterior.task import (
    check_priors,
    write_introduction,
    write_posterior,
    write_priors,
)
from symstat.tasks.sections.bayes.dirichlet import write_vector_posterior
from symstat.tasks.sections.bayes.existence import write_nonexistence
from symstat.tasks.sections.bayes.family_summaries import attach_conditions, list_summary_cases
from symstat.tasks.sections.bayes.moments import make_conditional_operator, write_variance
from symstat.tasks.sections.bayes.parameter_distribution import ParameterDistribution
from symstat.tasks.sections.bayes.theorem import get_data_symbols
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import ProportionalityClaim

type Results = dict[str, Quantity | NamedDistribution]


def derive_predictive(model: Model, inputs: Inputs, is_prior: bool) -> Derivation:
    check_priors(model)
    builder, names = ScalarBuilder(build_likelihood(model), inputs), map_future_symbols(model)
    future = names[model.observed[0]]
    title = Message("titles.predictive", is_prior=is_prior, data=describe_data(model))
    if model.probability_vector:
        return builder.build_derivation(
            "predictive",
            title,
            "closed_form",
            _write_vector_predictive(future, is_prior, builder),
            (),
        )

    goal = Message("predictive.goal", variable=make_variable(future.name), is_prior=is_prior)
    write_introduction(builder, (goal,), excluding=list(names.values()))
    prior_mean = write_priors(builder)
    if is_prior:
        mixing, conditions = _build_prior_distribution(builder), tuple[Relation, ...]()
    else:
        posterior = write_posterior(builder, prior_mean, with_summaries=False)[0]
        if posterior.status == "none":
            return builder.build_derivation("predictive", title, "none", {}, posterior.conditions)
        if posterior.distribution is None:
            raise CannotDerive("A prediction needs a specified prior.")
        mixing, conditions = posterior.distribution, tuple(posterior.conditions)
    results, is_closed = _write_density(names, mixing)
    results |= _write_moments(names, mixing)
    return builder.build_derivation(
        "predictive", title, "closed_form" if is_closed else "implicit", results, conditions
    )


def _build_prior_distribution(builder: ScalarBuilder) -> ParameterDistribution:
    """Return the joint prior, over which a prior predictive averages."""
    model, scope = builder.model, builder.scope
    for prior in model.priors:
        if not prior.is_proper:
            raise ModelError(
                "A prior predictive needs a proper prior, with its constant.",
                prior.distribution.node.span,
            )
    first, densities = model.priors[0].distribution, [p.distribution.density for p in model.priors]
    ranges = [
        IntegrationRange.from_domain(p, scope[p])
        for prior in reversed(model.priors)
        for p in reversed(prior.parameters)
    ]
    terms = [term for density in densities for term in expand_log_density(density, scope)]
    factors = (
        densities[::-1]
        if len(densities) == len(ranges)
        else [make_product(densities)] + [ONE] * (len(ranges) - 1)
    )
    mixing = ParameterDistribution.from_conditionals(
        builder, Apply(builder.pi, builder.parameters), ranges, terms, factors
    )
    mixing.factorization = mixing.factorization if len(densities) == len(ranges) else None
    if first.choices and len(ranges) == 1:
        mixing.point_masses = [
            (builder.to_sympy(v), builder.to_sympy(p))
            for v, p in zip(first.choices, first.probabilities, strict=True)
        ]
    return mixing


def _write_density(
    names: dict[Symbol, Symbol], mixing: ParameterDistribution
) -> tuple[Results, bool]:
    """Write the predictive density. Return its results, and whether it has a closed form."""
    builder, model = mixing.builder, mixing.builder.model
    distribution, future = model.samples[0].distribution, names[model.observed[0]]
    variable = make_variable(future.name)
    density = builder.to_sympy(distribution.density).xreplace(names)
    links = (link for chain in distribution.support for link in chain.iterate_links())
    support_conditions = [
        make_inequality(
            builder.to_sympy(a).xreplace(names), op, builder.to_sympy(b).xreplace(names)
        )
        for a, op, b in links
    ]
    support_conditions = [
        condition
        for condition in support_conditions
        if builder.scope.has_parameter(condition.difference)
    ]
    ranges = list[IntegrationRange]()
    if support_conditions and mixing.point_masses:
        density *= build_indicator(support_conditions)
    elif support_conditions and len(mixing.ranges) > 1:
        raise CannotDerive("symstat cannot predict where several parameters move the support.")
    elif support_conditions:
        ranges = [
            clip_range(
                *solve_for_limits(support_conditions, mixing.ranges[0], builder),
                mixing.ranges[0],
                builder,
            )
        ]

    name = Apply(builder.create_symbol("p", "g", "h", "q"), (variable,), mixing.density.given)
    builder.begin_section(SectionKind.PREDICTIVE)
    subject = Message("predictive.density", variable=variable, is_discrete=distribution.discrete)
    marginal = mixing.write_mean(
        (subject,), name, density, ranges, is_bounded=distribution.discrete
    )
    if marginal is None:
        return {}, True
    results: Results = {"density": builder.make_quantity(*marginal)}
    scope = builder.scope.declare_symbol(
        future, replace(builder.scope[future], role=Role.PARAMETER), last=True
    )
    if marginal[0].has(DefiniteIntegral):
        return results, False
    if (
        not support_conditions
        and not distribution.choices
        and (match := identify_family(marginal[0], future, model, scope))
    ):
        family, parameters = match
        predictive = make_distribution(family, list(map(builder.to_tree, parameters)), future)
        left = ConditionalNode(variable, mixing.density.given) if mixing.density.given else variable
        claim = ProportionalityClaim(
            make_relation(left, "~", predictive.node), (variable,), builder.to_tree(marginal[0])
        )
        builder.add_step(
            Message("predictive.family", variable=variable, family=family.display_name),
            claim,
            boxed=True,
        )
        results = {"predictive": builder.build_distribution(family.name, parameters), **results}
    return results, True


def _compute_conditional_moment(
    key: str, distribution: Distribution, builder: ScalarBuilder
) -> Expr | None:
    """Return the mean or variance (`key`) of `distribution`, if finite for all parameters."""
    if distribution.family is None:
        return integrate_moment(key, distribution, builder.model, builder.scope)
    cases = list_summary_cases(distribution.family, key, distribution.arguments, builder)
    if not cases or cases[0].conditions:
        return None
    return factor_if_shorter(cases[0].value, builder.scope)


def _write_moments(names: dict[Symbol, Symbol], mixing: ParameterDistribution) -> Results:
    """Write the predictive mean and variance, by the tower property over `mixing`."""
    builder, distribution = mixing.builder, mixing.builder.model.samples[0].distribution
    variable = make_variable(names[builder.model.observed[0]].name)
    mean, variance = (
        _compute_conditional_moment(key, distribution, builder) for key in ("mean", "variance")
    )
    builder.begin_section(SectionKind.POSTERIOR_SUMMARY, Message("predictive.moments_heading"))
    if mean is None:
        builder.add_step(Message("predictive.no_conditional_mean"))
        return {}
    mean, mean_name = mean.xreplace(names), make_conditional_operator("E", variable, mixing)
    assumption_count = len(builder.assumptions)
    if not _check_scale_mean(variance, names, mixing):
        return {}
    subject = Message("predictive.mean", mean=builder.to_tree(mean))
    mixing.conditions = ()
    if (first_moment := mixing.write_mean((subject,), mean_name, mean)) is None:
        return {}

    def build_result(formula: Expr, value: float | None, *conditions: Relation) -> Quantity:
        result = attach_conditions(builder.make_quantity(formula, value), conditions, builder)
        return replace(
            result, conditions=(*builder.assumptions[assumption_count:], *result.conditions)
        )

    mean_conditions = mixing.conditions
    results: Results = {"mean": build_result(*first_moment, *mean_conditions)}
    if variance is None:
        return results
    square_name = make_conditional_operator("E", Pow(variable, TWO), mixing)
    second_moment = mixing.write_mean(
        (Message("predictive.second_moment"),), square_name, variance.xreplace(names) + mean**2
    )
    if second_moment is None:
        return results
    name = make_conditional_operator("Var", variable, mixing)
    formula = write_variance(
        name, (mean_name, first_moment[0]), (square_name, second_moment[0]), mixing
    )
    value_claim = build_value_claim([name], builder) if second_moment[1] is not None else None
    value = builder.calculator.compute_value(name) if value_claim else None
    mixing.write_value(name, value, value_claim)
    results["variance"] = build_result(
        formula, None if value is None else float(value), *mean_conditions, *mixing.conditions
    )
    return results


def _check_scale_mean(
    variance: Expr | None, names: dict[Symbol, Symbol], mixing: ParameterDistribution
) -> bool:
    """Return whether the tower property applies, and otherwise write why it does not.

    It requires a finite E|X|, which for a support of both signs requires a finite mean scale.
    """
    builder, distribution = mixing.builder, mixing.builder.model.samples[0].distribution
    if compute_weak_sign(builder.model.observed[0], builder.scope):
        return True
    if variance is not None:
        scale = split_powers(sqrt(variance), builder.scope)
    elif (scale_argument := distribution.arguments.get(Sym("s"))) is not None:
        scale = builder.to_sympy(scale_argument)
    else:
        return True
    scale = scale.xreplace(names)
    if mixing.point_masses or not scale.has(*builder.model.parameters):
        return True
    while mixing.factorization and not scale.has(mixing.ranges[0].symbol):
        mixing = mixing.factorization[1]
    existence, tree = mixing.check_existence(scale), builder.to_tree(scale)
    requirement = Message("predictive.scale_requirement", scale=tree)
    if existence.verdict is False:
        subject = join_sentences(requirement, Message("predictive.scale_mean"))
        write_nonexistence(subject, mixing.build_mean_definition(tree), existence, builder)
    elif existence.verdict is None:
        builder.add_step(join_sentences(requirement, Message("predictive.scale_undecided")))
    elif conditions := builder.add_assumptions(existence.conditions):
        assumption = Message("predictive.scale_assumption", conditions=conditions)
        builder.add_step(join_sentences(requirement, assumption))
    return bool(existence.verdict)


def _write_vector_predictive(future: Symbol, is_prior: bool, builder: ScalarBuilder) -> Results:
    assert builder.model.probability_vector is not None
    vector, weight, total = write_vector_posterior(builder.model.probability_vector, builder)
    if is_prior:
        weight, total = weight - vector.count_expr, total - vector.probability_vector.trials
    probabilities = vector.build_quantity(weight / total)
    given = () if is_prior else get_data_symbols(builder)
    name = Apply(
        Sym("P"), (make_equation(make_variable(future.name), Sym(vector.index_name)),), given
    )
    builder.begin_section(SectionKind.PREDICTIVE)
    builder.add_step(
        Message("predictive.category_probability", is_prior=is_prior),
        make_equation(name, Apply(Sym("E"), (vector.probability,), given), probabilities.tree),
        boxed=True,
        theorem="tower_property",
    )
    probabilities = replace(probabilities, evidence=builder.find_evidence(name))
    values, category = (
        probabilities.value,
        builder.calculator.compute_value(make_variable(future.name)),
    )
    if isinstance(values, list):
        numbers = to_tuple_node(vector.evaluate_entries(probabilities.tree) or [])
        builder.add_remark(Message("predictive.category_values", values=numbers))
    probability = values[int(category) - 1] if isinstance(values, list) and category else None
    return {
        "predictive": NamedDistribution(
            "Categorical",
            (probabilities,),
            DistributionNode("Categorical", (probabilities.tree,), ("",)),
        ),
        "density": replace(probabilities, value=probability),
    }
