"""The paragraph that forms the likelihood and names its statistics."""

from collections.abc import Iterable, Sequence

from sympy import Expr

from symstat.algebra.display_trees import build_domain_tree, build_ordered_sum
from symstat.algebra.functions import SampleMaximum, SampleMinimum, SampleSum
from symstat.algebra.inequalities import Inequality
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message, Rule
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.errors import DataError
from symstat.inference.likelihood.statistics import Statistic
from symstat.inference.likelihood.sums_of_squares import SquareDecomposition
from symstat.model.model import Sample
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import get_factors, make_call, make_dotted_product, make_product
from symstat.syntax.printer import to_text
from symstat.syntax.tree import (
    ONE,
    TWO,
    Add,
    Apply,
    IndexedReduction,
    Node,
    Pow,
    Relation,
    make_variable,
)
from symstat.tasks.sections.introduction import build_display_density
from symstat.tasks.sections.likelihood.product_reasons import ADD_EXPONENTS, has_common_base


def build_indicators(conditions: Iterable[Inequality], builder: ScalarBuilder) -> list[Node]:
    return [make_call("indicator", relation) for relation in builder.to_relations(conditions)]


def define_statistics(statistics: Iterable[Statistic], builder: ScalarBuilder) -> list[Relation]:
    definitions = [
        builder.define_name(make_variable(s.symbol.name), builder.to_tree(s.definition))
        for s in statistics
    ]
    for definition in definitions if builder.calculator.summaries else ():
        _check_summary(definition, builder)
    return definitions


def _check_summary(definition: Relation, builder: ScalarBuilder) -> None:
    name, meaning = definition.operands
    domain, value = builder.scope[builder.to_sympy(name)], builder.calculator.compute_value(name)
    is_bounded = domain.lower_bounds or domain.upper_bounds
    rule = build_domain_tree(name, domain, builder.scope)
    if value is not None and (
        (is_bounded and builder.calculator.evaluate_condition(rule) is False)
        or (domain.integer and value % 1)
    ):
        requirement = (
            "be a whole number" if domain.integer and value % 1 else f"satisfy {to_text(rule)}"
        )
        raise DataError(
            "No sample inside the support has these summaries.",
            hint=f"They make {to_text(name)} = {to_text(meaning)} equal to {float(value):.6g}, "
            f"and it must {requirement}.",
        )


def define_likelihood(builder: ScalarBuilder) -> Apply:
    """Define `L(theta)` as the product of the declared densities, and return it."""
    function = Apply(builder.create_symbol("L", "Lik"), builder.parameters)
    builder.define_function(
        function,
        make_product(
            _build_joint_density(s, s.distribution.density, builder) for s in builder.model.samples
        ),
    )
    return function


def build_density_product(builder: ScalarBuilder) -> Node:
    samples = builder.model.samples
    return make_dotted_product(
        _build_joint_density(s, build_display_density(s.distribution, builder), builder)
        for s in samples
    )


def build_collected_likelihood(builder: ScalarBuilder) -> Node:
    terms, conditions = builder.likelihood.explicit_terms, builder.likelihood.support_conditions
    return make_product(
        [exponentiate_to_tree(terms, builder.scope), *build_indicators(conditions, builder)]
    )


def write_likelihood(builder: ScalarBuilder) -> Apply:
    likelihood = builder.likelihood
    function = define_likelihood(builder)
    statistics = list(likelihood.named_statistics)
    extremes = [s for s in statistics if isinstance(s.definition, SampleMaximum | SampleMinimum)]
    decomposed = {
        s
        for decomposition in likelihood.decompositions
        for s in _find_dependencies(decomposition.result, statistics)
    }

    builder.begin_section(SectionKind.LIKELIHOOD)
    _write_product(function, extremes, builder)
    if likelihood.decompositions:
        _write_decompositions(
            likelihood.decompositions, [s for s in statistics if s in decomposed], builder
        )
    _write_statistics([s for s in statistics if s not in extremes and s not in decomposed], builder)
    return function


def _write_product(function: Apply, extremes: Sequence[Statistic], builder: ScalarBuilder) -> None:
    """Write `function` as a product of densities; `extremes` are the statistics in indicators."""
    samples = builder.model.samples
    product, collected = build_density_product(builder), build_collected_likelihood(builder)
    links: list[Link] = [("=", product, None)]
    if extremes:
        text = _describe_support(extremes, builder)
        links.append(("=", collected, None))
    elif len(samples) == 1 and samples[0].index is None:
        text = Message("likelihood.single_observation", parameters=builder.parameters)
        if _is_changed_by_collecting(builder):
            links.append(("=", collected, Rule("likelihood.collect_powers")))
    else:
        is_discrete = all(sample.distribution.discrete for sample in samples)
        text = Message("likelihood.independence", is_discrete=is_discrete)
        has_powers = builder.model.sizes or has_common_base(get_factors(product))
        links.append(("=", collected, ADD_EXPONENTS if has_powers else None))
    builder.add_step(text, *builder.build_chain(function, links))


def _describe_support(extremes: Sequence[Statistic], builder: ScalarBuilder) -> Message:
    """Define `extremes`, and return the sentence that relates them to the support."""
    descriptions = [
        Message("likelihood.extreme", description=statistic.description, definition=definition)
        for statistic, definition in zip(
            extremes, define_statistics(extremes, builder), strict=True
        )
    ]
    parameters = [
        builder.to_tree(parameter)
        for parameter in builder.model.parameters
        if any(c.difference.has(parameter) for c in builder.likelihood.support_conditions)
    ]
    return Message("likelihood.support", parameters=parameters, extremes=descriptions)


def _is_changed_by_collecting(builder: ScalarBuilder) -> bool:
    """Return whether collecting powers changes the display of a single observation's density."""
    distribution = builder.model.samples[0].distribution
    is_categorical = distribution.trials is not None or bool(distribution.choices)
    return is_categorical or (not distribution.is_display_form and distribution.discrete)


def _build_joint_density(sample: Sample, density: Node, builder: ScalarBuilder) -> Node:
    indicators = [
        make_call("indicator", chain)
        for chain in sample.distribution.support
        if any(builder.scope.has_parameter(builder.model.to_sympy(side)) for side in chain.operands)
    ]
    body = make_product([density, *indicators])
    if sample.index is None:
        return body
    return IndexedReduction("prod", body, sample.index.name, ONE, builder.to_tree(sample.size))


def _find_dependencies(expr: Expr, statistics: Sequence[Statistic]) -> set[Statistic]:
    direct = {statistic for statistic in statistics if expr.has(statistic.symbol)}
    return direct.union(
        *(_find_dependencies(statistic.definition, statistics) for statistic in direct)
    )


def _write_decompositions(
    decompositions: Sequence[SquareDecomposition],
    statistics: Sequence[Statistic],
    builder: ScalarBuilder,
) -> None:
    first, *rest = define_statistics(statistics, builder)
    mean_count = sum(len(decomposition.deviations) for decomposition in decompositions)
    builder.add_step(
        Message("likelihood.decomposition", mean_count=mean_count),
        Row(first, side_formulas=tuple(rest)),
        punctuation=",",
    )
    for decomposition in decompositions:
        links: list[Link] = [("=", builder.to_tree(decomposition.result), None)]
        if decomposition.deviations:
            parts = (
                build_ordered_sum(decomposition.deviations, builder.scope),
                builder.to_tree(decomposition.mean_residual),
            )
            body = make_product([builder.to_tree(decomposition.weight), Pow(Add(parts), TWO)])
            expanded = IndexedReduction(
                "sum",
                body,
                decomposition.total.index.name,
                ONE,
                builder.to_tree(decomposition.total.size),
            )
            links = [("=", expanded, None), ("=", links[0][1], Rule("likelihood.cross_terms"))]
        lead = Message(
            "likelihood.decomposition_result", is_first=decomposition is decompositions[0]
        )
        punctuation = "." if decomposition is decompositions[-1] else ","
        builder.add_step(
            lead,
            *builder.build_chain(builder.to_tree(decomposition.total), links),
            punctuation=punctuation,
        )


def _write_statistics(statistics: Sequence[Statistic], builder: ScalarBuilder) -> None:
    if not statistics:
        return
    terms, scope = builder.likelihood.terms, builder.scope
    columns = scope.find_columns()
    role = "sufficient"
    has_parametric_sum = any(
        scope.has_parameter(t) for term in terms for t in term.atoms(SampleSum)
    )
    if (
        builder.likelihood.decompositions
        or builder.likelihood.support_conditions
        or not builder.model.sizes
        or has_parametric_sum
    ):
        role = "notation"
    elif any(not scope.has_parameter(term) and term.free_symbols & columns for term in terms):
        role = "up_to_constant"
    first, *rest = define_statistics(statistics, builder)
    if not rest:
        description = statistics[0].description
        builder.add_step(
            Message("likelihood.statistic", role=role, definition=first, description=description)
        )
        return
    glosses = [
        Message("likelihood.gloss", name=make_variable(s.symbol.name), description=s.description)
        for s in statistics
        if s.description
    ]
    row = Row(first, side_formulas=tuple(rest))
    builder.add_step(
        Message("likelihood.statistics", role=role), row, punctuation="," if glosses else "."
    )
    if glosses:
        builder.add_remark(Message("likelihood.glosses", glosses=glosses))
