"""The results of a handout, each with its conditions, and their values at the user's numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any, NamedTuple

from sympy import Eq, Expr, ImmutableMatrix, Tuple

from symstat.algebra.functions import DefiniteIntegral
from symstat.derivation.messages import Formula, Message, chain_conditions
from symstat.derivation.results import Derivation, Quantity, Status
from symstat.derivation.scalar_builder import ScalarBuilder
from symstat.derivation.sections import SectionKind
from symstat.derivation.steps import Row
from symstat.distributions.formulas import evaluate_constant
from symstat.probability.continuity import confirm_limit, find_removable_singularity
from symstat.probability.data_context import build_context
from symstat.syntax.build import make_equation, make_relation
from symstat.syntax.tree import (
    Group,
    LimitNode,
    MatrixLiteral,
    Node,
    Relation,
    find_free_symbols,
    get_symbol,
    list_symbols,
    make_variable,
)
from symstat.tasks.sections.numbers import build_value_claim
from symstat.verify.claims import Claim, ExpectationClaim


class NamedResult(NamedTuple):
    name: Node
    expr: Expr
    conditions: tuple[Relation, ...] = ()  # without which the formula does not hold
    numeric_form: Node | None = None  # an equal formula that is better for numerical evaluation
    statement: Relation | None = None  # the displayed equation, if the result is its root


type ResultEntry = NamedResult | list[list[NamedResult]]


def make_matrix_literal(rows: Sequence[Sequence[Node]]) -> Node:
    return MatrixLiteral(tuple(entry for row in rows for entry in row), len(rows[0]))


def arrange_rows(claims: Sequence[Formula], column_count: int) -> list[Row]:
    """Return `claims` as rows of at most `column_count` formulas."""
    lines = batched(claims, column_count, strict=False)
    return [Row(line[0], side_formulas=line[1:]) for line in lines]


@dataclass
class ResultSet:
    """The results of a task by their keys. The first is the main result."""

    builder: ScalarBuilder
    entries: dict[str, ResultEntry] = field(default_factory=dict)
    _limits: dict[Node, Node] = field(default_factory=dict, init=False)  # by a result's name

    def __setitem__(self, key: str, entry: ResultEntry) -> None:
        self.entries[key] = entry
        for result in _flatten_entry(entry):
            name, formula = result.name, self._get_numeric_form(result)
            if name == formula:
                continue
            if result.numeric_form or (
                result.expr.is_Integer and not self.builder.get_definition(name)
            ):
                self.builder.register_value(name, formula)
            else:
                self.builder.register_formula(name, formula)

    def find_violations(self, key: str) -> list[Relation]:
        """Return the conditions of the result under `key` that the user's numbers violate."""
        evaluate_condition = self.builder.calculator.evaluate_condition
        return [c for c in _list_conditions(self.entries[key]) if evaluate_condition(c) is False]

    def write_summary(self, to_tree: Callable[[Expr], Node]) -> None:
        """Write a box with each result that has a closed form, beside its conditions."""
        rows = [
            Row(
                ExpectationClaim(make_equation(r.name, to_tree(r.expr)), assumptions=r.conditions),
                side_formulas=tuple(chain_conditions(r.conditions)),
            )
            for r in self._iterate_results(self.entries)
            if not r.expr.has(DefiniteIntegral)
        ]
        if rows:
            self.builder.begin_section(SectionKind.RESULT)
            self.builder.add_step(Message("results.summary"), *rows, boxed=True)

    def write_values(self, heading: Message | None = None) -> None:
        """Write, under `heading`, the value of each result that the user's numbers determine."""
        builder = self.builder
        violations = {key: self.find_violations(key) for key in self.entries}
        valid_results = self._iterate_results(key for key in violations if not violations[key])
        results = {r.name: r for r in valid_results if not r.expr.is_Rational}
        formulas = {name: self._get_numeric_form(result) for name, result in results.items()}
        limits = list(filter(None, map(self._register_limit, results.values())))
        claims = {name: c for name in results if (c := build_value_claim([name], builder))}
        undefined = [n for n in results if n not in claims and builder.calculator.can_evaluate(n)]
        if claims or undefined or any(violations.values()):
            builder.begin_section(SectionKind.DATA, heading or Message("results.numbers_heading"))
        if limits:
            text = Message("results.limits", names=list(self._limits))
            builder.add_step(text, *limits, is_computed=True)
        if claims:
            inputs = self._list_input_claims([formulas[name] for name in claims], list(claims))
            rows = arrange_rows(list(claims.values()), 3)
            builder.add_step(Message("results.values", inputs=inputs), *rows)
        if undefined:
            builder.add_step(Message("results.undefined", names=undefined))
        for key in filter(violations.get, violations):
            name = _flatten_entry(self.entries[key])[0].name
            conditions = chain_conditions(violations[key])
            builder.add_step(Message("results.violated", conditions=conditions, name=name))

    def build_derivation(
        self, task: str, title: Message, status: Status, conditions: Sequence[Relation] = ()
    ) -> Derivation:
        """Return the derivation, in which `conditions` apply to every result.

        A result whose conditions the user's numbers violate is omitted. If that is the main
        result, the status is `none`.
        """
        results = {
            key: replace(
                self._build_entry(entry),
                conditions=tuple(c for c in _list_conditions(entry) if c not in conditions),
            )
            for key, entry in self.entries.items()
            if not self.find_violations(key)
        }
        if self.entries and next(iter(self.entries)) not in results:
            status = "none"
        keys = self.entries.keys() if status == "none" else results.keys()
        specific = (c for result in self._iterate_results(keys) for c in result.conditions)
        return self.builder.build_derivation(task, title, status, results, [*conditions, *specific])

    def _iterate_results(self, keys: Iterable[str]) -> Iterator[NamedResult]:
        return (result for key in keys for result in _flatten_entry(self.entries[key]))

    def _get_numeric_form(self, result: NamedResult) -> Node:
        limit = self._limits.get(result.name)
        return limit or result.numeric_form or self.builder.to_tree(result.expr)

    def _register_limit(self, result: NamedResult) -> Relation | None:
        """Give `result` its limit if the user's numbers are a removable singularity of its formula.

        Return the equation that states the limit, or None if there is no such singularity.
        """
        builder, calculator = self.builder, self.builder.calculator
        formula = self._get_numeric_form(result)
        if (
            result.numeric_form
            or not calculator.can_evaluate(formula)
            or calculator.compute_value(formula) is not None
        ):
            return None
        context = build_context(builder.scope, calculator, builder.to_tree)
        singularity = find_removable_singularity(result.expr, builder.model.parameters, context)
        if singularity is None:
            return None
        variable, point, limit = map(builder.to_tree, singularity)
        if not confirm_limit(formula, variable, limit, calculator):
            return None
        self._limits[result.name] = limit
        builder.register_value(result.name, limit)
        return make_equation(LimitNode(formula, variable, point), limit)

    def _list_input_claims(self, formulas: Sequence[Node], excluded: Sequence[Node]) -> list[Claim]:
        """Return the values of the variables in `formulas`, except those in `excluded`."""
        symbols = {symbol for formula in formulas for symbol in list_symbols(formula)}
        variables = (make_variable(symbol.name) for symbol in self.builder.scope.domains)
        inputs = (v for v in variables if get_symbol(v) in symbols and v not in excluded)
        return list(filter(None, (build_value_claim([v], self.builder) for v in inputs)))

    def _build_quantity(self, result: NamedResult) -> Quantity:
        builder, formula = self.builder, self._get_numeric_form(result)
        is_constant = not find_free_symbols(formula)
        value = (evaluate_constant if is_constant else builder.calculator.compute_value)(formula)
        number = None if value is None else float(value)
        if isinstance(result.expr, Eq):
            left, right = (builder.make_quantity(side, None) for side in result.expr.args)
            equation = Eq(left.expr, right.expr, evaluate=False)
            quantity = Quantity(equation, make_relation(left.tree, "=", right.tree), number)
        else:
            quantity = builder.make_quantity(result.expr, number)
        evidence = quantity.evidence or builder.find_evidence(result.statement or result.name)
        return replace(quantity, evidence=evidence)

    def _build_entry(self, entry: ResultEntry) -> Quantity:
        """Return a scalar, a vector or a matrix, with the weakest evidence of its elements."""
        if isinstance(entry, NamedResult):
            return self._build_quantity(entry)
        rows = [list(map(self._build_quantity, row)) for row in entry]
        values: list[Any] = [[element.value for element in row] for row in rows]
        matrix = ImmutableMatrix([[element.expr for element in row] for row in rows])
        trees = [[element.tree for element in row] for row in rows]
        has_value = not any(None in row for row in values)
        evidence = [element.evidence for row in rows for element in row]
        weakest = min(filter(None, evidence), key=lambda e: e.method) if all(evidence) else None
        if len(rows) == 1:
            vector = Group("()", tuple(trees[0]))
            return Quantity(Tuple(*matrix), vector, values[0] if has_value else None, weakest)
        return Quantity(matrix, make_matrix_literal(trees), values if has_value else None, weakest)


def _flatten_entry(entry: ResultEntry) -> list[NamedResult]:
    return [entry] if isinstance(entry, NamedResult) else [cell for row in entry for cell in row]


def _list_conditions(entry: ResultEntry) -> list[Relation]:
    return list(dict.fromkeys(c for result in _flatten_entry(entry) for c in result.conditions))
