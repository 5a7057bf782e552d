"""One-sided limits, and the leading term of a formula near a point."""

from collections.abc import Callable
from typing import NamedTuple

from sympy import Expr, S, Symbol

from symstat.algebra.asymptotics.context import Context, Undecided, UnknownSign
from symstat.algebra.asymptotics.expansion import Expander
from symstat.algebra.asymptotics.monomials import ONE, T
from symstat.algebra.asymptotics.series import InsufficientOrder, Series, SeriesRing
from symstat.errors import CannotDerive

ORDERS = (2, 3, 5, 8)
MAX_CASE_DEPTH = 4


class Approach(NamedTuple):
    """`variable` tends to `point`: from above if `side` is 1, and from below if it is -1.

    At an infinite `point`, `side` is ignored.
    """

    variable: Symbol
    point: Expr
    side: int = 1

    @property
    def t(self) -> Expr:
        """The function of the variable that tends to infinity."""
        if self.point.is_infinite:
            return self.variable if self.point > 0 else -self.variable
        return 1 / (self.side * (self.variable - self.point))

    def to_series(self) -> Series:
        if self.point.is_infinite:
            return Series(((T, S.One if self.point > 0 else S.NegativeOne),))
        return Series((*Series.from_constant(self.point).terms, (T**-1, S(self.side))))


class Limit(NamedTuple):
    """`value` may be infinite. `direction` is the sign of (formula - `value`) near the point.

    `direction` is 0 if the formula is constant there, and None if that sign is undecided.
    """

    value: Expr
    direction: int | None


def run_expansion_by_cases[R](
    compute: Callable[[Expander], R], approach: Approach, context: Context
) -> list[R] | None:
    """Like `run_expansion`, with one result for each case of the signs that it depends on."""
    unknown: list[Expr] = []

    def record_unknown_sign(expander: Expander) -> R:
        try:
            return compute(expander)
        except UnknownSign as error:
            unknown.append(error.expr)
            raise

    if (result := run_expansion(record_unknown_sign, approach, context)) is not None:
        return [result]
    if (
        not unknown
        or context.get_columns(unknown[0])
        or len(context.assumed_signs) >= MAX_CASE_DEPTH
    ):
        return None
    results: list[R] = []
    for case in context.split_into_cases(unknown[0]):
        if (found := run_expansion_by_cases(compute, approach, case)) is None:
            return None
        results += found
    return results or None


def run_expansion[R](
    compute: Callable[[Expander], R], approach: Approach, context: Context
) -> R | None:
    """Call `compute` with ever more terms until they suffice. Return None if it is undecided."""
    for order in ORDERS:
        try:
            ring = SeriesRing(context, order)
            return compute(Expander(approach.variable, ring.add(approach.to_series()), ring))
        except InsufficientOrder:
            continue
        except Undecided, CannotDerive:
            break
    return None


def find_limit(expr: Expr, approach: Approach, context: Context) -> Limit | None:
    """Return the limit of `expr`, or None if it is undecided or does not exist."""
    undirected: list[Limit] = []

    def compute(expander: Expander) -> Limit:
        series, ring = expander.expand(expr), expander.ring
        for monomial, coefficient in series.terms:
            if ring.compare(monomial) > 0 and (sign := context.get_sign(coefficient)):
                return Limit(sign * S.Infinity, -sign)
        _, constant, small = ring.split(series)
        undirected.append(Limit(constant, None))
        return Limit(constant, ring.get_sign(small))

    return run_expansion(compute, approach, context) or next(iter(undirected), None)


def find_leading_term(expr: Expr, approach: Approach, context: Context) -> tuple[Expr, Expr] | None:
    """Return a constant c and an order of growth m(variable) such that `expr` / (c m) -> 1."""

    def compute(expander: Expander) -> tuple[Expr, Expr]:
        series = expander.expand(expr)
        monomial, coefficient = expander.ring.get_leading_term(series) if series.bound else (ONE, 0)
        return S(coefficient), monomial.to_expr(approach.t)

    return run_expansion(compute, approach, context)
