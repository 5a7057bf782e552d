"""Bayes' theorem, and the product of prior and likelihood that every posterior starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sympy import Expr, Symbol

from symstat.derivation.builder import Link
from symstat.derivation.messages import Message
from symstat.derivation.results import NamedDistribution, Quantity, Status
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.inference.bayes.normalization import split_kernel_terms
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import (
    make_call,
    make_dotted_product,
    make_equation,
    make_product,
    make_relation,
    make_sum,
)
from symstat.syntax.tree import (
    Apply,
    Brace,
    Div,
    IndexedReduction,
    Node,
    Relation,
    Sym,
    get_name,
    get_symbol,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.bayes.parameter_distribution import ParameterDistribution
from symstat.tasks.sections.likelihood.likelihood_function import build_indicators
from symstat.tasks.sections.likelihood.product_reasons import ADD_EXPONENTS, has_common_base
from symstat.verify.claims import ProportionalityClaim


@dataclass
class PosteriorResult:
    """The results of deriving a posterior, and the distributions that later sections use."""

    status: Status
    results: dict[str, Quantity | NamedDistribution] = field(default_factory=dict)
    conditions: Sequence[Relation] = ()
    distribution: ParameterDistribution | None = None
    marginals: Mapping[Symbol, ParameterDistribution] = field(default_factory=dict)
    log_evidence_terms: Sequence[Expr] | None = None  # None if the prior is improper


@dataclass(frozen=True)
class BayesNotation:
    """The notation that Bayes' theorem introduced."""

    density: Apply
    joint: Node  # likelihood times prior
    evidence: Apply
    likelihood: Apply


def get_data_symbols(builder: ScalarBuilder) -> tuple[Node, ...]:
    """Return a symbol for each observed variable, such as `x` for the sample x_1, ..., x_n."""
    observed = (get_symbol(make_variable(symbol.name)) for symbol in builder.model.observed)
    return tuple(Sym(s.base) if Symbol(s.sub) in builder.model.sizes else s for s in observed)


def write_bayes_theorem(
    likelihood: Apply,
    ranges: Sequence[IntegrationRange],
    builder: ScalarBuilder,
    points: Sequence[Node] = (),
) -> BayesNotation:
    """Write Bayes' theorem. The evidence integrates over `ranges`, or sums over any `points`."""
    variables, data = builder.parameters, get_data_symbols(builder)
    total = joint = make_product([likelihood, Apply(builder.pi, variables)])
    density = Apply(builder.pi, variables, data)
    evidence = Apply(builder.create_symbol(*"mpZ"), data)
    if points:
        meaning = make_sum(substitute_variables(joint, {variables[0]: point}) for point in points)
        total = IndexedReduction("sum", joint, get_name(variables[0]))
    else:
        for limits in ranges:
            total = limits.build_integral_tree(total, builder)
        meaning = total
    builder.define_reference(evidence, meaning)
    is_discrete = bool(points) or all(limits.is_integer for limits in ranges)
    builder.begin_section(SectionKind.POSTERIOR)
    definition = builder.define_function(density, Div(joint, evidence))
    builder.add_step(
        Message("posterior.bayes_theorem", is_discrete=is_discrete),
        Row(definition, side_formulas=(make_equation(evidence, total),)),
        theorem="bayes",
    )
    return BayesNotation(density, joint, evidence, likelihood)


def write_product(
    notation: BayesNotation, prior_terms: Sequence[Expr], builder: ScalarBuilder, *links: Link
) -> None:
    """Write likelihood times prior as two labelled factors, and continue the chain by `links`."""
    model, conditions = builder.model, builder.likelihood.support_conditions
    likelihood, prior = (
        exponentiate_to_tree(select_parameter_terms(terms, model.parameters), builder.scope)
        for terms in (builder.likelihood.terms, prior_terms)
    )
    support = [
        c for p in model.priors if not p.distribution.choices for c in p.distribution.support
    ]
    indicators = [make_call("indicator", relation) for relation in support] if conditions else []
    factors = [
        Brace(make_product([likelihood, *build_indicators(conditions, builder)]), "likelihood"),
        Brace(make_product([prior, *indicators]), "prior"),
    ]
    if not has_common_base(factors):
        links = tuple((op, side, None if r == ADD_EXPONENTS else r) for op, side, r in links)
    product = make_dotted_product(factors)
    first, *rest = builder.build_chain(notation.density, [("propto", product, None), *links])
    # The evidence is constant, and need not be integrated to check this; it may even be infinite.
    claim = ProportionalityClaim(
        make_relation(notation.density, "propto", product),
        builder.parameters,
        notation.joint,
        assumptions=() if conditions else tuple(support),
    )
    text = Message("posterior.drop_constants", parameters=builder.parameters)
    builder.add_step(text, replace(first, formula=claim), *rest)


def select_parameter_terms(terms: Sequence[Expr], parameters: Sequence[Symbol]) -> list[Expr]:
    """Return those of the log-density's `terms` that depend on `parameters`."""
    return split_kernel_terms(terms, parameters)[0]
