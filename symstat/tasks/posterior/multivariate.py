"""The posterior of several parameters, as conditionals and marginals in named families."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sympy import Add, Expr, Symbol

from symstat.algebra.simplify import count_nodes, factor_if_shorter
from symstat.derivation.messages import Message
from symstat.derivation.results import NamedDistribution, Quantity
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.distribution import Distribution
from symstat.inference.bayes.marginals import Conditional, select_shortest_chain
from symstat.inference.bayes.update import find_posterior_support
from symstat.probability.integration_range import IntegrationRange
from symstat.probability.kernels import make_distribution
from symstat.probability.log_products import exponentiate_to_tree
from symstat.syntax.build import make_call, make_equation, make_product, make_relation
from symstat.syntax.tree import Apply, ConditionalNode, Div, Node, Relation, Sym, make_variable
from symstat.tasks.posterior.univariate import write_violated_conditions
from symstat.tasks.sections.bayes.family_summaries import (
    SummaryCase,
    define_summaries,
    list_summary_cases,
)
from symstat.tasks.sections.bayes.parameter_distribution import (
    ParameterDistribution,
    attach_evidence,
    is_violated,
    write_value_remark,
)
from symstat.tasks.sections.bayes.theorem import (
    BayesNotation,
    PosteriorResult,
    select_parameter_terms,
    write_product,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim, ProportionalityClaim

MAX_INLINE_SIZE = 10


def write_multivariate_posterior(
    chains: Mapping[Symbol, Sequence[Conditional]],
    prior_terms: Sequence[Expr],
    notation: BayesNotation,
    builder: ScalarBuilder,
    with_summaries: bool,
) -> PosteriorResult:
    """Write the joint posterior. `chains` maps each parameter to conditionals that end in it."""
    write_product(notation, prior_terms, builder)
    inequalities = [c for chain in chains.values() for link in chain for c in link.conditions]
    conditions = builder.to_relations(dict.fromkeys(inequalities))
    if is_violated(conditions, builder):
        return write_violated_conditions(conditions, builder)
    if conditions := builder.add_assumptions(inequalities):
        builder.add_remark(Message("posterior_marginals.assumptions", conditions=conditions))
    writer, main_chain = _ChainWriter(notation, builder), select_shortest_chain(chains.values())
    densities = writer.write_chain(main_chain)
    ranges = [_find_range(conditional.parameter, builder) for conditional in main_chain]
    builder.define_function(notation.density, make_product(densities))
    terms = select_parameter_terms(main_chain[0].log_terms, builder.model.parameters)
    joint = ParameterDistribution.from_conditionals(
        builder, notation.density, ranges, terms, densities
    )
    posterior = PosteriorResult("closed_form", {}, conditions, joint)
    if not with_summaries:
        return posterior
    posterior.marginals = {
        theta: writer.write_marginal(chain, posterior.results) for theta, chain in chains.items()
    }
    if all(prior.is_proper for prior in builder.model.priors):
        terms = [term.xreplace(writer.aliases) for term in main_chain[-1].marginal_terms]
        posterior.log_evidence_terms = terms
        posterior.results["log_evidence"] = _write_evidence(terms, densities, notation, builder)
    return posterior


def _write_evidence(
    terms: Sequence[Expr],
    densities: Sequence[Node],
    notation: BayesNotation,
    builder: ScalarBuilder,
) -> Quantity:
    """Write the evidence, whose logarithm has `terms`, as the joint density over `densities`."""
    name, formula = notation.evidence, exponentiate_to_tree(terms, builder.scope)
    builder.define_reference(name, Div(notation.joint, make_product(densities)))
    builder.begin_section(SectionKind.EVIDENCE)
    builder.add_step(Message("posterior_marginals.evidence"), Claim(make_equation(name, formula)))
    quantity = attach_evidence(builder.build_quantity(Add(*terms)), formula, builder)
    builder.register_formula(make_call("log", name), builder.to_tree(Add(*terms)))
    write_value_remark([build_value_claim([make_call("log", name)], builder)], builder)
    return quantity


def _find_range(theta: Symbol, builder: ScalarBuilder) -> IntegrationRange:
    return IntegrationRange.from_domain(theta, find_posterior_support(theta, builder.likelihood))


class _ChainWriter:
    """Writes chains of conditionals, each conditional and each alias only once."""

    def __init__(self, notation: BayesNotation, builder: ScalarBuilder) -> None:
        self.notation, self.builder = notation, builder
        self.aliases: dict[Expr, Expr] = {}
        self.written_keys: set[tuple[Symbol, frozenset[Symbol]]] = set()

    def write_chain(self, chain: Sequence[Conditional], names_joint: bool = False) -> list[Node]:
        """Write each conditional of `chain` and integrate it out. Return their densities.

        If `names_joint`, the joint posterior is not the last display, so the text names it.
        """
        kernel = self.notation.joint
        for index, conditional in enumerate(chain):
            theta, later = conditional.parameter, [c.parameter for c in chain[index + 1 :]]
            given = [p for p in later if any(a.has(p) for a in conditional.arguments)]
            if (key := (theta, frozenset(given))) not in self.written_keys:
                self.written_keys.add(key)
                self._write_conditional(conditional, given, kernel, names_joint)
            if later and any(t.has(theta) and t.has(*later) for t in conditional.log_terms):
                kernel, names_joint = self._write_integral(conditional, later, kernel), False
        return [self._build_distribution(conditional).density for conditional in chain]

    def write_marginal(
        self, chain: Sequence[Conditional], results: dict[str, Quantity | NamedDistribution]
    ) -> ParameterDistribution:
        """Write the marginal in which `chain` ends, and add it and its moments to `results`."""
        builder, marginal = self.builder, chain[-1]
        theta, variable = marginal.parameter, make_variable(marginal.parameter.name)
        heading = Message("posterior_marginals.heading", parameter=variable)
        builder.begin_section(SectionKind.MARGINAL, heading)
        if (theta, frozenset()) in self.written_keys:
            node = self._build_distribution(marginal).node
            builder.add_step(Message("posterior_marginals.repeated", distribution=node))
        else:
            self.write_chain(chain, names_joint=True)
        member, limits = self._build_distribution(marginal), _find_range(theta, builder)
        head = Sym("pi", "".join(filter(str.isalpha, theta.name)))
        density = Apply(head, (variable,), self.notation.density.given)
        builder.define_function(density, member.density)
        posterior = builder.build_distribution(marginal.family.name, marginal.arguments)
        parameters = (attach_evidence(p, member.node, builder) for p in posterior.parameters)
        results[f"posterior[{theta.name}]"] = replace(posterior, parameters=tuple(parameters))
        cases = {
            key: list_summary_cases(marginal.family, key, member.arguments, builder)
            for key in ("mean", "variance")
        }
        low, high = map(builder.to_tree, limits.endpoints)
        names = define_summaries(density, low, high, builder, cases["mean"])
        for key, key_cases in cases.items():
            if not key_cases:
                builder.add_step(Message("posterior_marginals.no_moment", moment=key))
            elif quantity := self._write_moment(key, names[key], key_cases[0]):
                results[f"{key}[{theta.name}]"] = quantity
        terms = select_parameter_terms(marginal.log_terms, [theta])
        return ParameterDistribution.from_family(builder, density, limits, terms, member)

    def _write_conditional(
        self, conditional: Conditional, given: Sequence[Symbol], kernel: Node, names_joint: bool
    ) -> None:
        builder, variable = self.builder, make_variable(conditional.parameter.name)
        definitions, fixed = self._define_aliases(conditional), list(map(builder.to_tree, given))
        left = ConditionalNode(variable, (*fixed, *self.notation.density.given))
        statement = make_relation(left, "~", self._build_distribution(conditional).node)
        text = Message(
            "posterior_marginals.conditional",
            parameter=variable,
            fixed=fixed,
            names_joint=names_joint,
            family=conditional.family.display_name,
        )
        claim = ProportionalityClaim(statement, (variable,), kernel)
        builder.add_step(text, claim, boxed=not given, punctuation="," if definitions else ".")
        if definitions:
            builder.add_step(Message("posterior_marginals.definitions"), *definitions)

    def _write_integral(
        self, conditional: Conditional, remaining: Sequence[Symbol], kernel: Node
    ) -> Node:
        """Integrate the parameter of `conditional` out of `kernel`. Return the new kernel."""
        builder, theta = self.builder, conditional.parameter
        terms = select_parameter_terms(conditional.marginal_terms, remaining)
        marginal_kernel = exponentiate_to_tree(terms, builder.scope)
        variables = tuple(map(builder.to_tree, remaining))
        density = Apply(builder.pi, variables, self.notation.density.given)
        statement = make_relation(density, "propto", marginal_kernel)
        integral = _find_range(theta, builder).build_integral_tree(kernel, builder)
        text = Message(
            "posterior_marginals.integral",
            parameter=make_variable(theta.name),
            family=conditional.family.display_name,
        )
        builder.add_step(text, ProportionalityClaim(statement, variables, integral))
        return marginal_kernel

    def _write_moment(self, key: str, name: Apply, case: SummaryCase) -> Quantity | None:
        """Write the moment `key`. Return None if the numbers violate the conditions of `case`."""
        builder, conditions = self.builder, case.conditions
        value = factor_if_shorter(case.value, builder.scope)
        claim = Claim(make_equation(name, builder.to_tree(value)), assumptions=conditions)
        builder.add_step(
            Message("posterior_marginals.moment", moment=key, conditions=conditions, equation=claim)
        )
        if is_violated(conditions, builder):
            builder.add_remark(Message("posterior_marginals.infinite_moment"))
            return None
        builder.register_formula(name, builder.to_tree(value))
        quantity = replace(builder.build_quantity(value), conditions=tuple(conditions))
        write_value_remark([build_value_claim([name], builder)], builder)
        return quantity

    def _define_aliases(self, conditional: Conditional) -> list[Relation]:
        """Define an alias for each long argument of `conditional` that is free of parameters."""
        definitions = []
        pairs = zip(conditional.family.positional_parameters, conditional.arguments, strict=True)
        for parameter, value in pairs:
            is_new = count_nodes(value) > MAX_INLINE_SIZE and value not in self.aliases
            if is_new and not self.builder.scope.has_parameter(value):
                letter = "nu" if parameter.keyword == "df" else parameter.symbol.base
                self.aliases[value], definition = self.builder.define_alias(
                    value.xreplace(self.aliases), f"{letter}_n", f"{letter}_1"
                )
                definitions.append(definition)
        return definitions

    def _build_distribution(self, conditional: Conditional) -> Distribution:
        trees = [self.builder.to_tree(self.aliases.get(a, a)) for a in conditional.arguments]
        return make_distribution(conditional.family, trees, conditional.parameter)
