"""The value of a tree at a point.

A tree is compiled once into nested closures, which is much faster than walking it at each point.
A point maps names to numbers. The column of `x_i` is the list under `x[i]`, and its length is
under `#i`.
"""

import math
import operator
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, cycle, pairwise
from itertools import product as combinations
from typing import Any

from symstat.numeric.arithmetic import EVALUATION_ERRORS, SPECIAL_FUNCTIONS, Arithmetic, Number
from symstat.numeric.definitions import Definitions, get_column_key, get_size_key
from symstat.numeric.limits import (
    MAX_SERIES_TERMS,
    estimate_derivative,
    estimate_limit,
    estimate_mixed_derivative,
    sum_series,
)
from symstat.numeric.quadrature import integrate_with_error, is_zero_function
from symstat.syntax.tree import (
    CONSTANTS,
    NODE_KINDS,
    TWO,
    Add,
    Apply,
    Brace,
    Call,
    Deriv,
    Div,
    IndexedReduction,
    Integral,
    LimitNode,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Relation,
    SampleExpectation,
    Sym,
    get_children,
    get_symbol,
    is_indicator,
    is_variable,
    list_symbols,
    walk_tree,
)

Point = dict[Any, Any]
Compiled = Callable[[Point], Number]
BoundNames = frozenset[str]

MAX_SUM_LENGTH = 100_000  # but for one over a sample

COMPARISONS: dict[str, Callable[[Number, Number], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class NotEvaluableError(ValueError):
    """A formula holds something that has no value: an undefined function, say."""


class LongColumn(array):  # type: ignore[type-arg]
    """Floats that are too many to take one at a time. `samples` fills this in, with NumPy.

    A method raises one of `VECTORIZATION_ERRORS` where the terms must be taken singly after all.
    """

    def compute_reduction(
        self, node: IndexedReduction, evaluator: Evaluator, bound: BoundNames, point: Point
    ) -> Number:
        """Return the value of the reduction `node`, such as a sum, over the entire column."""
        raise NotImplementedError

    def list_terms(
        self, node: IndexedReduction, evaluator: Evaluator, point: Point
    ) -> list[Number]:
        raise NotImplementedError


VECTORIZATION_ERRORS = (NotImplementedError, FloatingPointError)


class Evaluator:
    def __init__(self, definitions: Definitions, arithmetic: Arithmetic) -> None:
        self.definitions, self.arithmetic = definitions, arithmetic
        self._functions = _build_function_table(arithmetic)
        self.evaluation_budget = (
            math.inf
        )  # evaluations of a term or an integrand that may yet be made
        self.evaluation_count = 0.0
        self.max_evaluation_count = math.inf
        self.cancellation_error: Number = 0  # the largest in any integral since it was reset
        self.derivative_error: Number = 0  # the largest in any finite difference since it was reset
        self._compiled: dict[tuple[Node, BoundNames], Compiled] = {}

    def make_point(self, numbers: Mapping[str, Any]) -> Point:
        number = self.arithmetic.to_number

        def converted(value: Any) -> Any:
            if isinstance(value, LongColumn):
                return value
            return list(map(number, value)) if isinstance(value, list) else number(value)

        return {name: converted(value) for name, value in numbers.items()}

    def clear_cache(self) -> None:
        self._compiled.clear()

    def consume_budget(self, amount: float) -> None:
        self.evaluation_budget, self.evaluation_count = (
            self.evaluation_budget - amount,
            self.evaluation_count + amount,
        )
        if self.evaluation_budget < 0 or self.evaluation_count > self.max_evaluation_count:
            raise ArithmeticError("too much work")

    def compile_tree(self, node: Node, bound: BoundNames = frozenset()) -> Compiled:
        """`bound` names the symbols that the caller will vary at one point."""
        if (compiled := self._compiled.get(key := (node, bound))) is None:
            compiled = self._compiled[key] = self._compile_node(node, bound)
        return compiled

    def compile_function(
        self, node: Node, variables: Sequence[Node], bound: BoundNames = frozenset()
    ) -> Callable[..., Number]:
        """Compile `node` to a function of a point and of values for `variables`."""
        names = [get_symbol(variable).name for variable in variables]
        squares = [isinstance(variable, Pow) for variable in variables]
        body, sqrt = self.compile_tree(node, bound.union(names)), self.arithmetic.compute_sqrt

        def function(point: Point, *values: Number) -> Number:
            self.consume_budget(1)
            saved = [point.get(name, math.nan) for name in names]
            try:
                for name, square, value in zip(names, squares, values, strict=True):
                    point[name] = sqrt(value) if square else value
                return body(point)
            finally:
                point.update(zip(names, saved, strict=True))

        def of_one(point: Point, value: Number) -> Number:
            """Evaluate at `value`: the fast path for one variable, which dominates quadrature."""
            self.consume_budget(1)
            saved = point.get(name := names[0], math.nan)
            try:
                point[name] = sqrt(value) if squares[0] else value
                return body(point)
            finally:
                point[name] = saved

        return of_one if len(names) == 1 else function

    def _compile_node(self, node: Node, bound: BoundNames) -> Compiled:
        """Dispatch to the compilation method for the type of `node`."""
        rule = getattr(self, f"_compile_{NODE_KINDS[type(node)]}", None)
        if rule is None:
            raise NotEvaluableError(type(node).__name__)
        compiled: Compiled = rule(node, bound)
        return compiled

    def _compile_definition(self, node: Node, bound: BoundNames) -> Compiled:
        definition = self.definitions.values[node]
        if bound and bound & self.definitions.find_free_names(definition):
            return self.compile_tree(definition, bound)
        compute = self.compile_tree(definition)

        def remembered(point: Point) -> Number:
            if compute not in point:
                try:
                    point[compute] = compute(point)
                except ArithmeticError as error:
                    # Otherwise an outer integral would repeat the failure at each of its nodes.
                    if self.evaluation_budget == math.inf:
                        point[compute] = error
                    raise
            if isinstance(value := point[compute], ArithmeticError):
                raise value.with_traceback(None)
            return value

        return remembered

    def _compile_number(self, node: Num, bound: BoundNames) -> Compiled:
        value = self.arithmetic.to_number(int(node.text) if node.text.isdigit() else node.value)
        return lambda _: value

    def _compile_symbol(self, node: Sym, bound: BoundNames) -> Compiled:
        name, values = node.name, self.definitions.values
        if name in CONSTANTS:
            value = self.arithmetic.constant(name)
            return lambda _: value
        if name not in bound and node in values:
            return self._compile_definition(node, bound)
        if name not in bound and Pow(node, TWO) in values:
            square, sqrt = (
                self._compile_definition(Pow(node, TWO), bound),
                self.arithmetic.compute_sqrt,
            )
            return lambda point: sqrt(square(point))
        return operator.itemgetter(name)

    def _compile_sum(self, node: Add, bound: BoundNames) -> Compiled:
        terms, total = (
            [self._compile_node(term, bound) for term in node.terms],
            self.arithmetic.sum_terms,
        )
        if len(terms) == 2:
            first, second = terms
            return lambda point: total((first(point), second(point)))
        return lambda point: total([term(point) for term in terms])

    def _compile_negation(self, node: Neg, bound: BoundNames) -> Compiled:
        body = self._compile_node(node.body, bound)
        return lambda point: -body(point)

    def _compile_product(self, node: Mul, bound: BoundNames) -> Compiled:
        # Outside its support a density is zero, even where the rest of its formula is undefined.
        indicators = [self._compile_node(f, bound) for f in node.factors if is_indicator(f)]
        factors = [self._compile_node(f, bound) for f in node.factors if not is_indicator(f)]
        zero, one = self.arithmetic.to_number(0), self.arithmetic.to_number(1)

        def product(point: Point) -> Number:
            for indicator in indicators:
                if not indicator(point):
                    return zero
            result = one
            for factor in factors:
                result *= factor(point)
            return result

        return product

    def _compile_quotient(self, node: Div, bound: BoundNames) -> Compiled:
        top, bottom = (
            self._compile_node(node.numerator, bound),
            self._compile_node(node.denominator, bound),
        )
        return lambda point: top(point) / bottom(point)

    def _compile_power(self, node: Pow, bound: BoundNames) -> Compiled:
        is_free = is_variable(node) and get_symbol(node).name not in bound
        if is_free and node in self.definitions.values:
            return self._compile_definition(node, bound)
        exponent, power = self._compile_node(node.exponent, bound), self.arithmetic.power
        if node.base == Sym("e"):
            exp = self.arithmetic.exp
            return lambda point: exp(exponent(point))
        base = self._compile_node(node.base, bound)
        if is_indicator(node.exponent):  # a piece of a density need have no value off its range
            one = self.arithmetic.to_number(1)
            return lambda point: base(point) if exponent(point) else one
        if node.exponent == TWO:
            two = exponent({})
            return lambda point: power(base(point), two)
        return lambda point: power(base(point), exponent(point))

    def _compile_call(self, node: Call, bound: BoundNames) -> Compiled:
        name, inner = node.name, node.args[0]
        if isinstance(inner, Apply) and node in self.definitions.values:
            return self._compile_definition(node, bound)
        if name == "log" and isinstance(inner, Call) and f"log {inner.name}" in self._functions:
            name, node = f"log {inner.name}", inner
        function, args = (
            self._functions[name],
            [self._compile_node(arg, bound) for arg in node.args],
        )
        if len(args) == 1:
            (arg,) = args
            return lambda point: function(arg(point))
        return lambda point: function(*[arg(point) for arg in args])

    def _compile_relation(self, node: Relation, bound: BoundNames) -> Compiled:
        """Compile `node` to a predicate. Operands within rounding error compare equal."""
        if not set(node.ops) <= set(COMPARISONS):
            raise NotEvaluableError(node.ops)
        sides, total = (
            [self._compile_node(side, bound) for side in node.operands],
            self.arithmetic.sum_terms,
        )
        tests = [COMPARISONS[op] for op in node.ops]

        def holds(point: Point) -> bool:
            values = [side(point) for side in sides]
            links = zip(tests, values, values[1:], strict=False)
            return all(test(total([left, -right]), 0) for test, left, right in links)

        return holds

    def _compile_brace(self, node: Brace, bound: BoundNames) -> Compiled:
        return self._compile_node(node.body, bound)

    def _compile_application(self, node: Apply, bound: BoundNames) -> Compiled:
        if node in self.definitions.values:
            return self._compile_definition(node, bound)
        definition = self.definitions.get_function(node)
        if definition is None or (node.primes and len(node.args) > 1):
            raise NotEvaluableError(node.head.name)
        if node.args == definition.parameters and not node.primes:
            return self.compile_tree(definition.body, bound)
        function = self.compile_function(definition.body, definition.parameters, bound)
        if node.primes:
            function = self._build_derivative(function, node.primes)
        args = [self._compile_node(arg, bound) for arg in node.args]
        return lambda point: function(point, *[arg(point) for arg in args])

    def _compile_derivative(self, node: Deriv, bound: BoundNames) -> Compiled:
        inner = node.body
        if (
            isinstance(inner, Deriv)
            and node.order == inner.order == 1
            and self.arithmetic.epsilon
            and get_symbol(inner.variable) != get_symbol(node.variable)
        ):
            both = self.compile_function(inner.body, [node.variable, inner.variable], bound)
            x, y = (self._compile_node(part.variable, bound) for part in (node, inner))
            return lambda point: self._record_derivative_error(
                *estimate_mixed_derivative(
                    partial(both, point), x(point), y(point), self.arithmetic
                )
            )
        derivative_value = self._build_derivative(
            self.compile_function(node.body, [node.variable], bound), node.order
        )
        at = self._compile_node(node.variable, bound)
        return lambda point: derivative_value(point, at(point))

    def _build_derivative(
        self, function: Callable[..., Number], order: int
    ) -> Callable[..., Number]:
        if order > 3 or not self.arithmetic.epsilon:
            raise NotEvaluableError("derivative")
        return lambda point, at: self._record_derivative_error(
            *estimate_derivative(partial(function, point), at, order, self.arithmetic)
        )

    def _record_derivative_error(self, value: Number, error: Number) -> Number:
        self.derivative_error = max(self.derivative_error, error)
        return value

    def _compile_limit(self, node: LimitNode, bound: BoundNames) -> Compiled:
        body, value = (
            self.compile_function(node.body, [node.variable], bound),
            self._compile_node(node.value, bound),
        )
        return lambda point: estimate_limit(partial(body, point), value(point), self.arithmetic)

    def _compile_expectation(self, node: SampleExpectation, bound: BoundNames) -> Compiled:
        """Compile `node`; weights that contain covariates are evaluated per observation."""
        body, size = self._compile_node(node.body, bound), self._compile_node(node.size, bound)
        matching_nodes = [symbol for symbol in list_symbols(node.body) if symbol.base == node.base]
        keys, names = (
            list(map(get_column_key, matching_nodes)),
            [symbol.name for symbol in matching_nodes],
        )
        index = matching_nodes[0].sub if matching_nodes else ""
        covariates = self.definitions.find_columns(
            IndexedReduction("sum", Add(node.weights), index)
        )
        weights = [self._compile_node(weight, bound.union(covariates)) for weight in node.weights]

        def weights_at(point: Point, position: int) -> list[Number]:
            if covariates:
                point = point | {name: point[key][position] for name, key in covariates.items()}
            return [weight(point) for weight in weights]

        def expectation(point: Point) -> Number:
            count, terms = int(size(point)), []
            rows = [weights_at(point, position) for position in range(count if covariates else 1)]
            inner = dict(point)
            self.consume_budget(len(weights) ** count)
            for sample in combinations(range(len(weights)), repeat=count):
                column = list(map(self.arithmetic.to_number, sample))
                inner |= dict.fromkeys(keys, column) | dict.fromkeys(names, column[0])
                weight = math.prod(row[value] for row, value in zip(cycle(rows), sample))
                terms.append(weight * body(inner))
            return self.arithmetic.sum_terms(terms)

        return expectation

    def _compile_integral(self, node: Integral, bound: BoundNames) -> Compiled:
        if node.lower is None or node.upper is None or not self.arithmetic.epsilon:
            raise NotEvaluableError("integral")
        body = self.compile_function(node.body, [node.variable], bound)
        lower, upper = self._compile_node(node.lower, bound), self._compile_node(node.upper, bound)
        parts = list(self.definitions.walk_subtrees(node.body))
        absolute = (p for p in parts if isinstance(p, Call) and p.name == "abs")
        joints = (gap for p in parts if isinstance(p, Pow) for gap in _find_breakpoints(p.exponent))
        jumps = [
            gap
            for gap in _find_breakpoints(node.body)
            if get_symbol(node.variable) in list_symbols(gap)
        ]
        insides = [
            self.compile_function(part, [node.variable], bound)
            for part in dict.fromkeys([*(part.args[0] for part in absolute), *jumps, *joints])
            if get_symbol(node.variable) in list_symbols(part)
        ]

        def piece(point: Point, a: Number, b: Number) -> Number:
            function = partial(body, point)
            if jumps and is_zero_function(function, a, b, self.arithmetic):
                return self.arithmetic.to_number(0)
            value, error = integrate_with_error(function, a, b, self.arithmetic)
            self.cancellation_error = max(self.cancellation_error, error)
            return value

        def integral(point: Point) -> Number:
            """Integrate piecewise between breakpoints and discontinuities."""
            low, high, corners = lower(point), upper(point), set[Number]()
            for inside in insides:
                with suppress(*EVALUATION_ERRORS):
                    one, two = (inside(point, self.arithmetic.to_number(x)) for x in (1, 2))
                    corners.add(1 - one / (two - one))
            cuts = [low, *sorted(c for c in corners if low < c < high), high]
            return sum(piece(point, a, b) for a, b in pairwise(cuts))

        return integral

    def _compile_reduction(self, node: IndexedReduction, bound: BoundNames) -> Compiled:
        """Compile `node` over its limits or, if it has none, over the entire sample."""
        if node in self.definitions.values:
            return self._compile_definition(node, bound)
        index, number = node.index, self.arithmetic.to_number
        columns = list(self.definitions.find_columns(node).items())
        names = [index, *(name for name, _ in columns)]
        body = self._compile_node(node.body, bound.union(names))
        limits = [self._compile_node(limit, bound) for limit in (node.lower, node.upper) if limit]
        reducers: dict[str, Callable[[list[Number]], Number]] = {
            "sum": self.arithmetic.sum_terms,
            "prod": math.prod,
            "max": max,
            "min": min,
            "median": _compute_median,
        }
        reduce, sized = reducers[node.op], get_size_key(index)

        def term(point: Point, position: int) -> Number:
            point[index] = number(position)
            for name, key in columns:
                point[name] = point[key][position - 1 if position > 0 else len(point[key])]
            return body(point)

        def over_index(point: Point) -> Number:
            first, last = [limit(point) for limit in limits] or (1, point[sized])
            if columns and isinstance(long := point.get(columns[0][1]), LongColumn):
                if (first, last) == (1, len(long)):
                    with suppress(*VECTORIZATION_ERRORS):
                        return long.compute_reduction(node, self, bound, point)
                point = point | {key: list(map(number, point[key])) for _, key in columns}
            saved = {name: point.get(name, math.nan) for name in names}
            try:
                if last == math.inf and node.op == "sum" and first % 1 == 0:
                    self.consume_budget(50)
                    most = MAX_SERIES_TERMS * (10 if self.evaluation_budget == math.inf else 1)
                    return sum_series(partial(term, point), int(first), self.arithmetic, most)
                most = max(MAX_SUM_LENGTH, point.get(sized, 0))
                if first % 1 or last % 1 or not -1 <= last - first <= most:
                    raise IndexError(index)
                self.consume_budget(last - first + 1)
                return reduce(
                    [term(point, position) for position in range(int(first), int(last) + 1)]
                )
            finally:
                point.update(saved)

        return over_index


def _find_breakpoints(node: Node) -> Iterator[Node]:
    """Return formulas that are 0 at the breakpoints of indicators, max and min in `node`."""

    def list_operands(part: Node) -> list[Node]:
        if isinstance(part, Call) and part.name in ("max", "min"):
            return [rival for arg in part.args for rival in list_operands(arg)]
        return [part]

    for part in walk_tree(node):
        indicators = (
            c for c in get_children(part) if is_indicator(part) and isinstance(c, Relation)
        )
        yield from (
            Add((left, Neg(right)))
            for indicator in indicators
            for left, _, right in indicator.iterate_links()
        )
        matching_nodes = list_operands(part)
        yield from (
            Add((a, Neg(b)))
            for position, a in enumerate(matching_nodes)
            for b in matching_nodes[:position]
        )


def _compute_median(items: list[Number]) -> Number:
    """Return the median of `items`, which are numbers or (value, weight) pairs. If both halves have
    equal weight, return the midpoint.
    """
    pairs = sorted(item if isinstance(item, tuple) else (item, 1) for item in items)
    values, below = [value for value, _ in pairs], list(accumulate(weight for _, weight in pairs))
    low, high = (search(below, below[-1] / 2) for search in (bisect_left, bisect_right))
    return (values[low] + values[high]) / 2


def _build_function_table(arithmetic: Arithmetic) -> dict[str, Callable[..., Number]]:
    """Return the built-in functions, with logarithmic variants of those that overflow early."""
    gamma, log_gamma = arithmetic.gamma, arithmetic.log_gamma
    return {
        "log": arithmetic.log,
        "exp": arithmetic.exp,
        "sqrt": arithmetic.compute_sqrt,
        "abs": abs,
        "weighted": lambda value, weight: (value, weight),
        "floor": lambda x: arithmetic.to_number(int(x) - (x < int(x))),
        "ceiling": lambda x: arithmetic.to_number(int(x) + (x > int(x))),
        "max": max,
        "min": min,
        "indicator": lambda holds: arithmetic.to_number(int(holds)),
        **{name: partial(arithmetic.special, name) for name in SPECIAL_FUNCTIONS},
        "Gamma": gamma,
        "factorial": lambda x: gamma(x + 1),
        "B": lambda a, b: gamma(a) / gamma(a + b) * gamma(b),
        "binomial": lambda m, x: gamma(m + 1) / gamma(x + 1) / gamma(m - x + 1),
        "log Gamma": log_gamma,
        "log factorial": lambda x: log_gamma(x + 1),
        "log B": lambda a, b: log_gamma(a) + log_gamma(b) - log_gamma(a + b),
        "log binomial": lambda m, x: log_gamma(m + 1) - log_gamma(x + 1) - log_gamma(m - x + 1),
    }
