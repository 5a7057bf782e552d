"""The user's numbers, as the source of signs for `algebra.asymptotics`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from heapq import nlargest

from sympy import Expr, Rational, Symbol

from symstat.algebra.asymptotics import Context, NumericRoot
from symstat.algebra.display_trees import build_display_tree
from symstat.algebra.scope import Scope
from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import get_size_key
from symstat.syntax.tree import IndexedReduction, Node, get_symbol, make_variable


def build_context(
    scope: Scope, calculator: Calculator, to_tree: Callable[[Expr], Node] | None = None
) -> Context:
    """Return a context that takes a sign from `calculator`'s numbers wherever they fix it.

    `to_tree` converts a formula for the calculator; a task passes its own, which knows summaries.
    """
    if not calculator.numbers:
        return Context(scope)
    return Context(
        scope,
        _CalculatorData(calculator, to_tree or (lambda e: build_display_tree(e, scope)), scope),
    )


class _CalculatorData:
    def __init__(
        self, calculator: Calculator, to_tree: Callable[[Expr], Node], scope: Scope
    ) -> None:
        self._calculator, self._to_tree, self._scope = calculator, to_tree, scope
        self._row_signs: dict[Expr, Sequence[int | None] | None] = {}

    def get_sign(self, expr: Expr) -> int | None:
        return _get_sign(self._calculator.compute_value(self._convert_expression(expr)))

    def get_value(self, expr: Expr) -> Expr | None:
        value = self._calculator.compute_value(self._convert_expression(expr))
        return None if value is None else _to_rational(value)

    def get_row_signs(self, expr: Expr, index: Symbol) -> Sequence[int | None] | None:
        if expr not in self._row_signs:
            values = self._evaluate_rows(expr, index)
            self._row_signs[expr] = None if values is None else list(map(_get_sign, values))
        return self._row_signs[expr]

    def get_top_threshold(self, expr: Expr, index: Symbol) -> Expr | None:
        values: set[Number] = set(self._evaluate_rows(expr, index) or [None])
        if None in values:
            return None
        top = [_to_rational(value) for value in nlargest(2, values)]
        return (top[0] + top[1]) / 2 if len(top) > 1 else top[0] - 1

    def get_distinct_rows(
        self, columns: Sequence[Symbol], max_count: int
    ) -> Sequence[tuple[Mapping[Symbol, Expr], int]] | None:
        values = [
            self._calculator.get_column(get_symbol(make_variable(column.name)))
            for column in columns
        ]
        known = [column for column in values if column is not None]
        if len(known) < len(values) or len(counts := Counter(zip(*known, strict=True))) > max_count:
            return None
        return [
            (dict(zip(columns, map(_to_rational, row), strict=True)), count)
            for row, count in counts.items()
        ]

    def _evaluate_rows(self, expr: Expr, index: Symbol) -> list[Number] | None:
        tree, size = (
            self._convert_expression(expr),
            self._calculator.numbers.get(get_size_key(index.name)),
        )
        if not size or self._calculator.find_missing_names(
            [IndexedReduction("sum", tree, index.name)]
        ):
            return None
        return self._calculator.evaluate_per_index(tree, index.name, int(size))

    def _convert_expression(self, expr: Expr) -> Node:
        return self._to_tree(expr.replace(NumericRoot, lambda value: value))


def _get_sign(value: Number | None) -> int | None:
    return None if value is None else int(value > 0) - int(value < 0)


def _to_rational(value: Number) -> Expr:
    """Return `value` as a rational. A float becomes its shortest decimal, so 0.1 is 1/10."""
    return Rational(value if isinstance(value, int | Fraction) else str(value))
