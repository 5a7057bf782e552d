"""Sums, products and extremes over a long column of data, in NumPy.

Beside a mean of 1e9, a spread of 1 shows in the 19th digit of a sum of squares. So whatever is
rational in the data is carried to 32 digits, and only other functions of it are rounded to floats.
"""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, partial, reduce
from operator import mul

import numpy as np

from symstat.numeric import double_double
from symstat.numeric.arithmetic import FAST, Number, get_multiprecision
from symstat.numeric.double_double import DoubleDouble
from symstat.numeric.evaluate import BoundNames, Evaluator, LongColumn, Point
from symstat.numeric.vectorized import ArrayEvaluator
from symstat.syntax.tree import (
    Add,
    Brace,
    Call,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Pow,
    Relation,
    Sym,
    is_indicator,
    map_children,
)

BLOCK_SIZE = 16_000  # observations at a time, so that the work stays in the processor's cache
MAX_FLOAT_DIGITS = 15  # of a decimal that a float is sure to tell from every other

Values = Mapping[str, DoubleDouble]


class SampleColumn(LongColumn):
    @cached_property
    def double_double(self) -> DoubleDouble:
        """Return the column in double-double precision, with `0.1` read as one tenth if all values
        have sufficiently few decimals.
        """
        array = np.asarray(self)
        some = (Decimal(repr(x)).normalize() for x in array[:: len(array) // 100 + 1].tolist())
        places = max(-int(decimal.as_tuple().exponent) for decimal in some)
        if not 0 < places < 200 or abs(array).max() >= 10.0 ** (MAX_FLOAT_DIGITS - places):
            return DoubleDouble(array)
        unit, low = DoubleDouble.from_number(Fraction(1, 10**places)), np.empty_like(array)
        for block in _iterate_blocks(len(array)):
            exact = DoubleDouble(np.rint(array[block] * 10.0**places)) * unit
            low[block] = np.where(exact.high == array[block], exact.low, 0)
        return DoubleDouble(array, low)

    def compute_reduction(
        self, node: IndexedReduction, evaluator: Evaluator, bound: BoundNames, point: Point
    ) -> Number:
        with np.errstate(all="raise"):
            terms = _Terms(node, len(self), evaluator, bound, point)
            if (key := (node, *terms.constants)) not in point:
                point[key] = terms.compute_reduction(node.op)
        return point[key]

    def list_terms(
        self, node: IndexedReduction, evaluator: Evaluator, point: Point
    ) -> list[Number]:
        with np.errstate(all="raise"):
            return _Terms(node, len(self), evaluator, frozenset(), point).to_list()


class _Terms:
    """The body of a sum at each observation, block by block. What does not vary is found once."""

    def __init__(
        self,
        node: IndexedReduction,
        length: int,
        evaluator: Evaluator,
        bound: BoundNames,
        point: Point,
    ) -> None:
        definitions, self.arithmetic = evaluator.definitions, evaluator.arithmetic
        self.length, self.array_evaluator = length, ArrayEvaluator()
        self.constants, self.values = list[Number](), dict[str, DoubleDouble]()
        columns = definitions.find_columns(node)

        def hoisted(part: Node) -> Node:
            if definitions.find_free_names(part).isdisjoint((node.index, *columns)):
                self.constants.append(constant := evaluator.compile_tree(part, bound)(point))
                self.values[name := f"?{len(self.constants)}"] = DoubleDouble.from_number(constant)
                return Sym(name)
            if isinstance(part, Sym) and part.name in columns:
                column = point[columns[part.name]]
                is_rough = self.arithmetic is FAST
                self.values[part.name] = (
                    DoubleDouble(np.asarray(column)) if is_rough else column.double_double
                )
                return part
            if part == Sym(node.index):
                self.values[node.index] = DoubleDouble(np.arange(1.0, length + 1))
                return part
            if part in definitions.values:
                return hoisted(definitions.values[part])
            if isinstance(part, Call) and part.name == "weighted":
                raise NotImplementedError
            if isinstance(part, Add | Neg | Mul | Div | Pow | Call | Relation | Brace):
                return map_children(part, hoisted)
            raise NotImplementedError

        self.body = hoisted(node.body)

    def __iter__(self) -> Iterator[DoubleDouble]:
        for block in _iterate_blocks(self.length):
            values = {name: value[block] for name, value in self.values.items()}
            computed = (
                self.evaluate_float if self.arithmetic is FAST else self.evaluate_double_double
            )(self.body, values)
            yield DoubleDouble(
                np.broadcast_to(computed.high, block.stop - block.start), computed.low
            )

    def to_list(self) -> list[float]:
        return [term for block in self for term in block.high.tolist()]

    def compute_reduction(self, op: str) -> Number:
        number, total = (
            self.arithmetic.to_number,
            partial(double_double.sum_blocks, epsilon=self.arithmetic.epsilon),
        )
        if op == "sum":
            return number(total(self))
        if op == "prod":
            sign = int(math.prod(np.sign(block.high).prod() for block in self))
            logs = (_compute_log(abs(block)) for block in self)
            return sign * self.arithmetic.exp(number(total(logs))) if sign else number(0)
        blocks = [(b.high, np.broadcast_to(b.low, len(b.high))) for b in self]
        high, low = map(np.concatenate, zip(*blocks, strict=True))
        if op == "median":
            middle = [(self.length - 1) // 2, self.length // 2]
            places = list(np.argpartition(high, middle)[middle])
        else:
            places = [high.argmax() if op == "max" else high.argmin()]
        return number(sum(Fraction(high[k]) + Fraction(low[k]) for k in places) / len(places))

    def evaluate_float(self, node: Node, values: Values) -> DoubleDouble:
        with np.errstate(all="ignore"):
            computed = self.array_evaluator.compile_tree(node)(
                {name: v.high for name, v in values.items()}
            )
        if not np.isfinite(computed).all():
            raise FloatingPointError
        return DoubleDouble(computed * 1.0)

    def evaluate_double_double(self, node: Node, values: Values) -> DoubleDouble:
        match node:
            case Sym() if node.name in values:
                return values[node.name]
            case Brace(body):
                return self.evaluate_double_double(body, values)
            case Neg(body):
                return -self.evaluate_double_double(body, values)
            case Add(terms):
                return double_double.add_elementwise(
                    [self.evaluate_double_double(t, values) for t in terms], self.arithmetic.epsilon
                )
            case Mul(factors) if not any(map(is_indicator, factors)):
                return reduce(
                    mul, (self.evaluate_double_double(factor, values) for factor in factors)
                )
            case Div(top, bottom):
                return self.evaluate_double_double(top, values) / self.evaluate_double_double(
                    bottom, values
                )
            case Pow(base, Sym(name)) if _is_small_integer(values.get(name)):
                return self.evaluate_double_double(base, values) ** int(values[name].high)
            case Call("abs", (inside,)):
                return abs(self.evaluate_double_double(inside, values))
            case Call("log", (inside,)) if not isinstance(inside, Call):
                return _compute_log(self.evaluate_double_double(inside, values))
        return self.evaluate_float(node, values)


def _compute_log(block: DoubleDouble) -> DoubleDouble:
    """Return the logarithms of `block`. Nearby values share the leading digits of their logarithms,
    which are computed once at full precision.
    """
    middle = float(np.max(block.high))
    if not np.min(block.high) > middle / 2:
        return DoubleDouble(np.log(block.high))
    ratio = (block + DoubleDouble(-middle)) / DoubleDouble(middle)
    precise_arithmetic = get_multiprecision()
    return DoubleDouble.from_number(
        precise_arithmetic.log(precise_arithmetic.to_number(middle))
    ) + DoubleDouble(np.log1p(ratio.high), ratio.low)


def _is_small_integer(value: DoubleDouble | None) -> bool:
    return value is not None and not np.ndim(value.high) and value.high in range(-16, 17)


def _iterate_blocks(length: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK_SIZE, length)) for start in range(0, length, BLOCK_SIZE))
