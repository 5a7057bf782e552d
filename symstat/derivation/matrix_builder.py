"""A derivation about vectors in the writing."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sympy import S, Symbol

from symstat.algebra.matrix.export import build_matrix_symbols, export_matrix_expression
from symstat.algebra.matrix.polynomials import Polynomial, from_scalar
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.derivation.builder import DerivationBuilder
from symstat.derivation.messages import Text
from symstat.derivation.results import Derivation, NamedDistribution, Quantity, Status
from symstat.distributions.combinators import resolve_distribution
from symstat.distributions.matrices import find_matrix_family
from symstat.model.matrix_data import MatrixInputs
from symstat.model.matrix_model import MatrixModel, Unknown
from symstat.numeric.matrices import to_array
from symstat.numeric.random_matrices import MatrixSampler, MatrixVariable
from symstat.syntax.tree import (
    Apply,
    ConditionalNode,
    DistributionNode,
    Node,
    Relation,
    Sym,
    get_name,
    get_symbol,
    is_variable,
    list_symbols,
    make_variable,
    substitute_variables,
)


class MatrixBuilder(DerivationBuilder):
    calculator: MatrixInputs

    def __init__(self, model: MatrixModel, inputs: MatrixInputs) -> None:
        self.model = model
        self.algebra = replace(model.algebra, atoms=dict(model.algebra.atoms))
        parameters = tuple(map(model.get_node, model.unknowns))
        super().__init__(_build_sampler(model), inputs, parameters, self._resolve_density)
        observed = (get_symbol(block.variable) for block in model.samples)
        self.data = tuple(replace(s, sub="") if s in model.sample_sizes else s for s in observed)
        self.conditions: list[Relation] = [
            n for b in (*model.samples, *model.priors) for n in b.conditions
        ]
        self.results: dict[str, Quantity | NamedDistribution] = {}
        self.aliases: dict[Node, Node] = {}  # that were brought in, with what each stands for

    def to_tree(self, polynomial: Polynomial) -> Node:
        return self.algebra.to_tree(polynomial)

    def create_symbol(self, *candidates: Sym) -> Sym:
        """The first that is not in use, or else one with a number."""
        numbers = (get_symbol(make_variable(symbol.name)) for symbol in self.algebra.scope.domains)
        taken = {*self.algebra.atoms, *numbers, *self.data}
        numbered = (replace(candidates[0], sub=f"{candidates[0].sub}{k}") for k in range(1, 99))
        return next(symbol for symbol in (*candidates, *numbered) if symbol not in taken)

    def define_alias(
        self, symbol: Sym, value: Polynomial | Node, shape: tuple[str, str] = ("1", "1")
    ) -> tuple[Polynomial, Relation]:
        """A symbol for a formula, and its definition. A number so named is positive, and a square
        matrix symmetric."""
        shape = value.shape if isinstance(value, Polynomial) else shape
        tree = self.to_tree(value) if isinstance(value, Polynomial) else value
        if shape == ("1", "1"):
            own = from_scalar(self.declare_scalar(symbol))
        else:
            own = self.algebra.declare_array(symbol, shape, shape[0] == shape[1]).polynomial
        return own, self.define_name(self.to_tree(own), tree)

    def declare_scalar(self, variable: Node) -> Symbol:
        symbol, positive = Symbol(get_name(variable)), Domain(Role.DATA, (Bound(S.Zero, False),))
        self.algebra.scope = Scope(self.algebra.scope.domains | {symbol: positive})
        return symbol

    def define_name(self, name: Node, value: Node) -> Relation:
        self.aliases |= {name: value} if is_variable(name) else {}
        return super().define_name(name, value)

    def build_density(self, variable: Node, law: DistributionNode) -> Node:
        if family := find_matrix_family(law.name):
            size = make_variable(self.algebra.atoms[variable].shape[0])
            return family.build_density(variable, law.args, size)
        return resolve_distribution(law, [variable]).density

    def build_distribution_node(
        self, family: str, arguments: Sequence[Polynomial]
    ) -> DistributionNode:
        return DistributionNode(family, tuple(map(self.to_tree, arguments)), ("",) * len(arguments))

    def build_posterior_node(self, *variables: Node, given: Sequence[Node] = ()) -> Apply:
        return Apply(self.pi, variables, (*given, *self.data))

    def list_other_unknowns(self, unknown: Unknown) -> list[Unknown]:
        return [other for other in self.model.unknowns if other != unknown]

    def is_singular(self, value: Polynomial) -> bool:
        """Whether the user's numbers leave it with no inverse."""
        return self.calculator.is_singular(self.to_tree(value))

    def expand_aliases(self, node: Node, keep_means: bool = False) -> Node:
        own = {
            k: v
            for k, v in self.aliases.items()
            if not (keep_means and getattr(k, "accent", "") == "bar")
        }
        while (changed := substitute_variables(node, own)) != node:
            node = changed
        return node

    def build_quantity(self, polynomial: Polynomial) -> Quantity:
        tree, shape = self.to_tree(polynomial), polynomial.shape
        value = self.calculator.compute_value(tree)
        if value is None:
            return self.make_quantity(tree, None)
        array = to_array(value).astype(float)
        entries = array[:, 0] if shape[1] == "1" else array
        return self.make_quantity(tree, array.item() if shape == ("1", "1") else entries.tolist())

    def make_quantity(self, tree: Node, value: float | list[Any] | None) -> Quantity:
        expr = partial(
            export_matrix_expression,
            self.expand_aliases(tree),
            self.model.algebra,
            self.model.sample_sizes,
        )
        return Quantity(
            expr, self.expand_aliases(tree, keep_means=True), value, self.find_evidence(tree)
        )

    def build_distribution(self, law: DistributionNode) -> NamedDistribution:
        quantities = tuple(self.build_quantity(self.algebra.to_polynomial(arg)) for arg in law.args)
        return NamedDistribution(
            law.name, quantities, replace(law, args=tuple(q.tree for q in quantities))
        )

    def build_derivation(self, task: str, title: Text, status: Status) -> Derivation:
        arrays = build_matrix_symbols(self.model.algebra, self.model.sample_sizes).values()
        scope = Scope(self.model.algebra.scope.domains, arrays)
        results = self.results if status != "none" else {}
        conditions = tuple(dict.fromkeys(self.conditions))
        own = tuple(
            (name, self.expand_aliases(value, keep_means=True))
            for name, value in self.aliases.items()
            if isinstance(name, Sym) and not name.accent
        )
        return Derivation(task, title, status, tuple(self._steps), results, conditions, scope, own)

    def _resolve_density(self, left: Node, law: Node) -> tuple[Node, Node]:
        assert isinstance(left, ConditionalNode) and isinstance(law, DistributionNode)
        return Apply(self.pi, (left.body,), left.given), self.build_density(left.body, law)


def _build_sampler(model: MatrixModel) -> MatrixSampler:
    scope, counts = model.algebra.scope, model.sample_sizes
    sizes = {size.name for size, domain in scope.domains.items() if domain.integer}
    numbers = (
        get_symbol(make_variable(symbol.name))
        for symbol in scope.domains
        if symbol.name not in sizes
    )
    variables = [MatrixVariable(symbol, ("1", "1")) for symbol in numbers] + [
        MatrixVariable(symbol, atom.shape, symbol in model.positive_symbols, counts.get(symbol, ""))
        for symbol, atom in model.algebra.atoms.items()
        if isinstance(symbol, Sym)
    ]
    rows = [v.shape[0] for v in variables if "1" not in v.shape and v.shape[0] != v.shape[1]]
    needs = (need for block in (*model.samples, *model.priors) for need in block.conditions)
    ample = [symbol.name for need in needs for symbol in list_symbols(need)]
    return MatrixSampler(variables, list(dict.fromkeys([*counts.values(), *rows])), ample)
