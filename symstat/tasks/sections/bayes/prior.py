"""Writes the section that states a prior, with its mean and variance."""

from sympy import Symbol

from symstat.algebra.display_trees import build_domain_tree, build_ordered_sum
from symstat.algebra.inequalities import get_endpoints
from symstat.derivation.messages import Formula, Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.distributions.distribution import Distribution, Piece
from symstat.distributions.family import parse_formula
from symstat.inference.bayes.jeffreys import compute_jeffreys_prior
from symstat.model.model import Model, Prior
from symstat.probability.expectations import integrate_density
from symstat.syntax.build import (
    make_call,
    make_dotted_product,
    make_equation,
    make_list,
    make_product,
    make_relation,
)
from symstat.syntax.tree import (
    Apply,
    Call,
    ConditionalNode,
    Deriv,
    Group,
    Neg,
    Node,
    Relation,
    Sym,
    get_symbol,
    list_symbols,
    make_variable,
    substitute_variables,
    walk_tree,
)
from symstat.tasks.sections.bayes.family_summaries import (
    SummaryCase,
    define_summaries,
    list_summary_cases,
)
from symstat.tasks.sections.densities import build_total_mass, write_formula, write_truncation
from symstat.tasks.sections.introduction import (
    build_display_density,
    build_ranges,
    describe_parameters,
)
from symstat.verify.claims import Claim


def list_hyperparameters(prior: Prior, model: Model) -> list[Symbol]:
    """Return the constants that occur in `prior` and in no sample of `model`."""

    def find_symbols(distribution: Distribution) -> set[Symbol]:
        return {
            s for tree in list_symbols(distribution.node) for s in model.to_sympy(tree).free_symbols
        }

    symbols = find_symbols(prior.distribution).difference(
        *(find_symbols(s.distribution) for s in model.samples)
    )
    return [
        symbol
        for symbol in model.scope.domains
        if symbol in symbols and symbol not in model.parameters
    ]


def write_prior(prior: Prior, builder: ScalarBuilder) -> SummaryCase | None:
    """Write the section for `prior`. Return its mean, if it is in a family that has one."""
    distribution, variable = prior.distribution, make_variable(prior.parameter.name)
    density, displayed = (
        Apply(builder.pi, (variable,)),
        build_display_density(distribution, builder),
    )
    builder.define_function(density, distribution.build_full_density())
    if distribution.family is None or distribution.discrete:
        builder.begin_section(SectionKind.PRIOR)
        assumptions = () if distribution.choices else tuple(distribution.support)
        with builder.scope_assumptions(*assumptions):
            _write_general_prior(prior, density, builder)
        return None
    support = build_domain_tree(variable, builder.model.scope[prior.parameter], builder.model.scope)
    betas = (part for part in walk_tree(displayed) if isinstance(part, Call) and part.name == "B")
    definitions: list[Formula] = [
        *build_ranges(list_hyperparameters(prior, builder.model), builder),
        *map(_build_beta_identity, betas),
    ]
    builder.begin_section(SectionKind.PRIOR)
    builder.add_step(
        Message(
            "priors.family",
            variable=variable,
            distribution=distribution.node,
            parameters=describe_parameters(distribution),
        ),
        Row(
            Claim(make_equation(density, displayed), assumptions=(support,)),
            side_formulas=(support,),
        ),
        punctuation="," if definitions else ".",
    )
    if definitions:
        builder.add_remark(Message("priors.where", conditions=definitions))
    builder.continue_section(SectionKind.PRIOR_MOMENTS)
    return _write_moments(prior, density, builder)


def _write_general_prior(prior: Prior, density: Apply, builder: ScalarBuilder) -> None:
    """Write a `prior` that is discrete or in no named family."""
    distribution, variable, scope = prior.distribution, density.args[0], builder.model.scope
    support = next(iter(build_ranges([prior.parameter], builder)), distribution.support[0])
    ranges = build_ranges(list_hyperparameters(prior, builder.model), builder)
    if distribution.node.name == "pi":
        # A claim about every prior is verified on one positive function.
        builder.define_function(
            density, substitute_variables(parse_formula("exp(-t^2/4)"), {Sym("t"): variable})
        )
        builder.add_step(
            Message("priors.generic", variable=variable, density=density, support=support)
        )
    elif distribution.node.name == "jeffreys":
        _write_jeffreys_prior(prior, density, support, builder)
    elif distribution.choices:
        pairs = zip(distribution.choices, distribution.probabilities, strict=True)
        first, *rest = (
            Claim(make_equation(substitute_variables(density, {variable: v}), p)) for v, p in pairs
        )
        builder.add_step(
            Message("priors.finite", variable=variable), Row(first, side_formulas=tuple(rest))
        )
    elif distribution.pieces:
        write_formula(
            lambda function: Message("priors.formula", variable=variable, function=function),
            distribution,
            density,
            support,
            builder,
        )
    else:
        text = Message(
            "priors.family", variable=variable, distribution=distribution.node, parameters=()
        )
        if distribution.untruncated is not None:
            opening = Message(
                "priors.truncated",
                distribution=distribution.untruncated.node,
                range=distribution.node.args[1],
            )
            text = write_truncation(
                opening,
                distribution,
                build_display_density(distribution.untruncated, builder),
                builder,
            )
        displayed = Claim(make_equation(density, build_display_density(distribution, builder)))
        builder.add_step(text, Row(displayed, side_formulas=(support,)))
    if ranges:
        builder.add_remark(Message("priors.ranges", ranges=ranges))
    if not prior.is_proper and distribution.node.name != "pi":
        integral = integrate_density(distribution, builder.model)
        is_improper = integral is not None and any(
            condition.is_refuted(scope) for condition in integral.conditions
        )
        builder.add_remark(Message("priors.unnormalized", is_improper=is_improper))


def _write_jeffreys_prior(
    prior: Prior, density: Apply, support: Relation, builder: ScalarBuilder
) -> None:
    model = builder.model
    variable = density.args[0]
    information = compute_jeffreys_prior(builder.model)
    distribution = model.samples[0].distribution
    name = Apply(builder.create_symbol("I", "J"), (variable,))
    second_derivative = build_ordered_sum(information.second_derivative, builder.scope)
    derivative_name = Deriv(
        make_call("log", Apply(builder.densities[0].head, distribution.variables, (variable,))),
        variable,
        2,
    )
    builder.add_step(
        Message("priors.jeffreys"),
        Claim(make_equation(derivative_name, second_derivative)),
        punctuation=",",
    )
    piece = Piece(
        make_product([Neg(second_derivative), distribution.density]), distribution.support[0]
    )
    is_summable = distribution.trials is None and not distribution.choices
    builder.define_function(
        name,
        build_total_mass((piece,), distribution, builder)
        if is_summable
        else builder.to_tree(information.information),
    )
    builder.add_step(
        Message("priors.jeffreys_information"),
        Claim(make_equation(name, builder.to_tree(information.information))),
        punctuation=",",
    )
    chain = Relation(
        (density, make_call("sqrt", name), prior.distribution.density), ("propto", "propto")
    )
    builder.add_step(
        Message("priors.jeffreys_density"), Row(Claim(chain), side_formulas=(support,))
    )
    if prior.is_proper:
        builder.add_remark(Message("priors.jeffreys_proper"))


def write_joint_prior(builder: ScalarBuilder) -> Apply:
    """Write the priors of several parameters and their product. Return the product's name."""
    priors, density = builder.model.priors, Apply(builder.pi, builder.parameters)
    builder.define_function(
        density, make_product(p.distribution.build_full_density() for p in priors)
    )
    displayed = make_dotted_product(
        build_display_density(prior.distribution, builder) for prior in priors
    )
    operator = "=" if all(prior.is_proper for prior in priors) else "propto"
    builder.begin_section(SectionKind.PRIOR)
    statements = [
        build_prior_statement(prior, builder) for prior in priors if not prior.distribution.pieces
    ]
    builder.add_step(
        Message("priors.joint", statements=statements),
        Claim(
            make_relation(density, operator, displayed),
            assumptions=tuple(c for p in priors for c in p.distribution.support),
        ),
    )
    if ranges := build_ranges(
        dict.fromkeys(s for p in priors for s in list_hyperparameters(p, builder.model)), builder
    ):
        builder.add_remark(Message("priors.ranges", ranges=ranges))
    return density


def build_prior_statement(prior: Prior, builder: ScalarBuilder) -> Relation:
    """Return `prior` as a statement, such as `mu | sigma^2 ~ N(m, sigma^2/k)`."""
    node = prior.distribution.node
    subject = make_list(*(make_variable(p.name) for p in prior.parameters))
    if builder.model.omitted_probability and prior.distribution.display_name == "Dirichlet":
        return make_relation(
            Group("()", (*prior.distribution.variables, builder.model.omitted_probability)),
            "~",
            node,
        )
    if prior.distribution.pieces:
        density = Apply(builder.pi, tuple(make_variable(p.name) for p in prior.parameters))
        return make_relation(
            density, "=" if prior.is_proper else "propto", prior.distribution.density
        )
    given = tuple(
        p for p in builder.parameters if get_symbol(p) in list_symbols(node) and p != subject
    )
    return make_relation(ConditionalNode(subject, given) if given else subject, "~", node)


def _build_beta_identity(beta: Call) -> Claim:
    arguments: dict[Node, Node] = {Sym("a"): beta.args[0], Sym("b"): beta.args[1]}
    return Claim(
        make_equation(
            beta, substitute_variables(parse_formula("Gamma(a) Gamma(b)/Gamma(a + b)"), arguments)
        )
    )


def _write_moments(prior: Prior, density: Apply, builder: ScalarBuilder) -> SummaryCase | None:
    """Write the mean and variance of `prior`. Return the mean, or None if it is not finite."""
    family, arguments = prior.distribution.family, prior.distribution.arguments
    assert family is not None
    low, high = (
        builder.to_tree(end.value) for end in get_endpoints(builder.model.scope[prior.parameter])
    )
    names = define_summaries(
        density, low, high, builder, list_summary_cases(family, "mean", arguments, builder)
    )
    cases = {
        key: case
        for key in ("mean", "variance")
        for case in list_summary_cases(family, key, arguments, builder)
    }
    if not cases:
        builder.add_remark(Message("priors.no_moments"))
        return None
    if all(case.value.is_Atom for case in cases.values()) and describe_parameters(
        prior.distribution
    ):
        return cases["mean"]  # the moments are the parameters, which are already described
    first, *rest = (
        Claim(make_equation(names[key], builder.to_tree(case.value)), assumptions=case.conditions)
        for key, case in cases.items()
    )
    conditions = [
        Message("priors.moment_condition", key=key, conditions=case.conditions)
        for key, case in cases.items()
        if case.conditions
    ]
    text = Message("priors.moments", has_variance=bool(rest))
    builder.add_step(
        text, Row(first, side_formulas=tuple(rest)), punctuation="," if conditions else "."
    )
    if conditions:
        builder.add_remark(Message("priors.where", conditions=conditions))
    return cases["mean"]
