"""Formulas at the user's own numbers: exactly where that can be done, else to full precision."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction

from symstat.numeric.arithmetic import (
    EVALUATION_ERRORS,
    EXACT,
    FAST,
    Arithmetic,
    Number,
    get_long_column_arithmetic,
    get_multiprecision,
)
from symstat.numeric.definitions import Definitions, get_column_key, get_size_key
from symstat.numeric.evaluate import VECTORIZATION_ERRORS, Evaluator, LongColumn, Point
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import IndexedReduction, Node, Relation, Sym, get_symbol, make_variable

MAX_EXACT_SAMPLE_SIZE = 500  # a longer column is kept in floats


def select_precise_arithmetic(numbers: Numbers) -> Arithmetic:
    """Return the high-precision arithmetic whose result is final for `numbers`."""
    is_long = any(isinstance(value, LongColumn) for value in numbers.values())
    return get_long_column_arithmetic() if is_long else get_multiprecision()


class Calculator:
    evaluator_class: Callable[[Definitions, Arithmetic], Evaluator] = Evaluator

    def __init__(self, definitions: Definitions, numbers: Numbers) -> None:
        self.definitions, self.numbers = definitions, numbers
        self._is_long = any(isinstance(value, LongColumn) for value in numbers.values())
        self._initial_arithmetic = EXACT
        self._evaluators: dict[Arithmetic, tuple[Evaluator, Point]] = {}

    def can_evaluate(self, node: Node) -> bool:
        """Return whether every symbol of `node` has a value."""
        return bool(self.numbers) and self.definitions.find_free_names(node) <= self.numbers.keys()

    def compute_value(self, node: Node) -> Number | None:
        """Return the value of `node`, or None if an input is missing or `node` is undefined."""
        return self.evaluate_row(node, (), ()) if self.can_evaluate(node) else None

    def get_column(self, symbol: Sym) -> Sequence[Number] | None:
        column_values: Sequence[Number] | None = self.numbers.get(get_column_key(symbol))
        return column_values

    def evaluate_per_index(self, node: Node, index: str, size: int) -> list[Number | None]:
        """Return the value of `node`, a formula in `x_k` and `k`, for each k."""
        sum_node = IndexedReduction("sum", node, index)
        keys = self.definitions.find_columns(sum_node)
        if self.find_missing_names([sum_node]) - {get_size_key(index)}:
            return [None] * size
        columns = [self.numbers[key] for key in keys.values()]
        if columns and isinstance(columns[0], LongColumn):
            with suppress(*VECTORIZATION_ERRORS, *EVALUATION_ERRORS):
                return columns[0].list_terms(
                    sum_node, *self._get_evaluator(select_precise_arithmetic(self.numbers))
                )
        variables = [Sym(index), *map(make_variable, keys)]
        rows = zip(range(1, size + 1), *columns, strict=False)
        return [self.evaluate_row(node, variables, row) for row in rows]

    def find_missing_names(self, nodes: Iterable[Node], excluding: Iterable[Node] = ()) -> set[str]:
        """Return the names in `nodes` that have no value."""
        needed = set[str]().union(*map(self.definitions.find_free_names, nodes))
        return needed - self.numbers.keys() - {get_symbol(variable).name for variable in excluding}

    def evaluate_condition(self, condition: Relation) -> bool | None:
        holds: bool | None = self.compute_value(condition)
        return holds

    def evaluate_rows(
        self, node: Node, variables: Sequence[Sym], rows: Iterable[Sequence[Number]]
    ) -> list[Number | None]:
        """Evaluate `node` in floats for each of `rows`, which hold values of `variables`."""
        if not self.definitions.find_free_names(node) <= {
            *self.numbers,
            *(v.name for v in variables),
        }:
            return [None]
        evaluator, point = self._get_evaluator(FAST)
        function = evaluator.compile_function(node, variables)
        return [_evaluate_finite(function, point, *map(float, row)) for row in rows]

    def _get_evaluator(self, arithmetic: Arithmetic) -> tuple[Evaluator, Point]:
        if arithmetic not in self._evaluators:
            evaluator = type(self).evaluator_class(self.definitions, arithmetic)
            self._evaluators[arithmetic] = evaluator, evaluator.make_point(self.numbers)
        return self._evaluators[arithmetic]

    def evaluate_row(
        self, node: Node, variables: Sequence[Node], row: Sequence[Number]
    ) -> Number | None:
        """Evaluate `node` with the values in `row` assigned to `variables`."""

        def attempt(arithmetic: Arithmetic) -> Number | None:
            evaluator, point = self._get_evaluator(arithmetic)
            values = map(arithmetic.to_number, row)
            return _evaluate_finite(
                lambda: evaluator.compile_function(node, variables)(point, *values)
            )

        value = None if self._is_long else attempt(self._initial_arithmetic)
        value = attempt(select_precise_arithmetic(self.numbers)) if value is None else value
        if value is None or isinstance(value, bool) or not self._is_long:
            return value
        # Digits that the data never had are dropped, so that a whole number is seen to be one.
        return float(value) if not value or 1e-300 < abs(value) < 1e300 else value


def _evaluate_finite(function: Callable[..., Number], *args: object) -> Number | None:
    try:
        value = function(*args)
    except EVALUATION_ERRORS:
        return None
    largest = math.inf if not isinstance(value, Fraction) else 1e308  # so that it has a float
    return value if abs(value) < largest else None
