"""The source of the signs that an asymptotic expansion depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import prod
from typing import Protocol

from sympy import Add, Expr, Function, Mul, S, Symbol, exp, log

from symstat.algebra.export import export_expression
from symstat.algebra.functions import Aggregate, DefiniteIntegral
from symstat.algebra.inequalities import Inequality, assume_inequality
from symstat.algebra.rational import compute_factorization, is_zero
from symstat.algebra.scope import Scope
from symstat.algebra.signs import POSITIVE, ZERO, Signs, compute_signs

DIGITS = 60


class Undecided(Exception):
    """The expansion needs a sign, or a function, that is not known."""


class UnknownSign(Undecided):
    """The sign of `expr` depends on the values of its symbols."""

    def __init__(self, expr: Expr) -> None:
        super().__init__(expr)
        self.expr = expr


class RowDependent(UnknownSign):
    """The sign of `expr` differs between the observations of a sample."""


class NumericRoot(Function):  # type: ignore[misc]
    """A root that has no closed form, by a rational approximation that is kept apart in sums."""


class Data(Protocol):
    """The user's numbers. A method returns None if they do not fix its argument."""

    def get_sign(self, expr: Expr) -> int | None: ...

    def get_value(self, expr: Expr) -> Expr | None:
        """Return the value of `expr` as a rational number, which is exact if it can be."""

    def get_row_signs(self, expr: Expr, index: Symbol) -> Sequence[int | None] | None:
        """Return the sign of `expr` at each observation; None where it is undefined."""

    def get_top_threshold(self, expr: Expr, index: Symbol) -> Expr | None:
        """Return a number below the largest value of `expr` in the sample, above all others."""

    def get_distinct_rows(
        self, columns: Sequence[Symbol], max_count: int
    ) -> Sequence[tuple[Mapping[Symbol, Expr], int]] | None:
        """Return each distinct row of `columns` with its count, or None past `max_count`."""


@dataclass(frozen=True)
class Context:
    """`row_filter` restricts a sample to the observations at which each formula has that sign.

    `assumed_signs` is one case of a case distinction, on factors as `factorise` returns them.
    """

    scope: Scope
    data: Data | None = None
    row_filter: tuple[tuple[Expr, int], ...] = ()
    assumed_signs: tuple[tuple[Expr, int], ...] = ()
    _cache: dict[Expr, Signs] = field(default_factory=dict, init=False, compare=False, repr=False)

    def get_signs(self, expr: Expr) -> Signs:
        """Return the signs of `expr` that cannot be ruled out."""
        if expr.is_Rational:
            return compute_signs(expr, self.scope)
        if expr not in self._cache:
            self._cache[expr] = self._compute_signs(expr)
        return self._cache[expr]

    def get_sign(self, expr: Expr) -> int:
        """Return the sign of `expr`, or raise `Undecided`."""
        possible = self.get_signs(expr)
        if len(possible) == 1:
            return next(iter(possible))
        raise RowDependent(expr) if self.get_columns(expr) else UnknownSign(expr)

    def is_zero(self, expr: Expr) -> bool:
        return self.get_signs(expr) == ZERO

    def get_columns(self, expr: Expr) -> list[Symbol]:
        """Return the indexed symbols of `expr` that no sum inside it binds."""
        outside = expr.xreplace({part: Symbol("?") for part in expr.atoms(Aggregate)})
        return sorted(outside.free_symbols & self.scope.find_columns(), key=str)

    def filter_rows(self, expr: Expr, sign: int) -> Context:
        return replace(self, row_filter=(*self.row_filter, (expr, sign)))

    def split_into_cases(self, expr: Expr) -> list[Context]:
        """Return a context for each possible sign of one factor of `expr`."""
        for base, _ in compute_factorization(expr).powers:
            if len(possible := self.get_signs(base)) > 1:
                return [self._assume_sign(base, sign) for sign in sorted(possible)]
        return []

    def _assume_sign(self, expr: Expr, sign: int) -> Context:
        gaps = [sign * expr] if sign else [expr, -expr]
        scope = reduce(
            assume_inequality, (Inequality(gap, strict=sign != 0) for gap in gaps), self.scope
        )
        return replace(self, scope=scope, assumed_signs=(*self.assumed_signs, (expr, sign)))

    def substitute_values(self, expr: Expr) -> Expr:
        """Replace each symbol that the user's numbers fix by its value."""
        symbols = expr.free_symbols - self.scope.find_columns()
        values = {symbol: self.data and self.data.get_value(symbol) for symbol in symbols}
        return expr.xreplace({key: value for key, value in values.items() if value is not None})

    def _compute_signs(self, expr: Expr) -> Signs:
        if expr.has(NumericRoot) and not expr.has(Aggregate):
            expr = self.substitute_values(expr)
        if not expr.free_symbols and not expr.has(DefiniteIntegral):
            return _get_number_signs(expr, self.scope)
        if self.data is not None and (observed := self._get_data_signs(expr, self.data)):
            return observed
        possible = ZERO if is_zero(expr) else compute_signs(expr, self.scope)
        return (
            self._apply_assumed_signs(expr)
            if self.assumed_signs and len(possible) > 1
            else possible
        )

    def _apply_assumed_signs(self, expr: Expr) -> Signs:
        number, powers = compute_factorization(expr)
        assumed = dict(self.assumed_signs)
        assumed |= {-base: -sign for base, sign in self.assumed_signs}
        factors = [base**power for base, power in powers if base not in assumed]
        known = [(assumed[base], power) for base, power in powers if base in assumed]
        if any(sign == 0 and power < 0 for sign, power in known):
            raise Undecided(expr)
        product = prod(sign ** abs(power) for sign, power in known)
        return frozenset(
            product * sign for sign in compute_signs(number * Mul(*factors), self.scope)
        )

    def _get_data_signs(self, expr: Expr, data: Data) -> Signs | None:
        if not (columns := self.get_columns(expr)):
            sign = data.get_sign(expr)
            return None if sign is None else frozenset({sign})
        index = self.scope[columns[0]].index
        if (row_signs := data.get_row_signs(expr, index)) is None:
            return None
        rows: Sequence[int] = range(len(row_signs))
        for condition, sign in self.row_filter:
            condition_signs = data.get_row_signs(condition, index) or ()
            rows = [row for row in rows if condition_signs[row] == sign]
        found = {row_signs[row] for row in rows}
        return None if None in found else frozenset(sign for sign in found if sign is not None)


def evaluate_number(expr: Expr) -> Expr | None:
    """Return `expr`, which has no symbol, to `DIGITS` digits; None if it is not real."""
    value = export_expression(expr.replace(NumericRoot, lambda value: value), {}).evalf(DIGITS)
    return value if value.is_Number and value.is_finite else None


def _get_number_signs(expr: Expr, scope: Scope) -> Signs:
    """A sum whose terms cancel to 40 digits, such as `log 4 - 2 log 2`, is zero."""
    if isinstance(expr, exp):
        return POSITIVE
    if isinstance(expr, log):
        return _get_number_signs(expr.args[0] - 1, scope)
    if expr.is_Pow and _get_number_signs(expr.base, scope) == ZERO:
        return ZERO
    if expr.is_Mul:
        factor_signs = [_get_number_signs(factor, scope) for factor in expr.args]
        if all(len(found) == 1 for found in factor_signs):
            negative_count = sum(-1 in found for found in factor_signs)
            return ZERO if ZERO in factor_signs else frozenset({(-1) ** negative_count})
    terms = [evaluate_number(term) for term in Add.make_args(expr)]
    values = [term for term in terms if term is not None]
    if len(values) < len(terms):
        return compute_signs(expr, scope)
    total = sum(values, S.Zero)
    if abs(total) <= max(map(abs, values)) / 10**40:
        return ZERO
    return frozenset({1 if total > 0 else -1})
