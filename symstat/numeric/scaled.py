"""Array evaluation of formulas whose exponentials overflow or underflow, as in e^x/(e^x + e^m)."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.evaluate import Compiled, Point
from symstat.syntax.tree import (
    Add,
    Call,
    Div,
    IndexedReduction,
    Mul,
    Neg,
    Node,
    Num,
    Pow,
    Sym,
    is_indicator,
    walk_tree,
)

# Beyond this, a term that cancels the logarithm would leave only rounding error.
MAX_EXPONENT = 1e11


class ScaledArray(NamedTuple):
    """The value `mantissa * exp(exponent)`."""

    mantissa: Number
    exponent: Number

    def to_array(self) -> Number:
        return np.where(self.mantissa == 0, 0.0, self.mantissa * np.exp(self.exponent))

    def compute_log(self) -> Number:
        return np.where(self.exponent < MAX_EXPONENT, np.log(self.mantissa) + self.exponent, np.inf)

    def compute_power(self, power: Number) -> ScaledArray:
        size = np.where(self.mantissa == 0, 1.0, np.abs(self.mantissa))
        return ScaledArray(np.sign(self.mantissa) ** power, power * (self.exponent + np.log(size)))

    def sum_rows(self) -> ScaledArray:
        mantissa, exponent = np.broadcast_arrays(*self)
        largest = exponent.max(axis=0)
        return ScaledArray((mantissa * np.exp(exponent - largest)).sum(axis=0), largest)


def has_exponential(node: Node) -> bool:
    """Return whether `node` contains `exp`, `Phi` or a power whose exponent is not a literal."""
    return any(
        (isinstance(part, Call) and part.name in ("exp", "Phi"))
        or (isinstance(part, Pow) and not isinstance(part.exponent, Num))
        for part in walk_tree(node)
    )


def compile_scaled(
    node: Node, compile_unscaled: Callable[[Node], Compiled]
) -> Callable[[Point], ScaledArray]:
    """Compile `node`, using `compile_unscaled` for exponents and for parts with no exponential."""

    def combine(
        operation: Callable[[Sequence[ScaledArray]], ScaledArray], *children: Node
    ) -> Callable[[Point], ScaledArray]:
        operands = [compile_scaled(child, compile_unscaled) for child in children]
        return lambda point: operation([operand(point) for operand in operands])

    match node if has_exponential(node) else None:
        case Pow(Sym("e", ""), argument) | Call("exp", (argument,)):
            exponent = compile_unscaled(argument)
            return lambda point: ScaledArray(1.0, exponent(point))
        case Call("Phi"):
            logarithm = compile_unscaled(Call("log", (node,)))
            return lambda point: ScaledArray(1.0, logarithm(point))
        case Pow(base, argument) if not is_indicator(argument):
            scaled, power = compile_scaled(base, compile_unscaled), compile_unscaled(argument)
            return lambda point: scaled(point).compute_power(power(point))
        case Add(terms):
            return combine(_add_values, *terms)
        case Mul(factors):
            return combine(_multiply_values, *factors)
        case Neg(body):
            return combine(lambda values: _multiply_values([ScaledArray(-1, 0), *values]), body)
        case Div(numerator, denominator):
            return combine(_divide_values, numerator, denominator)
        case IndexedReduction("sum", body):
            return combine(lambda values: values[0].sum_rows(), body)
    unscaled = compile_unscaled(node)
    return lambda point: ScaledArray(unscaled(point), 0.0)


def _add_values(terms: Sequence[ScaledArray]) -> ScaledArray:
    largest = reduce(np.maximum, (term.exponent for term in terms))
    return ScaledArray(sum(m * np.exp(exponent - largest) for m, exponent in terms), largest)


def _multiply_values(factors: Sequence[ScaledArray]) -> ScaledArray:
    mantissas, exponents = zip(*factors, strict=True)
    return ScaledArray(math.prod(mantissas), sum(exponents))


def _divide_values(operands: Sequence[ScaledArray]) -> ScaledArray:
    numerator, denominator = operands
    return ScaledArray(
        numerator.mantissa / denominator.mantissa, numerator.exponent - denominator.exponent
    )
