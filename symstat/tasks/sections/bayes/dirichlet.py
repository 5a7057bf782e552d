"""Writes Dirichlet posteriors, for listed probabilities or a vector of symbolic length."""

from dataclasses import replace

from sympy import Add, Expr, Function, S, Symbol, Tuple, log

from symstat.algebra.functions import SampleSum
from symstat.derivation.messages import Message, get_statement
from symstat.derivation.number_nodes import to_tuple_node
from symstat.derivation.results import NamedDistribution, Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.distributions.distribution import require_family
from symstat.inference.bayes.dirichlet import (
    build_log_normalizer,
    build_vector_log_evidence,
    compute_covariance,
    find_exponents,
)
from symstat.model.model import Prior, ProbabilityVector
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernels import make_distribution
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    decorate_variable,
    get_factors,
    make_call,
    make_equation,
    make_product,
    make_relation,
    make_sequence,
    make_sum,
)
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Apply,
    ConditionalNode,
    DistributionNode,
    Div,
    Group,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    get_name,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.bayes.parameter_distribution import ParameterDistribution
from symstat.tasks.sections.bayes.summaries import build_log_evidence, write_evidence
from symstat.tasks.sections.bayes.theorem import (
    BayesNotation,
    PosteriorResult,
    get_data_symbols,
    write_product,
)
from symstat.tasks.sections.likelihood.product_reasons import ADD_EXPONENTS
from symstat.tasks.sections.likelihood.simplex import VectorNotation
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim, ProportionalityClaim
from symstat.verify.evidence import Evidence

type Results = dict[str, Quantity | NamedDistribution]


def extract_counts(prior: Prior, builder: ScalarBuilder) -> list[Expr] | None:
    """Return the count that the likelihood adds to each weight of `prior`, or None."""
    return find_exponents(prior, builder.likelihood)


def write_dirichlet_posterior(
    prior: Prior, counts: list[Expr], theorem: BayesNotation, builder: ScalarBuilder
) -> PosteriorResult:
    """Write the posterior that adds `counts` to the weights of `prior`, and its summaries."""
    probabilities = list(prior.distribution.arguments)
    prior_weights = list(map(builder.to_sympy, prior.distribution.arguments.values()))
    names = [*builder.parameters, builder.model.omitted_probability or probabilities[-1]]
    weights = [weight + count for weight, count in zip(prior_weights, counts, strict=True)]
    total = builder.likelihood.substitute_totals(Add(*weights))
    trees = tuple(map(builder.to_tree, weights))
    kernel = make_product(
        Pow(p, builder.to_tree(weight - 1))
        for p, weight in zip(probabilities, weights, strict=True)
    )
    prior_terms = expand_log_density(prior.distribution.density, builder.scope)
    write_product(theorem, prior_terms, builder, ("=", kernel, ADD_EXPONENTS))
    left = ConditionalNode(Group("()", tuple(names)), theorem.density.given)
    statement = make_relation(left, "~", DistributionNode("Dirichlet", trees, ("",) * len(trees)))
    builder.add_step(
        Message("dirichlet.kernel", last_probability=make_equation(names[-1], probabilities[-1])),
        ProportionalityClaim(statement, builder.parameters, theorem.joint),
        boxed=True,
    )
    values = [builder.build_quantity(weight).value for weight in weights]
    vector = builder.make_quantity(Tuple(*weights), None if None in values else values)
    results: Results = {"posterior": _build_dirichlet(vector, builder.find_evidence(statement))}

    alias, definition = builder.define_alias(total, "A", "W", "a_0")
    results |= _write_marginals(names, weights, total, (alias, definition), builder)

    log_normalizer = build_log_normalizer(weights, alias)
    evidence = [
        *(term for term in builder.likelihood.terms if not term.has(*prior.parameters)),
        *build_log_normalizer(prior_weights, Add(*prior_weights)),
        *(-term for term in log_normalizer),
    ]
    density = make_product([exponentiate_to_tree(log_normalizer, builder.scope), kernel])
    builder.define_reference(theorem.evidence, Div(theorem.joint, density))
    write_evidence(evidence, theorem.evidence, builder)
    results["log_evidence"] = build_log_evidence(evidence, theorem.evidence, builder)
    builder.define_function(theorem.density, density)
    ranges = [
        IntegrationRange(p, S.Zero, 1 - Add(*prior.parameters[:k]))
        for k, p in enumerate(prior.parameters)
    ]
    marginals = {
        theta: _build_beta_marginal(theta, weight, total - weight, builder)
        for theta, weight in zip(prior.parameters, weights, strict=False)
    }
    log_terms = expand_log_density(kernel, builder.scope)
    joint = ParameterDistribution(
        builder, theorem.density, ranges[::-1], log_terms, [builder.to_sympy(density)]
    )
    return PosteriorResult("closed_form", results, (), joint, marginals, evidence)


def _build_dirichlet(weights: Quantity, evidence: Evidence | None) -> NamedDistribution:
    node = DistributionNode("Dirichlet", (weights.tree,), ("",))
    return NamedDistribution("Dirichlet", (replace(weights, evidence=evidence),), node)


def _write_marginals(
    names: list[Node],
    weights: list[Expr],
    total: Expr,
    total_alias: tuple[Symbol, Relation],
    builder: ScalarBuilder,
) -> Results:
    """Write the beta marginal of each of `names`. `total` is the sum of `weights`."""
    alias, definition = total_alias
    rows = [
        _build_marginal_row(name, weight, alias, builder)
        for name, weight in zip(names, weights, strict=True)
    ]
    builder.begin_section(SectionKind.MARGINAL)
    builder.add_step(
        Message("dirichlet.marginals", definition=definition),
        *rows,
        theorem="dirichlet_aggregation",
    )
    results: Results = {}
    for name, weight, row in zip(names, weights, rows, strict=True):
        key, mean = get_name(name), weight / alias
        evidence = builder.find_evidence(get_statement(row.formula))
        beta = builder.build_distribution("Beta", [weight, total - weight])
        parameters = tuple(replace(p, evidence=evidence) for p in beta.parameters)
        variance = builder.build_quantity(mean * (1 - mean) / (alias + 1))
        results[f"posterior[{key}]"] = replace(beta, parameters=parameters)
        results[f"mean[{key}]"] = replace(builder.build_quantity(mean), evidence=evidence)
        results[f"variance[{key}]"] = replace(variance, evidence=evidence)
    return results


def _build_marginal_row(name: Node, weight: Expr, total: Symbol, builder: ScalarBuilder) -> Row:
    mean_name = Apply(Sym("E"), (name,), get_data_symbols(builder))
    mean = builder.to_tree(weight / total)
    builder.define_name(mean_name, mean)
    weight_tree = builder.to_tree(weight)
    marginal = DistributionNode(
        "Beta", (weight_tree, make_sum([make_variable(total.name), Neg(weight_tree)])), ("", "")
    )
    equation = build_value_claim([mean_name, mean], builder) or make_equation(mean_name, mean)
    return Row(
        make_relation(ConditionalNode(name, mean_name.given), "~", marginal),
        side_formulas=(equation,),
    )


def _build_beta_marginal(
    theta: Symbol, weight: Expr, remaining_weight: Expr, builder: ScalarBuilder
) -> ParameterDistribution:
    arguments = [builder.to_tree(weight), builder.to_tree(remaining_weight)]
    distribution = make_distribution(require_family(DistributionNode("Beta")), arguments, theta)
    head = Sym("pi", "".join(filter(str.isalnum, theta.name)))
    name = Apply(head, (make_variable(theta.name),), get_data_symbols(builder))
    builder.define_function(name, distribution.density)
    terms = [(weight - 1) * log(theta), (remaining_weight - 1) * log(1 - theta)]
    return ParameterDistribution.from_family(
        builder, name, IntegrationRange(theta, S.Zero, S.One), terms, distribution
    )


def write_vector_posterior(
    probabilities: ProbabilityVector, builder: ScalarBuilder
) -> tuple[VectorNotation, Expr, Expr]:
    """Write the posterior of `probabilities`. Return its notation, weight and total weight."""
    vector, (prior,) = VectorNotation(probabilities, builder), builder.model.priors
    likelihood = vector.write_likelihood()
    (weight,), p = prior.distribution.arguments.values(), vector.probability
    prior_density = Apply(builder.pi, likelihood.args)
    builder.begin_section(SectionKind.PRIOR)
    builder.add_step(
        Message(
            "dirichlet.prior",
            vector=vector.vector_symbol,
            distribution=prior.distribution.node,
            condition=make_relation(weight, ">", ZERO),
        ),
        builder.define_function(prior_density, prior.distribution.density),
    )
    updated_weight, data = make_sum([weight, vector.count]), get_data_symbols(builder)
    joint = make_product([likelihood, prior_density])
    kernel = vector.reduce_over_categories("prod", Pow(p, make_sum([updated_weight, Neg(ONE)])))
    product = make_product([vector.constant, get_factors(prior.distribution.density)[0], kernel])
    builder.begin_section(SectionKind.POSTERIOR)
    builder.add_step(
        Message("dirichlet.bayes"), Claim(make_equation(joint, product)), theorem="bayes"
    )
    total = (
        SampleSum(builder.to_sympy(weight), probabilities.index, probabilities.size)
        + probabilities.trials
    )
    total_claim = Claim(
        make_equation(vector.reduce_over_categories("sum", updated_weight), builder.to_tree(total))
    )
    outer_weights = (
        substitute_variables(
            updated_weight,
            {symbol: decorate_variable(symbol, sub=sub) for symbol in (weight, vector.count)},
        )
        for sub in ("1", probabilities.size.name)
    )
    posterior = DistributionNode("Dirichlet", (make_sequence(*outer_weights),), ("",))
    builder.add_step(
        Message("dirichlet.vector_kernel", total=total_claim),
        make_relation(ConditionalNode(vector.vector_symbol, data), "~", posterior),
        boxed=True,
    )
    return vector, builder.to_sympy(weight) + vector.count_expr, total


def write_vector_summaries(vector: VectorNotation, weight: Expr, total: Expr) -> Results:
    """Write the mean, mode and evidence, from the updated `weight` and its `total`."""
    builder, probabilities = vector.builder, vector.probability_vector
    (prior_weight,) = builder.model.priors[0].distribution.arguments.values()
    weight_tree, total_tree = make_sum([prior_weight, vector.count]), builder.to_tree(total)
    data = get_data_symbols(builder)
    mean = Div(weight_tree, total_tree)
    mode = Div(make_sum([weight_tree, Neg(ONE)]), make_sum([total_tree, Neg(vector.size)]))
    mean_equation = make_equation(Apply(Sym("E"), (vector.probability,), data), mean)
    mode_equation = make_equation(Apply(Sym("mode"), (vector.probability,), data), mode)
    builder.begin_section(SectionKind.POSTERIOR_SUMMARY, Message("dirichlet.summary_heading"))
    builder.add_step(
        Message("dirichlet.summaries"),
        Row(mean_equation, side_formulas=(mode_equation,)),
        theorem="dirichlet_moments",
    )

    weights, evidence = vector.build_quantity(weight), builder.find_evidence(mean_equation)
    posterior_evidence = builder.find_evidence(ConditionalNode(vector.vector_symbol, data))
    quantities = {
        "mean": vector.build_quantity(weight / total),
        "mode": vector.build_quantity((weight - 1) / (total - probabilities.size)),
    }
    covariance = None
    if isinstance(weights.value, list):
        if min(weights.value) < 1 or max(weights.value) == 1:
            del quantities["mode"]
        weight_values, mean_values = (
            to_tuple_node(vector.evaluate_entries(tree) or []) for tree in (weight_tree, mean)
        )
        builder.add_remark(Message("dirichlet.values", weights=weight_values, mean=mean_values))
        covariance = compute_covariance(weights.value)
    quantities["variance"] = builder.make_quantity(
        Function("Cov")(probabilities.probability), covariance
    )
    return {
        "posterior": _build_dirichlet(weights, posterior_evidence),
        **{key: replace(quantity, evidence=evidence) for key, quantity in quantities.items()},
        "log_evidence": _write_vector_evidence(vector, weight, total),
    }


def _write_vector_evidence(vector: VectorNotation, weight: Expr, total: Expr) -> Quantity:
    builder, prior = vector.builder, vector.builder.model.priors[0].distribution
    (prior_weight,) = prior.arguments.values()
    gammas = vector.reduce_over_categories(
        "prod", make_call("Gamma", make_sum([prior_weight, vector.count]))
    )
    ratio = Div(gammas, make_call("Gamma", builder.to_tree(total)))
    name = Apply(builder.create_symbol(*"mZ"), get_data_symbols(builder))
    formula = make_product([vector.constant, get_factors(prior.density)[0], ratio])
    builder.begin_section(SectionKind.EVIDENCE)
    builder.add_step(
        Message("dirichlet.evidence"), make_equation(name, formula), theorem="dirichlet_integral"
    )
    terms = build_vector_log_evidence(
        vector.probability_vector, vector.sample, builder.to_sympy(prior_weight), weight, total
    )
    return build_log_evidence(terms, name, builder)
