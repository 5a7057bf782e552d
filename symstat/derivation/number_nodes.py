"""Numbers as formula trees: exact where they are short, and otherwise rounded."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction

import mpmath

from symstat.numeric.arithmetic import Number, get_multiprecision
from symstat.syntax.build import make_number
from symstat.syntax.tree import Dots, Group, Neg, Node, Num

SIGNIFICANT_DIGITS = 4


def _make_signed_number(text: str, value: Number) -> Node:
    return Neg(Num(text)) if value < 0 else Num(text)


def to_exact_node(value: Number) -> Node | None:
    """A short decimal, or else a small fraction."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = Fraction(value)
    if not isinstance(value, Fraction):
        return None
    if 10**6 % value.denominator == 0 and abs(value) < 10**15:
        digits = format(Decimal(abs(value.numerator)) / value.denominator, "f")
        if value.denominator == 1 or len(digits.strip("0.")) <= 7:
            return _make_signed_number(digits, value)
    return make_number(value) if max(abs(value.numerator), value.denominator) < 1000 else None


def to_rounded_node(value: Number) -> Node:
    """Four significant digits, and at least two decimals."""
    size = abs(float(value)) if abs(value) < 1e300 else math.inf
    if value and not 1e-300 < size < 1e300:  # a likelihood may be beyond a float
        return _make_signed_number(
            mpmath.nstr(abs(get_multiprecision().to_number(value)), SIGNIFICANT_DIGITS), value
        )
    if not 1e-4 <= size < 1e12:
        return _make_signed_number(f"{size:.{SIGNIFICANT_DIGITS - 1}e}" if size else "0", value)
    return _make_signed_number(
        f"{size:.{max(2, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(size)))}f}", value
    )


def to_short_node(value: float) -> Node:
    return approximate_float(value)[1]


def approximate_float(value: float) -> tuple[str, Node]:
    """The sign and the number that report a float."""
    exact = to_exact_node(Fraction(repr(value)))
    return ("approx", to_rounded_node(value)) if exact is None else ("=", exact)


def to_tuple_node(values: Sequence[Number]) -> Node:
    """`(1/7, 2/7, 4/7)`, with dots for the middle of a long one."""
    items = [to_exact_node(value) or to_rounded_node(value) for value in values]
    return Group("()", tuple(items if len(items) <= 8 else [*items[:5], Dots(), items[-1]]))


def to_literal(value: float, decimals: int | None = None) -> Node:
    """A float in full, or to so many places."""
    if decimals is None:
        return _make_signed_number(repr(abs(value)), value)
    digits = Decimal(abs(value)).quantize(Decimal(1).scaleb(-decimals), context=Context(prec=400))
    return _make_signed_number(
        format(digits, "f" if 1e-5 < abs(value) < 1e12 or not digits else "e"),
        value if digits else 0,
    )
