"""Formulas in some variables at the user's numbers, with enough digits to outlast cancellation.

At a shape parameter of 1e25, a difference of log-gamma functions loses about 30 digits, and what
remains of the log-likelihood varies by 1e-50.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache

from symstat.numeric.arithmetic import EVALUATION_ERRORS, Arithmetic, Number, get_multiprecision
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import BoundNames, Compiled, Evaluator, LongColumn, Point
from symstat.syntax.tree import (
    Call,
    Div,
    IndexedReduction,
    Mul,
    Node,
    Sym,
    get_symbol,
    list_symbols,
)

DIGITS = 120
CONTEXT = get_multiprecision(DIGITS).to_number(0).context

type PreciseFunction = Callable[[Sequence[Number]], Number | None]


@cache
def _create_arithmetic() -> Arithmetic:
    """Return `precise(DIGITS)` with functions that accept larger arguments, some memoized."""
    base = get_multiprecision(DIGITS)

    @lru_cache(maxsize=4096)
    def evaluate_log_gamma(value: Number) -> Number:
        return CONTEXT.loggamma(value) if value > 0 else base.log_gamma(value)

    @lru_cache(maxsize=4096)
    def evaluate_special(name: str, *args: Number) -> Number:
        if name in ("digamma", "trigamma") and args[0] > 0:
            return CONTEXT.psi(int(name == "trigamma"), args[0])
        return base.special(name, *args)

    def evaluate_exp(value: Number) -> Number:
        return CONTEXT.exp(value) if abs(value) < 1e100 else base.exp(value)

    return replace(base, exp=evaluate_exp, log_gamma=evaluate_log_gamma, special=evaluate_special)


def _generate_numerator_factors(node: Node) -> Iterator[Node]:
    if isinstance(node, Mul | Div):
        for factor in node.factors if isinstance(node, Mul) else [node.numerator]:
            yield from _generate_numerator_factors(factor)
    else:
        yield node


class _GroupingEvaluator(Evaluator):
    """Evaluates each distinct observation of a sum once, and takes `0 log 0` to be 0."""

    def __init__(self, definitions: Definitions, variables: Sequence[Node]) -> None:
        super().__init__(definitions, _create_arithmetic())
        self.variables = set(map(get_symbol, variables))

    def _compile_product(self, node: Mul, bound: BoundNames) -> Compiled:
        return self._guard_product(super()._compile_product(node, bound), node, bound)

    def _compile_quotient(self, node: Div, bound: BoundNames) -> Compiled:
        return self._guard_product(super()._compile_quotient(node, bound), node, bound)

    def _guard_product(self, product: Compiled, node: Node, bound: BoundNames) -> Compiled:
        """Return `product`, extended by 0 where it is undefined and has a zero weight."""
        factors = list(_generate_numerator_factors(node))
        has_log = any(isinstance(factor, Call) and factor.name == "log" for factor in factors)
        weights = [f for f in factors if has_log or self.variables.isdisjoint(list_symbols(f))]

        def multiply(point: Point) -> Number:
            try:
                return product(point)
            except EVALUATION_ERRORS:
                for weight in weights:
                    with suppress(*EVALUATION_ERRORS):
                        if not self.compile_tree(weight, bound)(point):
                            return CONTEXT.zero
                raise

        return multiply

    def _compile_reduction(self, node: IndexedReduction, bound: BoundNames) -> Compiled:
        general, columns = (
            super()._compile_reduction(node, bound),
            self.definitions.find_columns(node),
        )
        is_plain_sum = node.op == "sum" and node not in self.definitions.values
        if not (is_plain_sum and columns) or Sym(node.index) in list_symbols(node.body):
            return general
        body = self._compile_node(node.body, bound.union(columns))
        limits = [self._compile_node(limit, bound) for limit in (node.lower, node.upper) if limit]
        keys = tuple(columns.values())

        def sum_groups(point: Point) -> Number:
            if [limit(point) for limit in limits] not in ([], [1, len(point[keys[0]])]):
                return general(point)
            if keys not in point:
                point[keys] = Counter(zip(*(point[key] for key in keys), strict=True))
            row_point, terms = dict(point), []
            for row, count in point[keys].items():
                row_point.update(zip(columns, row, strict=True))
                terms.append(count * body(row_point))
            return self.arithmetic.sum_terms(terms)

        return sum_groups


class PreciseCompiler:
    """Compiles trees to functions of `variables`, with other symbols taken from `calculator`."""

    def __init__(self, variables: Sequence[Node], calculator: Calculator) -> None:
        self.variables, self._numbers = variables, calculator.numbers
        self._evaluator = _GroupingEvaluator(calculator.definitions, variables)

    @cached_property
    def _point(self) -> Point:
        # The shortest decimal of each float is the number that the user wrote.
        return self._evaluator.make_point(
            {
                name: list(map(repr, value)) if isinstance(value, LongColumn) else value
                for name, value in self._numbers.items()
            }
        )

    def compile_tree(self, tree: Node) -> PreciseFunction:
        """Return a function of the variables, which gives None where `tree` is undefined."""
        function = self._evaluator.compile_function(tree, self.variables)

        def evaluate(values: Sequence[Number]) -> Number | None:
            try:
                value = function(self._point, *map(CONTEXT.mpf, values))
            except EVALUATION_ERRORS:
                return None
            return value if CONTEXT.isfinite(value) else None

        return evaluate

    def evaluate_constant(self, tree: Node) -> Number | None:
        """Return the value of a tree that contains none of the variables."""
        return self.compile_tree(tree)([1] * len(self.variables))
