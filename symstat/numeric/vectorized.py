"""A formula at many values of its parameters at once, in NumPy.

Observations run down the first axis and parameter values along the second. What is undefined is
NaN, and raises nothing.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from symstat.numeric.arithmetic import FAST, Number
from symstat.numeric.calculator import Calculator
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import COMPARISONS, BoundNames, Compiled, Evaluator, Point
from symstat.numeric.scaled import compile_scaled, has_exponential
from symstat.syntax.tree import (
    ONE,
    Add,
    Call,
    Div,
    IndexedReduction,
    Mul,
    Node,
    Pow,
    Relation,
    Sym,
    get_symbol,
    is_indicator,
    list_symbols,
    map_children,
)

Array = NDArray[np.float64]
MAX_ARRAY_SIZE = 30_000  # in one array, so that it stays in the processor's cache


def _call_scipy(name: str, *args: Number) -> Number:
    from scipy import special  # which takes three times as long to load as NumPy

    return getattr(special, name)(*args)


def _compute_log_gamma(x: Number) -> Number:
    """Return log-gamma of `x`, using a lookup table for the repeated counts of a large sample."""
    x = np.asarray(x)
    if x.size and (x >= 1).all() and (x <= 1000).all() and (x == np.floor(x)).all():
        table = np.array([math.lgamma(k) for k in range(1, int(x.max()) + 1)])
        return table[x.astype(int) - 1]
    return (
        np.float64(math.lgamma(x)) if x.ndim == 0 and 0 < x < 1e300 else _call_scipy("gammaln", x)
    )


_compute_gamma = partial(_call_scipy, "gamma")
_SPECIAL_FUNCTIONS: dict[str, Callable[..., Number]] = {
    "digamma": partial(_call_scipy, "digamma"),
    "trigamma": partial(_call_scipy, "zeta", 2),
    "Phi": partial(_call_scipy, "ndtr"),
    "probit": partial(_call_scipy, "ndtri"),
    "atan": np.arctan,
    "lowergamma": lambda a, x: _call_scipy("gammainc", a, x) * _compute_gamma(a),
    "uppergamma": lambda a, x: _call_scipy("gammaincc", a, x) * _compute_gamma(a),
    "betainc": lambda a, b, x: _call_scipy("betainc", a, b, x) * _call_scipy("beta", a, b),
}


def _reduce_arguments(pairwise: np.ufunc, *args: Number) -> Number:
    return reduce(pairwise, args)


def _evaluate_special(name: str, *args: Number) -> Number:
    return (_SPECIAL_FUNCTIONS.get(name) or getattr(np, name))(*args)


_ARRAY_ARITHMETIC = replace(
    FAST,
    to_number=np.float64,
    fsum=partial(reduce, operator.add),
    power=np.power,
    exp=np.exp,
    log=np.log,
    gamma=_compute_gamma,
    log_gamma=_compute_log_gamma,
    special=_evaluate_special,
    epsilon=0.0,
)


class ArrayEvaluator(Evaluator):
    def __init__(self) -> None:
        super().__init__(Definitions(), _ARRAY_ARITHMETIC)
        self._functions |= {
            "indicator": lambda holds: holds * 1.0,
            "max": partial(_reduce_arguments, np.maximum),
            "min": partial(_reduce_arguments, np.minimum),
            "log Phi": partial(_call_scipy, "log_ndtr"),
        }

    def _compile_product(self, node: Mul, bound: BoundNames) -> Compiled:
        """Zero times anything is zero, as in `k log p` with no successes."""
        factors = [self._compile_node(factor, bound) for factor in node.factors]

        def product(point: Point) -> Number:
            values = [factor(point) for factor in factors]
            result = math.prod(values)
            if np.isnan(result).any():
                return np.where(reduce(np.logical_or, (v == 0 for v in values)), 0.0, result)
            return result

        return product

    def _compile_power(self, node: Pow, bound: BoundNames) -> Compiled:
        if not is_indicator(node.exponent):
            return super()._compile_power(node, bound)
        base, exponent = (
            self._compile_node(node.base, bound),
            self._compile_node(node.exponent, bound),
        )
        return lambda point: np.where(exponent(point), base(point), 1.0)

    def _compile_call(self, node: Call, bound: BoundNames) -> Compiled:
        match node:  # log(1 + e^t), which overflows as it stands
            case Call("log", (Add((one, Pow(Sym("e", ""), t) | Call("exp", (t,)))),)) if one == ONE:
                exponent = self._compile_node(t, bound)
                return lambda point: np.logaddexp(0, exponent(point))
        return super()._compile_call(node, bound)

    def _compile_relation(self, node: Relation, bound: BoundNames) -> Compiled:
        links = [
            (COMPARISONS[op], self._compile_node(left, bound), self._compile_node(right, bound))
            for left, op, right in node.iterate_links()
        ]
        return lambda point: reduce(
            np.logical_and, (test(a(point), b(point)) for test, a, b in links)
        )

    def _compile_reduction(self, node: IndexedReduction, bound: BoundNames) -> Compiled:
        body, over = self._compile_node(node.body, bound), getattr(np, node.op)
        return lambda point: over(body(point), axis=0)


class _ScalingEvaluator(ArrayEvaluator):
    """Recomputes a quotient or a logarithm on a log scale if an operand leaves the float range."""

    def _compile_product(self, node: Mul, bound: BoundNames) -> Compiled:
        """Compile `(a/b) c` as `(a c)/b`, since `b` and `c` may underflow together."""
        for index, factor in enumerate(node.factors):
            if isinstance(factor, Div) and has_exponential(factor.denominator):
                factors = (*node.factors[:index], factor.numerator, *node.factors[index + 1 :])
                return self._compile_quotient(Div(Mul(factors), factor.denominator), bound)
        return super()._compile_product(node, bound)

    def _compile_quotient(self, node: Div, bound: BoundNames) -> Compiled:
        direct = super()._compile_quotient(node, bound)
        if not has_exponential(node.denominator):
            return direct
        scaled = compile_scaled(node, partial(self._compile_node, bound=bound))
        return partial(_evaluate_with_fallback, direct, lambda point: scaled(point).to_array())

    def _compile_call(self, node: Call, bound: BoundNames) -> Compiled:
        direct = super()._compile_call(node, bound)
        if node.name != "log" or isinstance(node.args[0], Call) or not has_exponential(node):
            return direct
        scaled = compile_scaled(node.args[0], partial(self._compile_node, bound=bound))
        return partial(_evaluate_with_fallback, direct, lambda point: scaled(point).compute_log())


def _evaluate_with_fallback(direct: Compiled, fallback: Compiled, point: Point) -> Number:
    try:
        with np.errstate(all="raise"):
            return direct(point)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            return fallback(point)


class BatchEvaluator:
    """Formulas in some variables, with every other symbol at the user's numbers."""

    def __init__(self, variables: Sequence[Node], calculator: Calculator) -> None:
        self.variables, self.calculator = variables, calculator
        self.columns: dict[str, Array] = {}
        self._evaluator, self._point = _ScalingEvaluator(), dict[str, Number]()

    def compile_formulas(self, trees: Sequence[Node]) -> Callable[[Array], Array]:
        """Compile `trees` to a function from rows of variable values to rows of formula values."""
        variable_symbols = set(map(get_symbol, self.variables))
        trees = [self._fold_constants(tree, variable_symbols) for tree in trees]
        for symbol in (
            s for tree in trees for s in list_symbols(tree) if s not in variable_symbols
        ):
            self._bind_symbol(symbol)
        compiled = [self._evaluator.compile_tree(tree) for tree in trees]

        length = (
            max(
                (len(self.columns.get(s.name, ())) for t in trees for s in list_symbols(t)),
                default=0,
            )
            or 1
        )

        def values(rows: Array) -> Array:
            # NumPy is slow over rows of only a few numbers, so those are taken singly.
            if len(rows) > (
                count := MAX_ARRAY_SIZE // length if 16 * length < MAX_ARRAY_SIZE else 1
            ):
                return np.concatenate(
                    [values(rows[k : k + count]) for k in range(0, len(rows), count)]
                )
            with np.errstate(all="ignore"):
                point = self._point | {
                    get_symbol(variable).name: np.sqrt(row) if isinstance(variable, Pow) else row
                    for variable, row in zip(self.variables, rows.T, strict=True)
                }
                return np.column_stack([np.broadcast_to(f(point), len(rows)) for f in compiled])

        return values

    @property
    def scales(self) -> list[Array]:
        """Return characteristic magnitudes for a search: the data, or else their statistics."""
        constants = [np.array([v]) for k, v in self._point.items() if k not in self.columns and v]
        return list(self.columns.values()) or [c for c in constants if np.isfinite(c).all()]

    @property
    def sample_size(self) -> int:
        return max(map(len, self.columns.values()), default=1)

    def compile_multiprecision(self, trees: Sequence[Node]) -> Callable[[Array], Array]:
        """Compile `trees` for row-wise evaluation, with enough digits to tolerate cancellation."""

        def value(tree: Node, row: Array) -> float:
            row_value = self.calculator.evaluate_row(tree, self.variables, row.tolist())
            return math.nan if row_value is None or abs(row_value) > 1e300 else float(row_value)

        return lambda rows: np.array([[value(tree, row) for tree in trees] for row in rows])

    def _fold_constants(self, node: Node, variable_symbols: set[Sym]) -> Node:
        """Replace each constant sum in `node` by its value, computed once at full precision."""
        if isinstance(node, IndexedReduction | Add) and variable_symbols.isdisjoint(
            list_symbols(node)
        ):
            value = self.calculator.compute_value(node)
            if value is not None and abs(value) < 1e300:
                constant = Sym(f"?{len(self._point)}")
                self._point[constant.name] = np.float64(value)
                return constant
        return map_children(node, lambda child: self._fold_constants(child, variable_symbols))

    def _bind_symbol(self, symbol: Sym) -> None:
        if symbol.name in self._point:
            return
        if (column := self.calculator.get_column(symbol)) is not None:
            self.columns[symbol.name] = np.asarray(column, dtype=float)
            self._point[symbol.name] = self.columns[symbol.name][:, None]
        else:
            value = self.calculator.compute_value(symbol)
            self._point[symbol.name] = np.float64(math.nan if value is None else value)
