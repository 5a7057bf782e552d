"""Limits and inverses of functions in which a variable occurs once, such as `log(1 - x)`."""

from collections.abc import Iterator
from typing import NamedTuple

from sympy import Add, Expr, Mul, S, Symbol, exp, log

from symstat.algebra.scope import Scope
from symstat.algebra.signs import NEGATIVE, POSITIVE, compute_signs, is_nonnegative

INFINITIES = (S.Infinity, S.NegativeInfinity)


class _Operation(NamedTuple):
    """One operation: `inner + operand`, `inner * operand`, `inner ^ operand`, `exp` or `log`."""

    kind: str
    operand: Expr
    direction: int

    def compute_image(self, value: Expr) -> Expr:
        infinite = value in INFINITIES
        if self.kind == "+":
            return value if infinite else value + self.operand
        if self.kind == "*":
            return value * self.direction if infinite else value * self.operand
        if self.kind == "^" and (infinite or value == 0):
            return S.Infinity if infinite == (self.direction > 0) else S.Zero
        if self.kind == "^":
            return value**self.operand
        if self.kind == "exp":
            return exp(value)
        return S.NegativeInfinity if value == 0 else log(value)

    def compute_preimage(self, value: Expr) -> Expr:
        if self.kind == "+":
            return value - self.operand
        if self.kind == "*":
            return value / self.operand
        if self.kind == "^":
            return value ** (1 / self.operand)
        return log(value) if self.kind == "exp" else exp(value)


class MonotoneFunction(NamedTuple):
    """A strictly monotone function, as its operations from the outermost in."""

    operations: tuple[_Operation, ...]

    @property
    def is_increasing(self) -> bool:
        return sum(operation.direction < 0 for operation in self.operations) % 2 == 0

    def compute_image(self, value: Expr) -> Expr:
        """Return the function's value at `value`, or its limit if that is an endpoint."""
        for operation in reversed(self.operations):
            value = operation.compute_image(value)
        return value

    def has_preimage(self, value: Expr, scope: Scope) -> bool:
        """Return whether inverting at `value` takes no root or logarithm of a negative number."""
        for operation in self.operations:
            if operation.kind in ("^", "exp") and not is_nonnegative(value, scope):
                return False
            value = operation.compute_preimage(value)
        return True

    def compute_preimage(self, value: Expr) -> Expr:
        for operation in self.operations:
            value = operation.compute_preimage(value)
        return value


def match_monotone(expr: Expr, variable: Symbol, scope: Scope) -> MonotoneFunction | None:
    operations = []
    while expr != variable:
        inner = [arg for arg in expr.args if variable in arg.free_symbols]
        outer_operations = (
            list(_decompose_outer_operation(expr, inner[0], scope)) if len(inner) == 1 else []
        )
        if not outer_operations or not all(operation.direction for operation in outer_operations):
            return None
        operations += outer_operations
        expr = inner[0]
    return MonotoneFunction(tuple(operations))


def _decompose_outer_operation(expr: Expr, inner: Expr, scope: Scope) -> Iterator[_Operation]:
    def get_direction(factor: Expr) -> int:
        return {POSITIVE: 1, NEGATIVE: -1}.get(compute_signs(factor, scope), 0)

    others = [arg for arg in expr.args if arg != inner]
    if expr.is_Add:
        yield _Operation("+", Add(*others), 1)
    elif expr.is_Mul:
        yield _Operation("*", Mul(*others), get_direction(Mul(*others)))
    elif isinstance(expr, exp | log):
        yield _Operation(type(expr).__name__, S.One, 1)
    elif expr.is_Pow and inner == expr.base and is_nonnegative(inner, scope):
        yield _Operation("^", expr.exp, get_direction(expr.exp))
    elif expr.is_Pow and inner == expr.exp and compute_signs(expr.base, scope) == POSITIVE:
        yield _Operation("exp", S.One, 1)
        yield _Operation("*", log(expr.base), get_direction(log(expr.base)))
