"""Writes the product of prior and likelihood, and identifies the family of its kernel."""

from collections.abc import Sequence
from typing import NamedTuple

from sympy import Add, Expr, S, Symbol

from symstat.algebra.functions import MaxFunction, MinFunction
from symstat.algebra.scope import Bound, Domain, Role
from symstat.algebra.signs import is_positive
from symstat.algebra.simplify import count_nodes
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message, Rule
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.steps import Row
from symstat.distributions.family import parse_formula
from symstat.inference.bayes.update import PosteriorUpdate
from symstat.probability.kernels import (
    extract_kernel,
    make_distribution,
    match_family,
    partition_terms,
)
from symstat.probability.log_densities import expand_log_density
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    decorate_variable,
    extend_relation,
    make_call,
    make_equation,
    make_product,
    make_relation,
)
from symstat.syntax.tree import (
    ZERO,
    ConditionalNode,
    DistributionNode,
    Node,
    Sym,
    get_name,
    is_variable,
    list_symbols,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.bayes.theorem import BayesNotation, write_product
from symstat.tasks.sections.likelihood.product_reasons import ADD_EXPONENTS
from symstat.verify.claims import Claim

MAX_BOXED_SIZE = 9  # nodes; a larger parameter is displayed as its alias in the result
MAX_INLINE_SIZE = 12


class UnivariateNotation(NamedTuple):
    """The notation of Bayes' theorem for one `variable`, with the bounds of its range."""

    notation: BayesNotation
    variable: Node
    low: Node
    high: Node


def build_posterior_node(update: PosteriorUpdate, arguments: Sequence[Node]) -> DistributionNode:
    """Return the posterior family with `arguments`, with keywords if the prior has them."""
    prior = update.prior.distribution
    has_keywords = prior.family is not None and any(prior.node.keywords)
    keywords = tuple(
        parameter.keyword if has_keywords else ""
        for parameter in update.family.positional_parameters
    )
    return DistributionNode(update.family.name, tuple(arguments), keywords)


def write_recognition(
    update: PosteriorUpdate, notation: UnivariateNotation, builder: ScalarBuilder
) -> list[Expr]:
    """Write the posterior. Return its parameters if they are short, else their aliases."""
    is_inline = all(map(_is_inline_parameter, update.parameters))
    names = _define_parameter_aliases(update, is_inline, builder)
    trees = [make_variable(name.name) for name in names]
    is_square = update.kernel.is_quadratic and len(names) == 2
    write_kernel = _write_square_completion if is_square else _write_exponent_sum
    text = write_kernel(update, trees, notation, builder)

    if is_inline or max(map(count_nodes, update.parameters)) <= MAX_BOXED_SIZE:
        trees = list(map(builder.to_tree, update.parameters))
    left = ConditionalNode(notation.variable, notation.notation.density.given)
    claim = Claim(make_relation(left, "~", build_posterior_node(update, trees)))
    builder.add_step(text, claim, boxed=True)
    _write_conjugacy_remark(update, notation, builder)
    pairs = zip(update.parameters, names, strict=True)
    return [value if is_inline or value.is_number else name for value, name in pairs]


def _is_inline_parameter(parameter: Expr) -> bool:
    """Return whether `parameter` is short and can be substituted without nesting fractions."""
    has_no_denominator = all(term.as_numer_denom()[1] == 1 for term in Add.make_args(parameter))
    return (
        has_no_denominator
        and count_nodes(parameter) <= MAX_INLINE_SIZE
        and not parameter.has(MaxFunction, MinFunction)
    )


def _define_parameter_aliases(
    update: PosteriorUpdate, is_inline: bool, builder: ScalarBuilder
) -> list[Symbol]:
    """Define an alias for each updated parameter: `a` if unused, else `mu_n` for `mu_0`."""
    prior_node, statistics = update.prior.distribution.node, builder.statistics
    declared = [parameter.symbol for parameter in update.family.positional_parameters]
    symbols: Sequence[Node] = declared
    if not (is_inline and all(statistics.names.is_unused(symbol.name) for symbol in declared)):
        if update.family is update.prior.distribution.family and not any(prior_node.keywords):
            pairs = zip(prior_node.args, declared, strict=True)
            symbols = [
                argument if is_variable(argument) else default for argument, default in pairs
            ]
        symbols = [
            decorate_variable(symbol, sub="n" if builder.model.sizes else "1") for symbol in symbols
        ]
    names = []
    for symbol, default, value in zip(symbols, declared, update.parameters, strict=True):
        lower_bounds = (Bound(S.Zero, False),) if is_positive(value, builder.scope) else ()
        candidates = [get_name(symbol), f"{default.base}_n"]
        names.append(statistics.define_alias(value, candidates, Domain(Role.KNOWN, lower_bounds)))
        builder.define_name(make_variable(names[-1].name), builder.to_tree(value))
    return names


def _write_exponent_sum(
    update: PosteriorUpdate,
    names: Sequence[Node],
    notation: UnivariateNotation,
    builder: ScalarBuilder,
) -> Message:
    """Write the kernel by adding exponents. Return the text of the step that follows."""
    theta, has_indicators = update.prior.parameter, bool(builder.likelihood.support_conditions)
    bounds = (
        make_relation(notation.variable, ">=", notation.low),
        make_relation(notation.variable, "<=", notation.high),
    )
    indicators = (
        make_call("indicator", bound)
        for bound in bounds
        if has_indicators and list_symbols(bound.operands[1])
    )
    combined = make_product([exponentiate_to_tree(update.kernel.terms, builder.scope), *indicators])
    operator = "propto" if update.kernel.expansion_constants else "="
    write_product(
        notation.notation, update.prior_terms, builder, (operator, combined, ADD_EXPONENTS)
    )

    generic = make_distribution(update.family, names, theta)
    kernel = exponentiate_to_tree(
        partition_terms(expand_log_density(generic.density, builder.scope), theta)[0], builder.scope
    )
    kernel = make_product(
        [kernel, *(make_call("indicator", chain) for chain in generic.support if has_indicators)]
    )
    definitions = []
    for name, value in zip(names, update.parameters, strict=True):
        definition = make_equation(name, builder.to_tree(value))
        is_proved_positive = is_positive(value, builder.scope) and not value.is_number
        definitions.append(
            Claim(extend_relation(definition, ">", ZERO) if is_proved_positive else definition)
        )
    builder.add_step(
        Message("recognition.kernel", kernel=kernel, family=update.family.display_name),
        Row(definitions[0], side_formulas=tuple(definitions[1:])),
    )
    return Message("recognition.normalized")


def _write_square_completion(
    update: PosteriorUpdate,
    names: Sequence[Node],
    notation: UnivariateNotation,
    builder: ScalarBuilder,
) -> Message:
    """Write the kernel by completing the square. Return the text of the step that follows."""
    theta, coefficients = update.prior.parameter, update.kernel.coefficients
    substitutions: dict[Node, Node] = {
        Sym("t"): notation.variable,
        Sym("m"): names[0],
        Sym("v"): names[1],
        Sym("A"): builder.to_tree(-2 * coefficients[theta**2]),
        Sym("C"): builder.to_tree(coefficients.get(theta, S.Zero)),
    }

    def build_formula(text: str) -> Node:
        return substitute_variables(parse_formula(text), substitutions)

    reason = Rule("recognition.collect_powers", variable=notation.variable)
    write_product(
        notation.notation,
        update.prior_terms,
        builder,
        ("propto", build_formula("exp(-1/2 (A t^2 - 2 C t))"), reason),
    )
    precision = Claim(make_equation(build_formula("1/v"), build_formula("A")))
    mean = Claim(make_equation(build_formula("m"), build_formula("v C")))
    builder.add_step(Message("recognition.coefficients"), Row(precision, side_formulas=(mean,)))
    links: list[Link] = [
        ("propto", build_formula("exp(-(t^2 - 2 m t)/(2 v))"), None),
        ("propto", build_formula("exp(-(t - m)^2/(2 v))"), Rule("recognition.complete_square")),
    ]
    builder.add_step(
        Message("recognition.square"),
        *builder.build_chain(notation.notation.density, links),
        punctuation=",",
    )
    return Message("recognition.square_kernel", family=update.family.display_name)


def _write_conjugacy_remark(
    update: PosteriorUpdate, notation: UnivariateNotation, builder: ScalarBuilder
) -> None:
    if update.family is update.prior.distribution.family:
        builder.add_remark(Message("recognition.conjugate", family=update.family.display_name))
        return
    if not update.prior.is_proper:
        return
    kernel = extract_kernel(update.prior_terms, update.prior.parameter)
    if (
        parameters := match_family(update.family, kernel, builder.model, builder.scope)
    ) is not None:
        claim = Claim(
            make_relation(
                notation.variable,
                "~",
                build_posterior_node(update, list(map(builder.to_tree, parameters))),
            )
        )
        builder.add_remark(Message("recognition.special_case", statement=claim))
