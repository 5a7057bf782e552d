"""Priors that are weighted sums, of points or of densities. The data update the weights."""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, S, Symbol, Tuple, log

from symstat.derivation.messages import Message, Text, join_sentences
from symstat.derivation.number_nodes import to_exact_node, to_rounded_node
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Row, Table
from symstat.errors import DataError, ModelError
from symstat.inference.bayes.update import PosteriorUpdate, compute_log_evidence, update_prior
from symstat.model.model import Prior
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernels import make_distribution, partition_terms
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_terms, exponentiate_to_tree
from symstat.syntax.build import make_equation, make_product, make_relation, make_sum
from symstat.syntax.tree import (
    ZERO,
    Apply,
    ConditionalNode,
    Node,
    Relation,
    Sym,
    make_variable,
    substitute_variables,
)
from symstat.tasks.posterior.univariate import write_general_summaries
from symstat.tasks.sections.bayes.parameter_distribution import (
    ParameterDistribution,
    write_value_remark,
)
from symstat.tasks.sections.bayes.recognition import build_posterior_node
from symstat.tasks.sections.bayes.theorem import BayesNotation, PosteriorResult
from symstat.tasks.sections.likelihood.likelihood_function import build_indicators
from symstat.tasks.sections.numbers import build_value_claim, list_input_claims
from symstat.verify.claims import Claim, ProportionalityClaim


def write_discrete_posterior(
    prior: Prior,
    limits: IntegrationRange,
    notation: BayesNotation,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    """Write the posterior probability of each of the finitely many values of `prior`."""
    theta, choices = prior.parameter, prior.distribution.choices
    kernel_name, terms, constants = _write_kernel(notation, builder)
    values = list(map(builder.to_sympy, choices))
    weights = list(map(builder.to_sympy, prior.distribution.probabilities))
    kernel = exponentiate_terms(terms) * builder.likelihood.indicator
    likelihoods = [kernel.xreplace({theta: value}) for value in values]
    if any(likelihood.has(S.ComplexInfinity, S.NaN) for likelihood in likelihoods):
        message = f"The likelihood has no value at one of these values of {theta.name}."
        raise ModelError(message, prior.distribution.node.span)
    products = [weight * value for weight, value in zip(weights, likelihoods, strict=True)]
    total, definition, probabilities = _normalize_weights(products, builder)
    symbols = [
        builder.define_alias(probability, f"p_{k}", f"w_{k}")[0]
        for k, probability in enumerate(probabilities, 1)
    ]
    claims, trees = [], list(map(builder.to_tree, probabilities))
    for symbol, choice, tree in zip(symbols, choices, trees, strict=True):
        name = substitute_variables(notation.density, {builder.parameters[0]: choice})
        is_truncated = bool(builder.likelihood.support_conditions)
        assumptions = (make_relation(tree, ">", ZERO),) if is_truncated else ()
        statement = make_equation(make_variable(symbol.name), name, tree)
        claims.append(Claim(statement, assumptions=assumptions))
    builder.add_step(Message("posterior_mixtures.sum_products"), definition)
    builder.add_step(Message("posterior_mixtures.probabilities"), *claims, boxed=True)
    columns = values, weights, likelihoods, products, probabilities
    numbers = _write_probability_table(kernel_name, kernel, columns, builder)
    evidence = min(filter(None, map(builder.find_evidence, trees)), key=lambda e: e.method)
    quantity = replace(builder.make_quantity(Tuple(*probabilities), numbers), evidence=evidence)
    point_masses = list(zip(values, symbols, strict=True))
    distribution = ParameterDistribution(
        builder, notation.density, [limits], terms, point_masses=point_masses
    )
    posterior = _build_result(distribution, [*constants, log(total)])
    posterior.results["probabilities"] = quantity
    if with_summaries:
        write_general_summaries(posterior, distribution, notation, is_checked=True)
    return posterior


def update_components(prior: Prior, builder: ScalarBuilder) -> list[PosteriorUpdate] | None:
    """Return the update of each component of `prior`, or None if one is in no named family."""
    terms = partition_terms(builder.likelihood.terms, prior.parameter)[0]
    likelihood = replace(builder.likelihood, terms=tuple(terms))
    updates = [
        update_prior(replace(prior, distribution=component), likelihood)
        for _, component in prior.distribution.components
    ]
    if None in updates or likelihood.support_conditions:
        return None
    return list(filter(None, updates))


def write_mixture_posterior(
    prior: Prior,
    updates: Sequence[PosteriorUpdate],
    limits: IntegrationRange,
    notation: BayesNotation,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    """Write the posterior of the mixture `prior`, given the `updates` of its components."""
    theta, variable = prior.parameter, builder.parameters[0]
    kernel, terms, constants = _write_kernel(notation, builder)
    conditional = ConditionalNode(variable, notation.density.given)
    products, nodes, densities = [], [], []
    pairs = zip(prior.distribution.components, updates, strict=True)
    for index, ((weight, component), update) in enumerate(pairs, 1):
        arguments = list(map(builder.to_tree, update.parameters))
        nodes.append(build_posterior_node(update, arguments))
        densities.append(make_distribution(update.family, arguments, theta).density)
        evidence = compute_log_evidence(update.kernel, densities[-1], builder.likelihood)
        symbol, _ = builder.define_alias(exponentiate_terms(evidence), f"c_{index}", f"Z_{index}")
        prior_density = Apply(Sym("pi", str(index)), (variable,))
        builder.define_function(prior_density, component.density)
        joint = make_product([kernel, prior_density])
        claim = ProportionalityClaim(make_relation(conditional, "~", nodes[-1]), (variable,), joint)
        text = Message(
            "posterior_mixtures.component",
            prior=component.node,
            density=prior_density,
            posterior=claim,
        )
        equation = make_equation(
            make_variable(symbol.name),
            limits.build_integral_tree(joint, builder),
            exponentiate_to_tree(evidence, builder.scope),
        )
        introduction = Message("posterior_mixtures.update_each") if index == 1 else None
        builder.add_step(join_sentences(introduction, text), Claim(equation))
        products.append(builder.to_sympy(weight) * symbol)
    total, weights = _write_mixture_weights(products, nodes, notation, builder)
    summands = [
        w * builder.to_sympy(density) for w, density in zip(weights, densities, strict=True)
    ]
    log_terms = [*expand_log_density(prior.distribution.density, builder.scope), *terms]
    distribution = ParameterDistribution(
        builder, notation.density, [limits], partition_terms(log_terms, theta)[0], summands
    )
    posterior = _build_result(distribution, [*constants, log(total)])
    if with_summaries:
        write_general_summaries(posterior, distribution, notation, is_checked=True)
    return posterior


def _write_kernel(
    notation: BayesNotation, builder: ScalarBuilder
) -> tuple[Apply, list[Expr], list[Expr]]:
    """Write `K(theta)`. Return it, the terms of its logarithm, and the likelihood's other terms."""
    (theta,) = builder.model.parameters
    name = Apply(builder.create_symbol("K", "g", "h"), builder.parameters)
    terms, constants = partition_terms(builder.likelihood.terms, theta)
    kernel = exponentiate_to_tree(terms, builder.scope)
    body = make_product([kernel, *build_indicators(builder.likelihood.support_conditions, builder)])
    builder.define_function(name, body)
    builder.add_step(
        Message("posterior_mixtures.kernel", parameter=builder.parameters[0]),
        Claim(Relation((notation.likelihood, name, body), ("propto", "="))),
    )
    return name, terms, constants


def _normalize_weights(
    products: Sequence[Expr], builder: ScalarBuilder
) -> tuple[Symbol, Relation, list[Expr]]:
    """Return an alias for the sum of `products`, its definition, and each product over it."""
    total, definition = builder.define_alias(Add(*products), "Z", "C", "c")
    if builder.calculator.compute_value(make_variable(total.name)) == 0:
        raise DataError("No value that the prior allows could have given these data.")
    return total, definition, [product / total for product in products]


def _write_probability_table(
    kernel_name: Apply, kernel: Expr, columns: Sequence[Sequence[Expr]], builder: ScalarBuilder
) -> list[float] | None:
    """Write `columns` as a table if the numbers fix them, and return the values of the last."""
    rows = [
        [builder.calculator.compute_value(builder.to_tree(cell)) for cell in row]
        for row in zip(*columns, strict=True)
    ]
    if any(None in row for row in rows):
        return None
    headers: tuple[Text, ...] = (
        (builder.parameters[0],),
        Message("posterior_mixtures.prior_header"),
        (kernel_name,),
        Message("posterior_mixtures.product_header"),
        Message("posterior_mixtures.posterior_header"),
    )
    cells = tuple(
        (*(to_exact_node(x) or to_rounded_node(x) for x in row[:2]), *map(to_rounded_node, row[2:]))
        for row in rows
    )
    claims = [build_value_claim([builder.to_tree(cell)], builder) for cell in columns[-1]]
    inputs = list_input_claims([builder.to_tree(kernel)], builder)
    builder.add_step(
        Message("posterior_mixtures.table", inputs=inputs),
        table=Table(headers, cells, tuple(filter(None, claims))),
    )
    return [float(row[-1] or 0) for row in rows]


def _write_mixture_weights(
    products: Sequence[Expr],
    components: Sequence[Node],
    notation: BayesNotation,
    builder: ScalarBuilder,
) -> tuple[Symbol, list[Symbol]]:
    """Write the mixture of `components`. Return aliases for the total and for each weight."""
    total, definition, weights = _normalize_weights(products, builder)
    aliases = dict(builder.define_alias(w, f"w_{k}", f"v_{k}") for k, w in enumerate(weights, 1))
    builder.add_step(
        Message("posterior_mixtures.weights"),
        Row(definition, side_formulas=tuple(aliases.values())),
    )
    names = [make_variable(symbol.name) for symbol in aliases]
    mixture = make_sum(map(make_product, zip(names, components, strict=True)))
    conditional = ConditionalNode(builder.parameters[0], notation.density.given)
    statement = make_relation(conditional, "~", mixture)
    builder.add_step(
        Message("posterior_mixtures.mixture"),
        ProportionalityClaim(statement, builder.parameters, notation.joint),
        boxed=True,
    )
    write_value_remark([build_value_claim([name], builder) for name in names], builder)
    return total, list(aliases)


def _build_result(
    distribution: ParameterDistribution, log_evidence_terms: Sequence[Expr]
) -> PosteriorResult:
    marginals = {distribution.ranges[0].symbol: distribution}
    return PosteriorResult("closed_form", {}, (), distribution, marginals, log_evidence_terms)
