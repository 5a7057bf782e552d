"""The rounding error of a column of data, as the digits of its values show it."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from symstat.numeric.arithmetic import Number

MAX_INSPECTED_VALUES = 100
FLOAT64_ERROR = 1e-15  # relative, after a few operations
FLOAT32_ERROR = 2.5e-7
FLOAT64_DIGITS = 15  # that R and spreadsheets write


@dataclass(frozen=True)
class Rounding:
    """The format that a column was rounded to. The default means that it is exact."""

    relative_error: float = 0.0  # of a binary format
    digit_count: int | None = None  # as in %.6g
    decimal_count: int | None = None  # as in %.6f

    @property
    def is_exact(self) -> bool:
        return self == Rounding()

    def has_same_decimal_format(self, other: Rounding) -> bool:
        return (self.digit_count is not None and self.digit_count == other.digit_count) or (
            self.decimal_count is not None and self.decimal_count == other.decimal_count
        )


def infer_rounding(column: Sequence[Number], min_resolution: float) -> Rounding:
    """Return the rounding of `column`. Integers, fractions and short decimals are exact.

    Decimals of fewer than 15 digits count as rounded only if the range of the column is at least
    `min_resolution` units of their last digit. So 1000000000.1 and 1000000000.2 are exact.
    """
    if isinstance(column[0], Fraction):
        if any(value != Fraction(repr(float(value))) for value in column):
            return Rounding()
    else:
        column = column[:: len(column) // MAX_INSPECTED_VALUES + 1]
    values = [float(value) for value in column if value]
    if all(value.is_integer() and abs(value) < 2**53 for value in values):
        return Rounding()
    if _is_float32(values):
        return Rounding(FLOAT32_ERROR)
    decimals = [Decimal(repr(value)).normalize().as_tuple() for value in values]
    digit_counts = [len(decimal.digits) for decimal in decimals]
    if (digit_count := max(digit_counts)) >= FLOAT64_DIGITS:
        return Rounding(FLOAT64_ERROR, FLOAT64_DIGITS if digit_count == FLOAT64_DIGITS else None)
    decimal_counts = [-int(decimal.exponent) for decimal in decimals]
    max_unit = (max(values) - min(values)) / min_resolution
    has_fixed_digits = max(map(abs, values)) * 10.0**-digit_count <= max_unit
    has_fixed_decimals = 10.0 ** -max(decimal_counts) <= max_unit
    return Rounding(
        digit_count=_get_common_maximum(digit_counts) if has_fixed_digits else None,
        decimal_count=_get_common_maximum(decimal_counts) if has_fixed_decimals else None,
    )


def _get_common_maximum(counts: list[int]) -> int | None:
    """Return the maximum of `counts` if at least half of them equal it."""
    return max(counts) if 2 * counts.count(max(counts)) >= len(counts) else None


def _is_float32(values: list[float]) -> bool:
    """Return whether all `values` fit a 24-bit mantissa, and at least half need most of it."""
    if not all(1e-37 < abs(value) < 1e38 for value in values):
        return False
    if any(struct.unpack("f", struct.pack("f", value))[0] != value for value in values):
        return False
    mantissas = (struct.unpack("I", struct.pack("f", value))[0] for value in values)
    return 2 * sum(bool(mantissa & 0b1111) for mantissa in mantissas) >= len(values)
