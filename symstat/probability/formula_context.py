"""What integration over parameters needs from a derivation: a model, a scope and the numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from sympy import Expr, Symbol

from symstat.algebra.asymptotics import Context
from symstat.algebra.functions import DefiniteIntegral
from symstat.algebra.inequalities import Inequality
from symstat.algebra.scope import Scope
from symstat.model.model import Model
from symstat.numeric.calculator import Calculator
from symstat.probability.data_context import build_context
from symstat.syntax.build import make_call
from symstat.syntax.tree import Node, Pow, Relation, get_symbol, make_variable, substitute_variables


class AliasTable(Protocol):
    def expand_aliases(self, expr: Expr) -> Expr: ...


class FormulaContext(Protocol):
    """The read-only part of a derivation builder. Its scope grows as assumptions are added."""

    @property
    def model(self) -> Model: ...
    @property
    def scope(self) -> Scope: ...
    @property
    def calculator(self) -> Calculator: ...
    @property
    def statistics(self) -> AliasTable: ...
    def to_tree(self, expr: Expr) -> Node: ...
    def to_relations(self, inequalities: Iterable[Inequality]) -> tuple[Relation, ...]: ...


def expand_closed_aliases(expr: Expr, context: FormulaContext) -> Expr:
    """Replace the aliases in `expr` by their definitions, unless that introduces an integral."""
    expanded = context.statistics.expand_aliases(expr)
    return expr if expanded.has(DefiniteIntegral) else expanded


def expand_condition(condition: Inequality, context: FormulaContext) -> Inequality:
    """Return `condition` with its aliases expanded, which lets the sign prover decide more."""
    return condition._replace(difference=expand_closed_aliases(condition.difference, context))


def build_data_context(
    context: FormulaContext,
    variables: Sequence[Symbol],
    values: Mapping[Symbol, Expr] | None = None,
) -> Context:
    """Return a context with the user's numbers; of `variables`, it fixes only those in `values`."""
    calculator = context.calculator
    names = {get_symbol(make_variable(variable.name)).name for variable in variables}
    if names & calculator.numbers.keys():
        numbers = {key: value for key, value in calculator.numbers.items() if key not in names}
        calculator = Calculator(calculator.definitions, numbers)
    trees: dict[Node, Node] = {}
    for symbol, value in (values or {}).items():
        name = context.to_tree(symbol)
        trees[name] = context.to_tree(value)
        if isinstance(name, Pow):  # the value of sigma^2 determines sigma^4 too
            trees[get_symbol(name)] = make_call("sqrt", trees[name])
    return build_context(
        context.scope, calculator, lambda expr: substitute_variables(context.to_tree(expr), trees)
    )
