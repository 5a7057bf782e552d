"""A minimal sufficient statistic, by factorising the likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sympy import Add, Expr, Symbol

from symstat.algebra.display_trees import build_ordered_sum
from symstat.algebra.functions import SampleMaximum, SampleMinimum
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Domain, Role
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message, join_sentences
from symstat.derivation.results import Derivation
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.errors import CannotDerive
from symstat.inference.estimation.exponential_families import (
    build_canonical_form,
    list_dependent_terms,
    simplify_natural_parameter,
)
from symstat.inference.estimation.sufficiency import (
    LikelihoodFactorization,
    factorize_likelihood,
    find_support_statistics,
)
from symstat.inference.likelihood.profile import iterate_constraints
from symstat.model.data import Inputs
from symstat.model.model import Model
from symstat.probability.expectations import build_interior_scope
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    make_call,
    make_dotted_product,
    make_equation,
    make_product,
    make_sum,
)
from symstat.syntax.tree import Apply, Brace, Group, Neg, Sym, get_symbol, make_variable
from symstat.tasks.sections.expectation.introduction import begin_derivation
from symstat.tasks.sections.expectation.writer import reject_probability_vector
from symstat.tasks.sections.introduction import describe_data
from symstat.tasks.sections.likelihood.likelihood_function import (
    build_collected_likelihood,
    build_density_product,
    build_indicators,
    define_likelihood,
    define_statistics,
)
from symstat.tasks.sections.results import NamedResult, ResultSet, arrange_rows
from symstat.tasks.sufficient.order_statistics import write_order_statistics
from symstat.verify.claims import Claim


def derive_sufficient(model: Model, inputs: Inputs) -> Derivation:
    """Derive a sufficient statistic for `model`, its minimality and its exponential family form."""
    reject_probability_vector(model, "A sufficient statistic")
    builder = begin_derivation(model, inputs, "sufficiency")
    title, results = Message("titles.sufficient", data=describe_data(model)), ResultSet(builder)
    likelihood = _write_likelihood(builder)
    factorization = factorize_likelihood(builder.likelihood)
    if factorization is None:
        quantities = write_order_statistics(builder)
        return builder.build_derivation("sufficient", title, "closed_form", quantities, ())

    bounds, are_bounds_minimal = find_support_statistics(builder.likelihood)
    statistics = [*factorization.natural_parameters, *(bound.statistic for bound in bounds)]
    names = _define_names(statistics, builder)
    indicators = [
        bound.condition._replace(difference=bound.condition.difference.xreplace(names))
        for bound in bounds
    ]
    _write_factorization(likelihood, factorization, names, indicators, builder)
    results["statistic"] = _pack_results(
        [NamedResult(builder.to_tree(names[s]), s) for s in statistics]
    )
    builder.begin_section(SectionKind.MINIMALITY)
    if factorization.is_independent and are_bounds_minimal:
        _write_minimality(factorization, names, builder)
    else:
        builder.add_step(Message("sufficient.undecided"))
    if bounds:
        builder.add_remark(Message("sufficient.not_exponential"))
    else:
        _write_exponential_family(likelihood, factorization, names, results)
    results.write_values(Message("sections.heading", kind=SectionKind.DATA))
    return results.build_derivation("sufficient", title, "closed_form")


def _pack_results(results: list[NamedResult]) -> NamedResult | list[list[NamedResult]]:
    """Return the only item of `results`, or else a row vector of them."""
    return results[0] if len(results) == 1 else [results]


def _write_likelihood(builder: ScalarBuilder) -> Apply:
    """Write the likelihood in terms of its statistics, and return its name."""
    likelihood, samples = define_likelihood(builder), builder.model.samples
    statistics = builder.statistics.by_definition.values()
    extremes = [
        equation
        for s, equation in zip(statistics, define_statistics(statistics, builder), strict=True)
        if isinstance(s.definition, SampleMaximum | SampleMinimum)
    ]
    builder.begin_section(SectionKind.FACTORISATION)
    is_product = len(samples) > 1 or samples[0].index is not None
    text = join_sentences(
        Message("sufficient.variable_support", extremes=extremes) if extremes else None,
        Message("sufficient.likelihood", is_product=is_product),
    )
    links: list[Link] = [
        ("=", build_density_product(builder), None),
        ("=", build_collected_likelihood(builder), None),
    ]
    builder.add_step(text, *builder.build_chain(likelihood, links))
    return likelihood


def _define_names(statistics: Sequence[Expr], builder: ScalarBuilder) -> dict[Expr, Symbol]:
    """Return a symbol for each of `statistics`; a statistic that is a symbol keeps its name."""
    if not statistics:
        raise CannotDerive("The likelihood is the same for every sample: no statistic is needed.")
    base, names = builder.create_symbol("T", "U", "W").base, {}
    unnamed = [statistic for statistic in statistics if not statistic.is_Symbol]
    for index, statistic in enumerate(unnamed, 1):
        name = builder.create_symbol(f"{base}_{index}").name if len(unnamed) > 1 else base
        names[statistic] = Symbol(name)
        builder.statistics.scope = builder.scope.declare_symbol(Symbol(name), Domain(Role.DATA))
        builder.define_name(make_variable(name), builder.to_tree(statistic))
    return {statistic: names.get(statistic, statistic) for statistic in statistics}


def _write_factorization(
    likelihood: Apply,
    factorization: LikelihoodFactorization,
    names: Mapping[Expr, Symbol],
    indicators: Sequence[Inequality],
    builder: ScalarBuilder,
) -> None:
    """Write `likelihood` as a function of the statistics `names` times a function of the data."""
    model, to_tree = builder.model, builder.to_tree
    kernel = exponentiate_to_tree(list_dependent_terms(factorization, names, model), builder.scope)
    factors = (
        Brace(make_product([kernel, *build_indicators(indicators, builder)]), "g"),
        Brace(exponentiate_to_tree(factorization.data_terms, builder.scope), "h"),
    )
    definitions = [
        make_equation(to_tree(name), to_tree(s)) for s, name in names.items() if s != name
    ]
    constraints = builder.to_relations(iterate_constraints(model.parameters, model.scope))
    builder.add_step(
        Message("sufficient.product", definitions=definitions),
        Claim(make_equation(likelihood, make_dotted_product(factors)), assumptions=constraints),
    )
    statistics, symbols = tuple(map(to_tree, names)), map(to_tree, names.values())
    factor_text = Message("sufficient.factors", statistics=symbols, parameters=builder.parameters)
    conclusion = Message("sufficient.theorem")
    builder.add_step(
        join_sentences(factor_text, conclusion),
        statistics[0] if len(statistics) == 1 else Group("()", statistics),
        boxed=True,
        summary=conclusion,
        theorem="factorisation",
    )


def _write_minimality(
    factorization: LikelihoodFactorization, names: Mapping[Expr, Symbol], builder: ScalarBuilder
) -> None:
    """Write the Lehmann-Scheffé argument that the statistics `names` are minimal."""
    natural_parameters, minimal = factorization.natural_parameters, Message("sufficient.minimal")
    bounds = [builder.to_tree(name) for s, name in names.items() if s not in natural_parameters]
    text = join_sentences(
        Message("sufficient.criterion", parameters=builder.parameters),
        Message("sufficient.shared_bounds", statistics=bounds) if bounds else None,
        Message("sufficient.log_ratio") if natural_parameters else minimal,
    )
    if not natural_parameters:
        builder.add_step(text, theorem="lehmann_scheffe")
        return
    scope, etas, terms = build_interior_scope(builder.scope), [], []
    for statistic, eta in natural_parameters.items():
        etas.append(builder.to_tree(simplify_natural_parameter(eta, scope)))
        symbol = get_symbol(builder.to_tree(names[statistic]))
        difference = make_sum([symbol, Neg(replace(symbol, base=f"{symbol.base}'"))])
        terms.append(make_dotted_product([difference, etas[-1]]))
    builder.add_step(text, make_sum(terms), theorem="lehmann_scheffe")
    independence = Message("sufficient.independence", etas=etas, parameters=builder.parameters)
    builder.add_remark(join_sentences(independence, minimal))


def _write_exponential_family(
    likelihood: Apply,
    factorization: LikelihoodFactorization,
    names: Mapping[Expr, Symbol],
    results: ResultSet,
) -> None:
    """Write the canonical form of `likelihood`, and record its parts in `results`."""
    builder, model = results.builder, results.builder.model
    base_name, scope = builder.create_symbol("eta", "xi", "psi").base, builder.scope
    form = build_canonical_form(factorization, base_name, model, build_interior_scope(scope))
    etas = [NamedResult(make_variable(s.name), eta) for s, eta in form.natural_parameters.items()]
    log_partition = Apply(builder.create_symbol("A", "K", "B"), builder.parameters)
    data = dict.fromkeys(Sym(get_symbol(make_variable(x.name)).base) for x in model.observed)
    base_measure = Apply(builder.create_symbol("h", "c"), tuple(data))
    definitions = [builder.define_name(eta.name, builder.to_tree(eta.expr)) for eta in etas]
    builder.define_name(base_measure, exponentiate_to_tree(factorization.data_terms, scope))
    partition_trees = [build_ordered_sum(terms, form.scope) for terms in form.log_partition_forms]
    builder.define_name(log_partition, partition_trees[0])
    products = (
        make_product([eta.name, builder.to_tree(name)])
        for eta, name in zip(etas, names.values(), strict=True)
    )
    exponential = make_call("exp", make_sum([*products, Neg(log_partition)]))
    builder.begin_section(SectionKind.EXPONENTIAL_FAMILY)
    builder.add_step(
        Message("sufficient.canonical_form", base_measure=base_measure),
        Claim(make_equation(likelihood, make_product([base_measure, exponential]))),
        punctuation=",",
    )
    text = Message("sufficient.natural_parameters", count=len(etas))
    builder.add_step(text, *arrange_rows(definitions, 3), punctuation="")
    claim = Claim(make_equation(log_partition, *partition_trees))
    builder.add_step(Message("sufficient.log_partition"), claim)
    if len(etas) > len(builder.parameters):
        builder.add_remark(Message("sufficient.curved"))
    results["natural_parameter"] = _pack_results(etas)
    results["log_partition"] = NamedResult(log_partition, Add(*form.log_partition_forms[0]))
