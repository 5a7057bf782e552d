"""Writes the first section of a handout: the model, its densities and its known constants."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from sympy import S, Symbol

from symstat.algebra.display_trees import build_domain_tree
from symstat.algebra.inequalities import get_endpoints
from symstat.algebra.scope import Role
from symstat.algebra.simplify import split_powers
from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Row
from symstat.distributions.distribution import Distribution
from symstat.inference.likelihood.log_likelihood import combine_like_terms
from symstat.model.model import Model, Sample
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    make_dotted_product,
    make_equation,
    make_list,
    make_product,
    make_relation,
    make_sequence,
    make_sum,
)
from symstat.syntax.tree import (
    ONE,
    ZERO,
    Apply,
    Dots,
    Group,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    get_symbol,
    is_variable,
    list_symbols,
    make_variable,
    substitute_variables,
    walk_tree,
)
from symstat.tasks.sections.densities import write_formula, write_truncation
from symstat.verify.claims import Claim


def describe_data(model: Model) -> Message:
    """Return the noun phrase for the data of `model` in a title: `Poisson data`."""
    nouns = [sample.distribution.display_name for sample in model.samples]
    if not all(nouns):
        return Message("titles.given_formula", is_discrete=model.samples[0].distribution.discrete)
    return Message("titles.named_data", families=dict.fromkeys(nouns))


def build_display_density(distribution: Distribution, builder: ScalarBuilder) -> Node:
    """Return the density of `distribution`, simplified if its arguments are not plain."""

    def simplify_density(node: Node, inner: Distribution) -> Node:
        if inner.is_display_form:
            return node
        expression = builder.to_sympy(node)
        forms = [
            builder.to_tree(form) for form in (expression, split_powers(expression, builder.scope))
        ]
        collected = exponentiate_to_tree(
            combine_like_terms(expand_log_density(node, builder.scope), builder.model),
            builder.scope,
        )
        # Collecting powers loses the shape of the declaration, so it must be much shorter.
        weighted = [*((1.0, form) for form in forms), (1.3, collected)]
        return min(weighted, key=lambda pair: pair[0] * len(list(walk_tree(pair[1]))))[1]

    if distribution.components:
        return make_sum(
            make_dotted_product([w, simplify_density(part.density, part)])
            for w, part in distribution.components
        )
    if distribution.censoring is None:
        return simplify_density(distribution.density, distribution)
    lifetime, indicator, survival = distribution.censoring
    event = Pow(simplify_density(lifetime.density, lifetime), indicator)
    return make_product(
        [event, Pow(simplify_density(survival, lifetime), make_sum([ONE, Neg(indicator)]))]
    )


def describe_parameters(distribution: Distribution) -> list[Message]:
    """Return `shape a` and `rate b`, say, if the arguments of `distribution` are ambiguous."""
    node, family = distribution.node, distribution.family
    if family is None or any(node.keywords) or not all(map(is_variable, node.args)):
        return []
    keywords = [parameter.keyword for parameter in family.positional_parameters]
    if family.discrete or any(len(keyword) < 4 for keyword in keywords):
        return []
    return [
        Message("model_introduction.parameter", keyword=keyword, value=argument)
        for keyword, argument in zip(keywords, node.args, strict=True)
    ]


def write_model(builder: ScalarBuilder, separator: str) -> None:
    """Write the density of each sample. `separator` precedes the parameters: `f(x; theta)`."""
    samples = builder.model.samples
    for index, sample in enumerate(samples):
        distribution = sample.distribution
        head = (
            builder.create_symbol("f", "g", "h")
            if len(samples) == 1
            else Sym("f", _get_sample_label(sample))
        )
        renaming = _map_unindexed_variable(sample, builder)
        variables = tuple(renaming.get(variable, variable) for variable in distribution.variables)
        parameters = tuple(
            p for p in builder.parameters if get_symbol(p) in list_symbols(distribution.node)
        )
        density = Apply(head, variables, parameters, separator)
        builder.define_function(density, substitute_variables(distribution.density, renaming))
        builder.densities.append(density)
        displayed = substitute_variables(build_display_density(distribution, builder), renaming)
        support = _build_support(sample, variables, builder)
        position = "first" if index == 0 else "independent"
        if any(
            builder.model.to_sympy(s) in builder.model.observed
            for s in _list_argument_symbols(sample)
        ):
            position = "conditional"
        if distribution.pieces:
            write_formula(
                partial(_describe_formula_sample, sample, position),
                distribution,
                density,
                support,
                builder,
            )
            continue
        opening = _describe_sample(sample, position)
        if distribution.untruncated is not None:
            untruncated = build_display_density(distribution.untruncated, builder)
            opening = write_truncation(opening, distribution, untruncated, builder)
        builder.add_step(
            opening, Row(Claim(make_equation(density, displayed)), side_formulas=(support,))
        )


def write_constants(builder: ScalarBuilder, excluding: Iterable[Symbol] = ()) -> None:
    """Write the known symbols but for `excluding`, the sample sizes and the constraints."""
    scope, censorings = (
        builder.model.scope,
        [s.distribution.censoring for s in builder.model.samples],
    )
    excluding = (
        set(excluding)
        | set(builder.model.observed)
        | {Symbol(c.indicator.name) for c in filter(None, censorings)}
    )
    known = [
        s
        for s in scope.find_by_role(Role.KNOWN) + scope.find_by_role(Role.DATA)
        if s not in excluding
    ]
    if known:
        is_plural = len(known) > 1 or scope[known[0]].index is not None
        symbols = [
            Message(
                "model_introduction.constant",
                symbol=_attach_range(symbol, builder),
                is_indexed=scope[symbol].index is not None,
            )
            for symbol in known
        ]
        builder.add_remark(
            Message("model_introduction.known", symbols=symbols, is_plural=is_plural)
        )
    if sizes := builder.list_stated_sizes():
        builder.add_remark(Message("model_introduction.sample_size", sizes=sizes))
    if constraints := builder.to_relations(builder.model.constraints):
        builder.add_remark(Message("model_introduction.constraints", constraints=constraints))


def build_ranges(unknowns: Iterable[Symbol], builder: ScalarBuilder) -> list[Relation]:
    """Return the range, such as `0 < p < 1`, of each of `unknowns` that has bounds."""
    scope = builder.model.scope
    bounded = (
        symbol for symbol in unknowns if scope[symbol].lower_bounds or scope[symbol].upper_bounds
    )
    return [_build_range(symbol, builder) for symbol in bounded]


def _build_range(symbol: Symbol, builder: ScalarBuilder) -> Relation:
    scope, variable = builder.model.scope, make_variable(symbol.name)
    low, high = (end.value for end in get_endpoints(scope[symbol]))
    if scope[symbol].role == Role.PARAMETER and scope[symbol].integer and low.is_Integer:
        last = () if high is S.Infinity else (builder.to_tree(high),)
        return make_equation(
            variable, make_list(builder.to_tree(low), builder.to_tree(low + 1), Dots(), *last)
        )
    return build_domain_tree(variable, scope[symbol], scope)


def _attach_range(symbol: Symbol, builder: ScalarBuilder) -> Node:
    """Return the range of `symbol`, or just its variable if it is a variance or an integer."""
    variable = make_variable(symbol.name)
    is_implied = isinstance(variable, Pow) or builder.scope[symbol].integer
    return variable if is_implied else next(iter(build_ranges([symbol], builder)), variable)


def _get_sample_label(sample: Sample) -> str:
    return sample.names[0].base + ("" if sample.index is not None else sample.names[0].sub)


def _list_argument_symbols(sample: Sample) -> list[Sym]:
    """Return the symbols in the distribution of `sample`, other than its variables."""
    return [
        s for s in list_symbols(sample.distribution.node) if s not in sample.distribution.variables
    ]


def _has_covariates(sample: Sample) -> bool:
    return sample.index is not None and any(
        symbol.sub == sample.index.name for symbol in _list_argument_symbols(sample)
    )


def _map_unindexed_variable(sample: Sample, builder: ScalarBuilder) -> dict[Node, Node]:
    """Map `x_i` to `x` if `sample` is identically distributed and the name `x` is unused."""
    variable = get_symbol(sample.distribution.variables[0])
    others = (get_symbol(make_variable(symbol.name)) for symbol in builder.model.scope.domains)
    is_used = any(
        variable.base in (o.name, o.base if o.sub.isalpha() and o.sub != "new" else "")
        for o in others
        if o != variable
    )
    if sample.index is None or _has_covariates(sample) or is_used or variable.base == "e":
        return {}
    return {variable: Sym(variable.base)}


def _build_observations(sample: Sample) -> Node:
    """Return `X_1, ..., X_n`, or the name or names of a `sample` that has no index."""
    name = sample.names[0]
    if sample.index is None:
        return Group("()", sample.names) if len(sample.names) > 1 else name
    if sample.distribution.pieces and len(name.base) == 1:
        name = replace(name, base=name.base.upper())
    last = "".join(filter(str.isalnum, str(sample.size)))
    return make_sequence(replace(name, sub="1"), replace(name, sub=last))


def _describe_formula_sample(sample: Sample, position: str, function: Message) -> Message:
    """Return the sentence that introduces `sample` by its density or other `function`."""
    return Message(
        "model_introduction.formula",
        position=position,
        observations=_build_observations(sample),
        function=function,
    )


def _describe_sample(sample: Sample, position: str) -> Message:
    """Return the sentence that introduces `sample`. `position` relates it to earlier samples."""
    distribution, observations = sample.distribution, _build_observations(sample)
    if distribution.censoring is not None:
        lifetime, indicator, _ = distribution.censoring
        return Message(
            "model_introduction.censored",
            position=position,
            observations=observations,
            distribution=lifetime.node,
            event=make_equation(indicator, ONE),
            time=distribution.variables[0],
            censoring=make_equation(indicator, ZERO),
        )
    if distribution.untruncated is not None:
        return Message(
            "model_introduction.truncated",
            position=position,
            is_indexed=sample.index is not None,
            observations=observations,
            distribution=distribution.untruncated.node,
            range=distribution.node.args[1],
        )
    if sample.index is None:
        statement = make_relation(observations, "~", distribution.node)
        return Message("model_introduction.single", position=position, statement=statement)
    if _has_covariates(sample) or distribution.components:
        return Message(
            "model_introduction.independent",
            position=position,
            observations=observations,
            statement=make_relation(sample.names[0], "~", distribution.node),
        )
    return Message(
        "model_introduction.identical",
        position=position,
        observations=observations,
        distribution=distribution.node,
        parameters=describe_parameters(distribution),
    )


def _build_support(sample: Sample, variables: tuple[Node, ...], builder: ScalarBuilder) -> Relation:
    distribution, variable = sample.distribution, variables[0]
    if distribution.trials is not None:
        return make_equation(make_sum(variables), distribution.trials)
    if distribution.choices:
        return make_relation(variable, "in", Group("{}", distribution.choices))
    domain = builder.model.scope[sample.variables[0]]
    domain = replace(
        domain, lower_bounds=domain.lower_bounds[:1], upper_bounds=domain.upper_bounds[:1]
    )
    if not distribution.discrete:
        return build_domain_tree(variable, domain, builder.model.scope)
    low, high = (end.value for end in get_endpoints(domain))
    first_two = builder.to_tree(low), builder.to_tree(low + 1)
    if high - low == 1:
        return make_relation(variable, "in", Group("{}", first_two))
    last = () if high is S.Infinity else (builder.to_tree(high),)
    return make_equation(variable, make_list(*first_two, Dots(), *last))
