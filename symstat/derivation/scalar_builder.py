"""A derivation in the writing, with the algebra of its model at hand."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

from sympy import Expr, S, Symbol

from symstat.algebra.conversion import to_sympy
from symstat.algebra.display_trees import build_display_tree, build_inequality_tree
from symstat.algebra.functions import Aggregate, DefiniteIntegral
from symstat.algebra.inequalities import Inequality, assume_inequality
from symstat.algebra.scope import Bound, Domain, Role, Scope
from symstat.algebra.signs import is_positive
from symstat.derivation.builder import DerivationBuilder
from symstat.derivation.messages import Text
from symstat.derivation.results import Derivation, NamedDistribution, Quantity, Status
from symstat.distributions.combinators import resolve_distribution
from symstat.inference.likelihood.log_likelihood import Likelihood
from symstat.model.data import Inputs
from symstat.numeric.sampling import Sampler
from symstat.syntax.build import make_equation, make_number
from symstat.syntax.tree import (
    Apply,
    ConditionalNode,
    DistributionNode,
    Group,
    Node,
    Relation,
    Sym,
    get_symbol,
    make_variable,
)


class ScalarBuilder(DerivationBuilder):
    calculator: Inputs

    def __init__(self, likelihood: Likelihood, calculator: Inputs) -> None:
        self.likelihood, self.statistics = likelihood, likelihood.statistics
        self.model = self.statistics.model
        parameters = tuple(make_variable(parameter.name) for parameter in self.model.parameters)
        super().__init__(Sampler(self.model.space), calculator, parameters, self._resolve_density)
        self.densities: list[Apply] = []  # how the density of each sample is written
        self.extra_symbols: dict[Symbol, Domain] = {}  # in the results, but not in the model

    @property
    def scope(self) -> Scope:
        return self.statistics.scope

    def to_tree(self, expr: Expr) -> Node:
        """Where summaries stand in for the data, the sums in it get their values from them."""
        if summaries := self.calculator.summaries:
            for aggregate in expr.atoms(Aggregate):
                if (
                    not self.scope.has_parameter(aggregate)
                    and (value := summaries.get_value(aggregate)) is not None
                ):
                    self.register_value(
                        build_display_tree(aggregate, self.scope),
                        build_display_tree(value, self.scope),
                    )
        return build_display_tree(expr, self.scope)

    def to_sympy(self, node: Node) -> Expr:
        return to_sympy(node, self.scope.squared_names)

    def to_relations(self, inequalities: Iterable[Inequality]) -> tuple[Relation, ...]:
        return tuple(build_inequality_tree(inequality, self.scope) for inequality in inequalities)

    def list_stated_sizes(self) -> list[Relation]:
        return [
            make_equation(make_variable(name), make_number(n))
            for name, n in self.model.stated_sizes.items()
        ]

    def create_symbol(self, *candidates: str) -> Sym:
        """A symbol that is not yet in use."""
        symbol = make_variable(self.statistics.names.allocate_name(candidates))
        assert isinstance(symbol, Sym)
        return symbol

    def add_assumptions(self, needs: Iterable[Inequality]) -> tuple[Relation, ...]:
        """Returns those that were not known already, which the rest may take for granted."""
        new = [need for need in dict.fromkeys(needs) if not need.is_proved(self.scope)]
        relations = self.to_relations(new)
        self.statistics.scope = reduce(assume_inequality, new, self.scope)
        self.assume_conditions(*relations)
        return relations

    def define_alias(self, value: Expr, *candidates: str) -> tuple[Symbol, Relation]:
        """A symbol for a formula, and its definition."""
        lowers = (Bound(S.Zero, False),) * (
            value.has(DefiniteIntegral) or is_positive(value, self.scope)
        )
        symbol = self.statistics.define_alias(value, candidates, Domain(Role.KNOWN, lowers))
        return symbol, self.define_name(make_variable(symbol.name), self.to_tree(value))

    def build_quantity(self, expr: Expr, for_the_data: Expr | None = None) -> Quantity:
        """`for_the_data` gives the value where the user's numbers are a special case."""
        value = self.calculator.compute_value(
            self.to_tree(expr if for_the_data is None else for_the_data)
        )
        return self.make_quantity(expr, None if value is None else float(value))

    def make_quantity(self, expr: Expr, value: float | list[Any] | None) -> Quantity:
        written = self.statistics.expand_names(expr, keep_standard=True)
        return Quantity(
            self.statistics.expand_names(written),
            self.to_tree(written),
            value,
            self.find_evidence(self.to_tree(expr)),
        )

    def build_distribution(
        self, family: str, parameters: Sequence[Expr], index: Symbol | None = None
    ) -> NamedDistribution:
        """With an index, the value of each parameter is a list over it."""
        size = index and self.calculator.compute_value(self.to_tree(self.model.sizes[index]))
        quantities = []
        for parameter in parameters:
            if index is None:
                quantities.append(self.build_quantity(parameter))
                continue
            values = self.calculator.evaluate_per_index(
                self.to_tree(parameter), index.name, int(size or 0)
            )
            is_known = values and None not in values
            quantities.append(
                self.make_quantity(parameter, [float(v or 0) for v in values] if is_known else None)
            )
        trees = tuple(quantity.tree for quantity in quantities)
        return NamedDistribution(
            family, tuple(quantities), DistributionNode(family, trees, ("",) * len(trees))
        )

    def build_derivation(
        self,
        task: str,
        title: Text,
        status: Status,
        results: Mapping[str, Quantity | NamedDistribution],
        conditions: Iterable[Relation],
    ) -> Derivation:
        unique = tuple(dict.fromkeys([*self.list_stated_sizes(), *conditions]))
        definitions = self._environment.notation
        notation = tuple(pair for pair in definitions if not get_symbol(pair[0]).accent)
        accented = tuple(pair for pair in definitions if get_symbol(pair[0]).accent)
        scope = Scope(self.model.scope.domains | self.extra_symbols)
        steps = tuple(self._steps)
        return Derivation(
            task, title, status, steps, results, unique, scope, notation, accented_notation=accented
        )

    def _resolve_density(self, left: Node, law: Node) -> tuple[Node, Node]:
        variable, given = (
            (left.body, left.given) if isinstance(left, ConditionalNode) else (left, ())
        )
        variables = variable.items[:-1] if isinstance(variable, Group) else (variable,)
        return Apply(self.pi, variables, given), resolve_distribution(
            law, variables
        ).build_full_density()
