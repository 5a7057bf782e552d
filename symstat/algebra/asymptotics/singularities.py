"""The points inside a range at which a formula may be unbounded or undefined."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from sympy import Expr, Mul, Rational, S, Symbol, ceiling, cos, exp, log, sin, sqrt, tan

from symstat.algebra.asymptotics.context import Context, NumericRoot, Undecided, evaluate_number
from symstat.algebra.asymptotics.expansion import substitute_row
from symstat.algebra.asymptotics.limits import Approach, find_limit
from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    DefiniteIntegral,
    Digamma,
    LowerBeta,
    LowerGamma,
    MaxFunction,
    MinFunction,
    Probit,
    Trigamma,
)
from symstat.algebra.monotone import match_monotone
from symstat.algebra.rational import compute_coefficients, compute_factorization, find_atoms
from symstat.algebra.scope import Bound, Domain, Role
from symstat.algebra.simplify import compute_derivative, to_gamma_powers
from symstat.errors import CannotDerive

MAX_POINTS = 200
MAX_DERIVATIVES = 3


class SingularPoints(NamedTuple):
    """`points` are inside the range; `possible` are so only for some values of the symbols.

    Unless `is_complete`, there may be others.
    """

    points: tuple[Expr, ...]
    possible: tuple[Expr, ...]
    is_complete: bool


def find_singular_points(
    expr: Expr, variable: Symbol, low: Expr, high: Expr, context: Context
) -> SingularPoints:
    """Return the zeros in (`low`, `high`) of each divisor, logarithm's argument and the like."""
    finder = _RootFinder(variable, low, high, restrict_context(context, variable, low, high))
    points, possible, is_complete = dict[Expr, None](), dict[Expr, None](), True
    for critical in dict.fromkeys(_find_critical_expressions(expr, variable, finder.context)):
        try:
            for root in finder.find_roots(critical, MAX_DERIVATIVES):
                for point, is_certain in finder.locate_root(root):
                    (points if is_certain else possible)[point] = None
                    if len(points) + len(possible) > MAX_POINTS:
                        raise Undecided(critical)
        except Undecided, CannotDerive:
            is_complete = False
    return SingularPoints(tuple(points), tuple(possible), is_complete)


def restrict_context(context: Context, variable: Symbol, low: Expr, high: Expr) -> Context:
    """Return a context in which `variable` lies between `low` and `high`."""
    lowers, uppers = (() if end.is_infinite else (Bound(end, False),) for end in (low, high))
    domain = Domain(Role.PARAMETER, lowers, uppers)
    return replace(context, scope=context.scope.declare_symbol(variable, domain, last=True))


def _find_critical_expressions(expr: Expr, variable: Symbol, context: Context) -> Iterator[Expr]:
    """Yield the subexpressions at whose zeros `expr` may be singular, innermost first."""
    if not expr.has(variable):
        return
    for argument in expr.args:
        yield from _find_critical_expressions(argument, variable, context)
    if isinstance(expr, log):
        yield expr.args[0]
    elif expr.is_Pow and -1 in context.get_signs(expr.exp):
        yield expr.base
    elif isinstance(expr, tan):
        yield cos(expr.args[0])
    elif isinstance(expr, Probit):
        yield from (expr.args[0], 1 - expr.args[0])
    elif isinstance(expr, Digamma | Trigamma):
        yield expr.args[0]
    elif isinstance(expr, DefiniteIntegral):
        yield expr
    else:
        yield from (argument for argument, _ in to_gamma_powers(expr))


@dataclass(frozen=True)
class _RootFinder:
    variable: Symbol
    low: Expr
    high: Expr
    context: Context

    def find_roots(self, expr: Expr, depth: int) -> Iterator[Expr]:
        """Yield a superset of the zeros of `expr` in the range, or raise `Undecided`."""
        if not expr.has(self.variable) or 0 not in self.context.get_signs(expr):
            return
        if expr.is_Mul or isinstance(expr, MaxFunction | MinFunction):
            for argument in expr.args:
                yield from self.find_roots(argument, depth)
        elif expr.is_Pow or isinstance(expr, AbsoluteValue):
            if not (expr.is_Pow and self.context.get_signs(expr.exp) == {-1}):
                yield from self.find_roots(expr.args[0], depth)
        elif isinstance(expr, LowerGamma | LowerBeta):
            yield from self.find_roots(expr.args[-1], depth)
        elif isinstance(expr, log):
            yield from self.find_roots(expr.args[0] - 1, depth)
        elif isinstance(expr, sin | cos | tan):
            yield from self._find_periodic_roots(expr)
        elif not (isinstance(expr, exp) or to_gamma_powers(expr)):
            yield from self._find_sum_roots(expr, depth)

    def locate_root(self, root: Expr) -> Iterator[tuple[Expr, bool]]:
        """Yield each value of `root` that may be in the range, and whether it certainly is."""
        ends = ((self.low, 1), (self.high, -1))
        gaps = [side * (root - end) for end, side in ends if not end.is_infinite]
        gap_signs = [self.context.get_signs(gap) for gap in gaps]
        if any(1 not in signs for signs in gap_signs):
            return
        if not (columns := self.context.get_columns(root)):
            yield root, all(signs == {1} for signs in gap_signs)
            return
        data = self.context.data
        if not data or (rows := data.get_distinct_rows(columns, MAX_POINTS)) is None:
            raise Undecided(root)
        for row, _ in rows:
            if not (value := substitute_row(root, row)).has(S.ComplexInfinity, S.NaN):
                yield from self.locate_root(value)

    def _find_sum_roots(self, expr: Expr, depth: int) -> Iterator[Expr]:
        x, powers = self.variable, compute_factorization(expr).powers
        bases = [base for base, power in powers if power > 0 and base.has(x)]
        if len(bases) != 1 or not (bases[0].is_Add or bases[0] == expr):
            yield from self.find_roots(Mul(*bases), depth)
            return
        if [atom for atom in find_atoms(bases[0]) if atom.has(x)] == [x]:
            with suppress(Undecided):
                yield from self._find_polynomial_roots(compute_coefficients(bases[0], x))
                return
        for form in (expr, bases[0]):
            if (root := self._invert_monotone(form)) is not None:
                yield root
                return
        yield from self._find_roots_by_rolle(bases[0], depth)

    def _invert_monotone(self, expr: Expr) -> Expr | None:
        scope = self.context.scope
        if (function := match_monotone(expr, self.variable, scope)) is None:
            return None
        if not function.has_preimage(S.Zero, scope):
            return None
        root = function.compute_preimage(S.Zero)
        return None if root.has(S.ComplexInfinity, S.NaN, S.ImaginaryUnit) else root

    def _find_polynomial_roots(self, terms: tuple[Expr, ...]) -> list[Expr]:
        """`terms` are the coefficients from the constant up."""
        if len(terms) == 2:
            return [] if self.context.is_zero(terms[1]) else [-terms[0] / terms[1]]
        if len(terms) == 3 and self.context.get_sign(terms[2]):
            c, b, a = terms
            if self.context.get_sign(discriminant := b**2 - 4 * a * c) < 0:
                return []
            return [(-b + sign * sqrt(discriminant)) / (2 * a) for sign in (1, -1)]
        raise Undecided(terms)

    def _find_periodic_roots(self, expr: Expr) -> Iterator[Expr]:
        """On an infinite range there is no end to them, and the caller stops at its limit."""
        argument = expr.args[0] - (S.Pi / 2 if isinstance(expr, cos) else 0)
        slope = compute_derivative(argument, self.variable)
        if not (
            slope.is_number and (offset := argument.xreplace({self.variable: S.Zero})).is_number
        ):
            raise Undecided(expr)
        first, period = -offset / slope, abs(S.Pi / slope)
        start = self.high if self.low.is_infinite else self.low
        if not start.is_number:
            raise Undecided(expr)
        origin = first + period * (0 if start.is_infinite else ceiling((start - first) / period))
        step = -period if self.low.is_infinite else period
        for count in range(8):
            yield origin + count * step
        if (self.high - self.low).is_infinite or self.context.get_sign(
            self.high - origin - 7 * step
        ) > 0:
            raise Undecided(expr)

    def _find_roots_by_rolle(self, expr: Expr, depth: int) -> Iterator[Expr]:
        """Between the zeros of its derivative a function is monotone, so its limits tell."""
        if not depth or self.context.get_columns(expr) or expr.has(Aggregate, DefiniteIntegral):
            raise Undecided(expr)
        derivative = compute_derivative(expr, self.variable)
        breaks = [*_find_critical_expressions(expr, self.variable, self.context), derivative]
        roots = (root for part in breaks for root in self.find_roots(part, depth - 1))
        located = [found for root in roots for found in self.locate_root(root)]
        if not all(is_certain for _, is_certain in located):
            raise Undecided(expr)
        inner = sorted({point for point, _ in located}, key=self._evaluate)
        for left, right in pairwise([self.low, *inner, self.high]):
            left_sign, right_sign = (
                self._get_limit_sign(expr, left, 1),
                self._get_limit_sign(expr, right, -1),
            )
            if left_sign == 0 and left != self.low:
                yield left
            if left_sign * right_sign < 0:
                yield self._bisect(expr, left, right, left_sign)

    def _get_limit_sign(self, expr: Expr, point: Expr, side: int) -> int:
        limit = find_limit(expr, Approach(self.variable, point, side), self.context)
        if limit is None:
            raise Undecided(expr)
        if limit.value.is_infinite:
            return 1 if limit.value > 0 else -1
        return self.context.get_sign(limit.value)

    def _evaluate(self, expr: Expr) -> Expr:
        """Return the value of `expr` with the user's numbers put in."""
        number = self.context.substitute_values(expr)
        if number.free_symbols or (value := evaluate_number(number)) is None:
            raise Undecided(expr)
        return value

    def _bisect(self, expr: Expr, left: Expr, right: Expr, left_sign: int) -> Expr:
        """Return the one zero between `left` and `right`, to 55 digits."""

        def is_left_of_root(point: Expr) -> bool:
            return bool(left_sign * self._evaluate(expr.xreplace({self.variable: point})) > 0)

        for candidate in (S.Zero, S.One):
            is_inside = all(
                end.is_infinite or self.context.get_sign(side * (candidate - end)) > 0
                for end, side in ((left, 1), (right, -1))
            )
            if is_inside and self.context.is_zero(expr.xreplace({self.variable: candidate})):
                return candidate
        ends = [end if end.is_infinite else Rational(self._evaluate(end)) for end in (left, right)]
        for _ in range(400):
            middle = _choose_midpoint(*ends)
            ends[0 if is_left_of_root(middle) else 1] = middle
            if ends[1] - ends[0] <= abs(middle) / 10**55:
                return NumericRoot(middle)
        raise Undecided(expr)


def _choose_midpoint(low: Expr, high: Expr) -> Expr:
    """Return the midpoint of a finite interval, or a point twice as far out on an infinite one."""
    if low.is_infinite and high.is_infinite:
        return S.Zero
    if low.is_infinite or high.is_infinite:
        return high - abs(high) - 1 if low.is_infinite else low + abs(low) + 1
    return (low + high) / 2
