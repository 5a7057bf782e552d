"""Arrays with 32 digits: each number is the unevaluated sum of two floats.

The rounding error of a sum (Knuth) or of a product (Dekker) of floats is itself a float, and a few
more operations find it. NumPy's `longdouble` would not do, as on Windows it is a plain float.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import numpy as np

from symstat.numeric.arithmetic import Number

_SPLITTER = 2.0**27 + 1


@dataclass(slots=True)
class DoubleDouble:
    high: Number  # the nearest float, or an array of them
    low: Number = 0.0

    @classmethod
    def from_number(cls, number: Number) -> DoubleDouble:
        high = np.float64(float(number))
        return cls(high, float(number - type(number)(float(high))))

    def __add__(self, other: DoubleDouble) -> DoubleDouble:
        high = self.high + other.high
        share = high - self.high
        error = (self.high - (high - share)) + (other.high - share)
        return _renormalize_pair(high, error + self.low + other.low)

    def __neg__(self) -> DoubleDouble:
        return DoubleDouble(-self.high, -self.low)

    def __abs__(self) -> DoubleDouble:
        return DoubleDouble(abs(self.high), np.sign(self.high) * self.low)

    def __mul__(self, other: DoubleDouble) -> DoubleDouble:
        high, (a, b) = self.high * other.high, _split_float(self.high)
        c, d = (a, b) if other is self else _split_float(other.high)
        error = ((a * c - high) + a * d + b * c) + b * d
        return _renormalize_pair(high, error + (self.high * other.low + self.low * other.high))

    def __truediv__(self, other: DoubleDouble) -> DoubleDouble:
        first = self.high / other.high
        return _renormalize_pair(first, (self + -(other * DoubleDouble(first))).high / other.high)

    def __pow__(self, exponent: int) -> DoubleDouble:
        if exponent <= 0:
            return DoubleDouble(1.0) / self**-exponent if exponent else DoubleDouble(1.0)
        if exponent == 1:
            return self
        half = (self * self) ** (exponent // 2)
        return half * self if exponent % 2 else half

    def __getitem__(self, indices: slice | int) -> DoubleDouble:
        """Return the selected elements; a scalar is broadcast to every index."""
        return DoubleDouble(
            *(part[indices] if np.ndim(part) else part for part in (self.high, self.low))
        )


def sum_blocks(blocks: Iterable[DoubleDouble], epsilon: float) -> Fraction:
    """Return the sum of `blocks`, or 0 if it is within `epsilon` relative to its terms. Adding and
    subtracting a large power of two extracts a part of each term that sums exactly (Rump, Ogita and
    Oishi). The remainder is processed in the same way.
    """
    parts, size = list[float](), 0.0
    for block in blocks:
        rest = block.high
        size += (own := float(abs(rest).sum()))
        large = np.ldexp(4.0, math.frexp(own)[1])
        for _ in range(2 if epsilon < 1e-20 else 0):
            part = (large + rest) - large
            parts.append(part.sum())
            rest, large = rest - part, large * len(rest) * 2.0**-50
        parts += rest.sum(), np.broadcast_to(block.low, len(rest)).sum()
    high = math.fsum(parts)
    low = math.fsum([*parts, -high])
    return Fraction(high) + Fraction(low) if abs(high) > epsilon * size else Fraction()


def add_elementwise(terms: Sequence[DoubleDouble], epsilon: float) -> DoubleDouble:
    """Add `terms` elementwise; elements that cancel up to rounding error become exactly 0."""
    total_sum = sum(terms[1:], terms[0])
    is_kept = abs(total_sum.high) > epsilon * reduce(np.maximum, (abs(term.high) for term in terms))
    return (
        total_sum
        if is_kept.all()
        else DoubleDouble(total_sum.high * is_kept, total_sum.low * is_kept)
    )


def _split_float(value: Number) -> tuple[Number, Number]:
    scaled = _SPLITTER * value
    high = scaled - (scaled - value)
    return high, value - high


def _renormalize_pair(high: Number, low: Number) -> DoubleDouble:
    nearest = high + low
    return DoubleDouble(nearest, low - (nearest - high))
