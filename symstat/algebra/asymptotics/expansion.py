"""The asymptotic series of a formula, by recursion over its tree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from sympy import Add, Expr, Function, Mul, S, Symbol, cos, exp, gamma, log, sin, tan

from symstat.algebra.asymptotics.context import RowDependent, Undecided
from symstat.algebra.asymptotics.monomials import Monomial, T, exponentiate_term
from symstat.algebra.asymptotics.series import IdenticallyZero, Series, SeriesRing
from symstat.algebra.asymptotics.special import expand_log_gamma, expand_special_function
from symstat.algebra.functions import (
    AbsoluteValue,
    Aggregate,
    EqualityIndicator,
    IntervalIndicator,
    MaxFunction,
    MinFunction,
    SampleMaximum,
    SampleProduct,
    SampleSum,
)
from symstat.algebra.simplify import split_factors, to_gamma_powers

MAX_DISTINCT_ROWS = 40  # of a sample that is expanded one observation at a time


@dataclass(frozen=True)
class Expander:
    """Expands formulas in `variable`, which is itself the series `argument`."""

    variable: Symbol
    argument: Series
    ring: SeriesRing
    _cache: dict[Expr, Series] = field(default_factory=dict, init=False, compare=False)

    def expand(self, expr: Expr) -> Series:
        if not expr.has(self.variable):
            return self.ring.add(Series.from_constant(expr))
        if expr not in self._cache:
            self._cache[expr] = self._expand_by_kind(expr)
        return self._cache[expr]

    def expand_log_magnitude(self, expr: Expr) -> Series:
        """Return log |`expr`|. A product is taken apart first, which needs fewer terms."""
        ring = self.ring
        if expr.has(self.variable):
            if expr.is_Mul:
                factors = sorted(
                    expr.args,
                    key=lambda factor: not factor.has(IntervalIndicator, EqualityIndicator),
                )
                return ring.add(*map(self.expand_log_magnitude, factors))
            if isinstance(expr, exp):
                return self.expand(expr.exp)
            if expr.is_Pow:
                return self._expand_log_power(expr.base, expr.exp)
            if isinstance(expr, SampleProduct):
                return self.expand(SampleSum(log(expr.body, evaluate=False), *expr.args[1:]))
            if powers := to_gamma_powers(expr):
                logs = (self._expand_log_gamma(argument).scale(S(p)) for argument, p in powers)
                return ring.add(*logs)
            return ring.log_magnitude(self.expand(expr))
        if ring.context.is_zero(expr):
            raise IdenticallyZero
        return Series.from_constant(log(ring.get_magnitude(expr)))

    def _expand_log_gamma(self, argument: Expr) -> Series:
        if argument.has(self.variable):
            return expand_log_gamma(self.expand(argument), self.ring)
        return Series.from_constant(log(gamma(argument, evaluate=False)))

    def _expand_log_power(self, base: Expr, power: Expr) -> Series:
        if (factor := self.expand(power)).bound is None:
            return Series()
        try:
            return self.ring.multiply(factor, self.expand_log_magnitude(base))
        except IdenticallyZero:
            if self.ring.get_sign(factor) < 0:
                raise Undecided("a division by zero") from None
            raise

    def _expand_by_kind(self, expr: Expr) -> Series:
        ring = self.ring
        if expr == self.variable:
            return self.argument
        if expr.is_Add:
            return ring.add(*map(self.expand, expr.args))
        if expr.is_Mul:
            return self._expand_product(expr)
        if expr.is_Pow and not expr.exp.has(self.variable):
            return ring.raise_to_power(self.expand(expr.base), expr.exp)
        if expr.is_Pow and ring.context.get_signs(self._get_leading_coefficient(expr.base)) == {-1}:
            raise Undecided("a negative base")
        if expr.is_Pow or isinstance(expr, exp | SampleProduct) or to_gamma_powers(expr):
            return ring.exponentiate(self.expand_log_magnitude(expr))
        if isinstance(expr, SampleSum):
            return self._expand_total(expr)
        if isinstance(expr, Function):
            return self._expand_function(expr)
        raise Undecided(expr)

    def _get_leading_coefficient(self, expr: Expr) -> Expr:
        return self.ring.get_leading_term(self.expand(expr))[1]

    def _expand_product(self, expr: Expr) -> Series:
        """A factor that is zero, such as an indicator, hides any that is undefined."""
        constant, varying = split_factors(expr, {self.variable})
        if self.ring.context.is_zero(constant):
            return Series()
        product = Series.from_constant(constant)
        for factor in sorted(
            Mul.make_args(varying), key=lambda f: not isinstance(f, IntervalIndicator)
        ):
            if (product := self.ring.multiply(product, self.expand(factor))).bound is None:
                break
        return product

    def _expand_function(self, expr: Function) -> Series:
        ring = self.ring
        if isinstance(expr, log):
            return self.expand_log_magnitude(expr.args[0])
        if isinstance(expr, tan):
            return self.expand(sin(*expr.args) / cos(*expr.args))
        if isinstance(expr, AbsoluteValue):
            series = self.expand(expr.args[0])
            return series.scale(S(ring.get_sign(series))) if series.terms else series
        if isinstance(expr, MaxFunction | MinFunction):
            sign = 1 if isinstance(expr, MaxFunction) else -1
            best = reduce(lambda a, b: a if sign * self._get_sign(a - b) >= 0 else b, expr.args)
            return self.expand(best)
        if isinstance(expr, EqualityIndicator):
            return Series.from_constant(S(int(not self._get_sign(expr.args[0] - expr.args[1]))))
        if isinstance(expr, IntervalIndicator):
            return Series.from_constant(S(int(all(self._check_bounds(expr)))))
        if any(argument.has(self.variable) for argument in expr.args[:-1]):
            raise Undecided(expr)
        return expand_special_function(expr, self.expand(expr.args[-1]), ring)

    def _get_sign(self, expr: Expr) -> int:
        return self.ring.get_sign(self.expand(expr))

    def _check_bounds(self, indicator: IntervalIndicator) -> Iterator[bool]:
        x, low, high, is_low_closed, is_high_closed = indicator.args
        for end, gap, is_closed in (
            (low, x - low, is_low_closed),
            (high, high - x, is_high_closed),
        ):
            if not end.is_infinite:
                yield bool(self._get_sign(gap) + is_closed > 0)

    def _expand_total(self, total: SampleSum) -> Series:
        """Sum the series of the body, by groups of observations if their series differ."""
        try:
            return self._sum_over_rows(total)
        except RowDependent as error:
            dependent = error.expr
        ring, data = self.ring, self.ring.context.data
        columns = ring.context.get_columns(total.body)
        if data and (rows := data.get_distinct_rows(columns, MAX_DISTINCT_ROWS)):
            bodies = (count * substitute_row(total.body, row) for row, count in rows)
            return self.expand(Add(*bodies))
        if not data or data.get_row_signs(dependent, total.index) is None:
            raise Undecided(dependent)
        if len(signs := ring.context.get_signs(dependent)) == 1 or len(ring.context.row_filter) > 2:
            raise Undecided(dependent)
        contexts = (ring.context.filter_rows(dependent, sign) for sign in sorted(signs))
        groups = (replace(self, ring=replace(ring, context=context)) for context in contexts)
        return ring.add(*(group._expand_total(total) for group in groups))

    def _sum_over_rows(self, total: SampleSum) -> Series:
        context, series = self.ring.context, self.expand(total.body)
        weight = Mul(*(_build_sign_indicator(*condition) for condition in context.row_filter))
        terms, errors = [], list[Monomial | None]()
        if series.error:
            errors.append(self._split_by_growth(series.error, total)[0])
        for monomial, coefficient in series.terms:
            largest, indicator, rest = self._split_by_growth(monomial, total)
            parts = (part * weight * indicator for part in Add.make_args(coefficient))
            terms.append((largest, Add(*(self._sum_term(part, total) for part in parts))))
            errors.append(rest)
        return replace(self.ring, context=replace(context, row_filter=())).collect(terms, errors)

    def _sum_term(self, term: Expr, total: SampleSum) -> Expr:
        outer, inner = split_factors(term, set(self.ring.context.get_columns(term)))
        return outer * (total.size if inner == 1 else SampleSum(inner, total.index, total.size))

    def _split_by_growth(
        self, monomial: Monomial, total: SampleSum
    ) -> tuple[Monomial, Expr, Monomial | None]:
        """Return the largest that `monomial` is at any observation, the indicator of the
        observations at which it is that large, and a bound on it at the others."""
        context, data = self.ring.context, self.ring.context.data
        rates = [term for term in monomial.get_log_terms() if context.get_columns(term[1])]
        if not rates:
            return monomial, S.One, None
        (basis, rate), columns = rates[0], context.get_columns(total.body)
        if not data or len(rates) > 1 or data.get_distinct_rows(columns, MAX_DISTINCT_ROWS):
            raise RowDependent(rate)
        if self.ring.compare(monomial, bound := T ** (-2 * self.ring.order)) < 0:
            return bound, S.Zero, bound
        if (threshold := data.get_top_threshold(rate, total.index)) is None:
            raise Undecided(rate)
        shared = monomial / exponentiate_term(basis, rate)
        largest = shared * exponentiate_term(basis, SampleMaximum(rate, total.index, total.size))
        indicator = _build_sign_indicator(rate - threshold, 1)
        return largest, indicator, shared * exponentiate_term(basis, threshold)


def substitute_row(expr: Expr, row: Mapping[Symbol, Expr]) -> Expr:
    """Replace the columns of `expr` by one observation, but not inside a sum of their own."""
    return expr.xreplace({part: part for part in expr.atoms(Aggregate)} | dict(row))


def _build_sign_indicator(expr: Expr, sign: int) -> Expr:
    return (
        IntervalIndicator(sign * expr, 0, S.Infinity, 0, 0) if sign else EqualityIndicator(expr, 0)
    )
