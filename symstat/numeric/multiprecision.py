"""A private mpmath context whose numbers mix with fractions on mpmath 1.3 as they do on 1.4."""

from fractions import Fraction
from typing import Any

import mpmath


def create_context(digits: int) -> Any:
    """Return a new context with a precision of `digits`.

    A calculator returns a `Fraction` where it can and an `mpf` elsewhere, so callers compare,
    subtract and format the two alike. Each context has its own `mpf` class, so the operations
    that mpmath 1.3 lacks are added without affecting any other user of mpmath.
    """
    context = mpmath.MPContext()
    context.dps = digits
    convert_operand = context.mpf.mpf_convert_rhs

    def convert_fraction(value: Any) -> Any:
        return convert_operand(context.convert(value) if isinstance(value, Fraction) else value)

    context.mpf.mpf_convert_rhs = staticmethod(convert_fraction)
    context.mpf.__floordiv__ = lambda self, other: context.floor(self / other)
    context.mpf.__format__ = lambda self, spec: format(float(self), spec) if spec else str(self)
    return context
