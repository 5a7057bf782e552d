"""The sections that derive the Fisher information of a whole sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

from sympy import Add, Expr, S, Symbol

from symstat.algebra.display_trees import build_ordered_sum
from symstat.derivation.builder import Link
from symstat.derivation.messages import Message
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.distributions.expectation import build_expectation
from symstat.errors import CannotDerive
from symstat.inference.likelihood.fisher_information import InformationEntry, ObservationLikelihood
from symstat.inference.likelihood.observed_information import (
    SymmetricEntries,
    get_entry,
    invert_entries,
)
from symstat.model.model import Sample
from symstat.probability.expectations import build_interior_scope
from symstat.probability.integral_forms import split_coefficients
from symstat.syntax.build import make_call, make_dotted_product, make_equation, make_sum
from symstat.syntax.tree import (
    ONE,
    Apply,
    Deriv,
    IndexedReduction,
    Node,
    Sym,
    make_variable,
    substitute_variables,
)
from symstat.tasks.sections.expectation.writer import (
    ExpectationWriter,
    make_signed_term,
    to_expectation_rows,
)
from symstat.tasks.sections.results import arrange_rows, make_matrix_literal
from symstat.verify.claims import Claim, EntrywiseClaim, ExpectationClaim

type ParameterPair = tuple[Symbol, Symbol]


@dataclass
class InformationContribution:
    """The Fisher information in one observation of `sample`."""

    sample: Sample
    expectation: ExpectationWriter
    density: Apply

    def __post_init__(self) -> None:
        variable = self.expectation.random_variable
        self.builder, self.observation = self.expectation.builder, ObservationLikelihood(variable)
        self.parameters = [p for p in self.builder.model.parameters if variable.density.has(p)]
        pairs = combinations_with_replacement(self.parameters, 2)
        self.entries = {pair: self.observation.compute_information(*pair) for pair in pairs}
        means = (mean for entry in self.entries.values() for mean in entry.means.values())
        if any((m.conditions or not m.is_decided) and not m.is_divergent for m in means):
            raise CannotDerive(
                "symstat cannot tell whether the information is finite for all the parameters.",
                hint="State a narrower range, as in 'theta > 2'.",
            )

    def build_sum(self, terms: Sequence[Expr]) -> Node:
        return build_ordered_sum(terms, self.expectation.random_variable.scope)

    def build_score(self, parameter: Symbol) -> Node:
        return self.build_sum(self.observation.compute_score(parameter))

    def build_derivative(self, *parameters: Symbol) -> Node:
        """Return the unevaluated derivative of the log-density in one or two `parameters`."""
        log_density = make_call("log", self.density)
        first, *rest = [make_variable(p.name) for p in parameters]
        if not rest or rest == [first]:
            return Deriv(log_density, first, len(parameters))
        return Deriv(Deriv(log_density, rest[0]), first)

    def build_definition(self, pair: ParameterPair) -> Node:
        """Return the mean of the product of the scores for `pair`."""
        product = make_dotted_product(map(self.build_score, pair))
        return build_expectation(product, self.expectation.random_variable.distribution)

    def build_score_claims(self) -> list[Claim]:
        return [
            Claim(make_equation(self.build_derivative(p), self.build_score(p)))
            for p in self.parameters
        ]

    def write_derivatives(self) -> None:
        """Write the log-density, the scores, and the second derivatives that are used."""
        log_density = make_call("log", self.density)
        self.builder.add_step(
            Message("information.log_density", is_sample=self.sample.index is not None),
            Claim(make_equation(log_density, self.build_sum(self.observation.log_terms))),
        )
        second_derivatives = [
            Claim(make_equation(self.build_derivative(*p), self.build_sum([-t for t in e.terms])))
            for p, e in self.entries.items()
            if e.is_second_derivative and e.terms
        ]
        text = Message("information.differentiate", is_twice=bool(second_derivatives))
        self.builder.add_step(text, *self.build_score_claims(), *second_derivatives)

    def write_means(self) -> None:
        """Write the means in the entries. A single mean is derived unless it is a moment."""
        writer = self.expectation
        means = {f: mean for entry in self.entries.values() for f, mean in entry.means.items()}
        if not means:
            return
        (function, mean), *others = means.items()
        if others or not mean.terms or function.is_polynomial(*writer.random_variable.variables):
            rows = arrange_rows([writer.build_claim(*pair) for pair in means.items()], 2)
        else:
            rows = writer.build_rows(writer.define_mean(function), function)
        self.builder.add_step(Message("information.means", count=len(means)), *rows)
        for function, mean in means.items():
            writer.register_lemma(function, mean)

    def build_links(self, entry: InformationEntry) -> list[Link]:
        """Return `entry` as a linear combination of means, and then as its value."""
        writer = self.expectation
        terms = [
            make_signed_term(c, ONE if f == 1 else writer.define_mean(f), writer.to_tree)
            for c, f in split_coefficients(entry.terms, writer.random_variable)
        ]
        return [("=", make_sum(terms), None), ("=", writer.to_tree(entry.value), None)]

    def sum_over_sample(self, node: Node) -> Node:
        """Return the sum of `node` over the sample, or `n node` if it is free of the index."""
        index = self.sample.index
        if index is None:
            return node
        size = self.builder.to_tree(self.sample.size)
        if any(name.endswith(f"_{index}") for name in self.builder.find_free_names(node)):
            return IndexedReduction("sum", node, index.name, ONE, size)
        return make_dotted_product([size, node])

    def compute_total(self, pair: ParameterPair) -> Expr:
        """Return the entry for `pair` of the information in all observations of the sample."""
        value, index = self.entries[pair].value, self.sample.index
        if index is None or value == 0:
            return value
        return self.builder.statistics.build_sum(value, index)


class InformationWriter:
    """Writes the information in all samples. `names` and `entries` hold its upper triangle."""

    def __init__(self, builder: ScalarBuilder) -> None:
        self.builder, self.scope = builder, build_interior_scope(builder.scope)
        self.contributions = [
            InformationContribution(sample, ExpectationWriter.from_sample(sample, builder), density)
            for sample, density in zip(builder.model.samples, builder.densities, strict=True)
        ]
        self.symbol = builder.create_symbol("I", "J", "F")
        self.pairs = list(combinations_with_replacement(builder.model.parameters, 2))
        entries = [entry for c in self.contributions for entry in c.entries.values()]
        self.is_infinite = any(entry.value is S.Infinity for entry in entries)
        self.is_closed = all(entry.is_closed for entry in entries)
        self.names = {pair: self._build_name(self.symbol.base, pair) for pair in self.pairs}
        self.entries: SymmetricEntries = {
            pair: Add(*(c.compute_total(pair) for c in self.contributions if pair in c.entries))
            for pair in self.pairs
        }

    def write_derivation(self) -> None:
        """Write the information in one observation of each sample, and then the total."""
        builder, totals = self.builder, {pair: list[Node]() for pair in self.pairs}
        has_several_samples = len(self.contributions) > 1
        has_total = has_several_samples or self.contributions[0].sample.index is not None
        letter = builder.create_symbol("J", "K", "H").base if has_total else self.symbol.base
        for contribution in (c for c in self.contributions if c.parameters):
            writer, entries = contribution.expectation, contribution.entries
            variable = writer.random_symbols[0]
            if has_several_samples:
                heading = Message("information.sample_heading", variable=variable)
                builder.begin_section(SectionKind.INFORMATION, heading)
            else:
                builder.begin_section(SectionKind.SCORE, Message("information.score_heading"))
            contribution.write_derivatives()
            if not has_several_samples:
                builder.begin_section(SectionKind.INFORMATION)
            contribution.write_means()
            rows = []
            for pair, entry in entries.items():
                name = self._build_name(letter, pair, variable.base if has_several_samples else "")
                builder.define_name(name, contribution.build_definition(pair))
                rows += builder.build_chain(name, contribution.build_links(entry))
                totals[pair].append(contribution.sum_over_sample(writer.to_tree(entry.value)))
            text = Message(
                "information.definition",
                parameter_count=len(builder.parameters),
                is_second_derivative=all(e.is_second_derivative for e in entries.values()),
                is_sample=has_total,
            )
            builder.add_step(text, *to_expectation_rows(rows))
        if has_total:
            self._write_total(totals)
        self._register_lemmas()

    def write_entries(self) -> None:
        """Write the information without its derivation."""
        builder, claims = self.builder, []
        for pair, name in self.names.items():
            contributions = (c for c in self.contributions if pair in c.entries)
            totals = (c.sum_over_sample(c.build_definition(pair)) for c in contributions)
            builder.define_name(name, make_sum(totals))
            value = builder.to_tree(self.entries[pair])
            claims.append(ExpectationClaim(make_equation(name, value)))
        text = Message("information.quoted", parameter_count=len(builder.parameters))
        builder.add_step(text, self.build_matrix_claim(self.symbol, self.entries, claims))
        self._register_lemmas()

    def build_matrix_claim(
        self, name: Node, entries: SymmetricEntries, claims: Sequence[Claim]
    ) -> Claim:
        """Combine `claims`, one for each of `entries`, into a claim about the matrix `name`."""
        parameters, to_tree = self.builder.model.parameters, self.builder.to_tree
        if len(parameters) == 1:
            return claims[0]
        rows = [[to_tree(get_entry(entries, p, q)) for q in parameters] for p in parameters]
        return EntrywiseClaim(
            make_equation(name, make_matrix_literal(rows)),
            tuple(claim.statement.operands[0] for claim in claims),
        )

    def build_inverse_formula(self, formula: Callable[[SymmetricEntries], Expr]) -> Node:
        """Return `formula` of the inverse information, in terms of `names` by Cramer's rule."""
        placeholders = {pair: Sym("?", f"I{index}") for index, pair in enumerate(self.pairs)}
        entries = {
            pair: S.Zero if self.entries[pair] == 0 else Symbol(placeholder.name)
            for pair, placeholder in placeholders.items()
        }
        tree = self.builder.to_tree(formula(invert_entries(entries, self.builder.model.parameters)))
        return substitute_variables(tree, {placeholders[p]: self.names[p] for p in self.pairs})

    def _build_name(self, letter: str, pair: ParameterPair, sample_name: str = "") -> Node:
        parameters = self.builder.model.parameters
        if len(parameters) == 1:
            return Apply(Sym(letter, sample_name), self.builder.parameters)
        indices = "".join(str(parameters.index(p) + 1) for p in pair)
        return Sym(letter, f"{indices},{sample_name}" if sample_name else indices)

    def _write_total(self, totals: dict[ParameterPair, list[Node]]) -> None:
        builder, claims = self.builder, []
        for pair, name in self.names.items():
            definition, value = make_sum(totals[pair]), builder.to_tree(self.entries[pair])
            builder.define_name(name, definition)
            sides = (definition, value) if len(self.pairs) == 1 else (value,)
            claims.append(ExpectationClaim(make_equation(name, *sides)))
        builder.add_step(
            Message("information.total"),
            self.build_matrix_claim(self.symbol, self.entries, claims),
            boxed=True,
            summary=Message("information.total_summary"),
        )

    def _register_lemmas(self) -> None:
        for pair, name in self.names.items():
            self.builder.register_lemma(name, self.builder.to_tree(self.entries[pair]))
