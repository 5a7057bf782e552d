"""Truncated asymptotic series, and their arithmetic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cmp_to_key, reduce
from math import factorial

from sympy import Add, Expr, Mul, Rational, S, exp, log

from symstat.algebra.asymptotics.context import Context, Undecided
from symstat.algebra.asymptotics.monomials import ONE, Monomial, compare_growth, exponentiate_term
from symstat.algebra.functions import AbsoluteValue

type Term = tuple[Monomial, Expr]


class InsufficientOrder(Undecided):
    """The terms that were kept cancel, so more of them are needed."""


class IdenticallyZero(Undecided):
    """The argument of a logarithm is zero throughout a neighbourhood of the point."""


@dataclass(frozen=True, slots=True)
class Series:
    """The sum of `terms`, largest first, plus O(`error`). It is exact if `error` is None."""

    terms: tuple[Term, ...] = ()
    error: Monomial | None = None

    @classmethod
    def from_constant(cls, value: Expr) -> Series:
        return cls(((ONE, value),) if value != 0 else ())

    @property
    def bound(self) -> Monomial | None:
        """The monomial m such that this series is O(m); None for an exact zero."""
        return self.terms[0][0] if self.terms else self.error

    def scale(self, coefficient: Expr, monomial: Monomial = ONE) -> Series:
        terms = tuple((m * monomial, c * coefficient) for m, c in self.terms)
        return Series(terms, self.error and self.error * monomial) if coefficient != 0 else Series()


@dataclass(frozen=True)
class SeriesRing:
    """Arithmetic that keeps `order` terms of each power series."""

    context: Context
    order: int

    def compare(self, first: Monomial, second: Monomial = ONE) -> int:
        return compare_growth(first, second, self.context)

    def collect(self, terms: Iterable[Term], errors: Iterable[Monomial | None] = ()) -> Series:
        """Return the sum of `terms` and of O(error) for each of `errors`, in normal form."""
        key = cmp_to_key(self.compare)
        error = max(filter(None, errors), key=key, default=None)
        coefficients: dict[Monomial, list[Expr]] = {}
        for monomial, coefficient in terms:
            coefficients.setdefault(monomial, []).append(coefficient)
        sums = {monomial: Add(*parts) for monomial, parts in coefficients.items()}
        kept = (m for m, c in sums.items() if c != 0 and (not error or self.compare(m, error) > 0))
        merged: list[Term] = []
        for monomial in sorted(kept, key=key, reverse=True):
            if merged and not self.compare(monomial, merged[-1][0]):
                merged[-1] = merged[-1][0], merged[-1][1] + sums[monomial]
            else:
                merged.append((monomial, sums[monomial]))
        while merged and self.context.is_zero(merged[0][1]):
            del merged[0]
        return Series(tuple(merged), error)

    def add(self, *summands: Series) -> Series:
        terms = (term for series in summands for term in series.terms)
        return self.collect(terms, (series.error for series in summands))

    def subtract(self, first: Series, second: Series) -> Series:
        return self.add(first, second.scale(S.NegativeOne))

    def multiply(self, *factors: Series) -> Series:
        return reduce(self._multiply_pair, factors)

    def _multiply_pair(self, first: Series, second: Series) -> Series:
        if first.bound is None or second.bound is None:
            return Series()
        terms = ((m * n, c * d) for m, c in first.terms for n, d in second.terms)
        errors = (
            first.error and first.error * second.bound,
            second.error and second.error * first.bound,
        )
        product, max_terms = self.collect(terms, errors), 2 * self.order + 2
        if len(product.terms) <= max_terms:
            return product
        return Series(product.terms[:max_terms], product.terms[max_terms][0])

    def get_leading_term(self, series: Series) -> Term:
        """Return the largest term, whose coefficient is proved not to be zero."""
        for monomial, coefficient in series.terms:
            if 0 not in self.context.get_signs(coefficient) or self.context.get_sign(coefficient):
                return monomial, coefficient
        raise InsufficientOrder if series.error else IdenticallyZero

    def get_sign(self, series: Series) -> int:
        """Return the sign that `series` has near the point."""
        try:
            return self.context.get_sign(self.get_leading_term(series)[1])
        except IdenticallyZero:
            return 0

    def split(self, series: Series) -> tuple[list[Term], Expr, Series]:
        """Return the terms that tend to infinity, the constant, and the part that tends to 0."""
        if series.error and self.compare(series.error) >= 0:
            raise InsufficientOrder
        groups: dict[int, list[Term]] = {1: [], 0: [], -1: []}
        for monomial, coefficient in series.terms:
            if not self.context.is_zero(coefficient):
                groups[self.compare(monomial)].append((monomial, coefficient))
        constant = Add(*(coefficient for _, coefficient in groups[0]))
        return groups[1], constant, Series(tuple(groups[-1]), series.error)

    def compose(self, coefficients: Sequence[Expr], small: Series) -> Series:
        """Return the power series with these first `coefficients`, at `small`, which tends to 0."""
        if small.bound is None:
            return Series.from_constant(coefficients[0])
        remainder = Series((), small.bound ** len(coefficients))
        power, summands = Series.from_constant(S.One), [Series.from_constant(coefficients[0])]
        for coefficient in coefficients[1:]:
            power = self.multiply(power, small)
            summands.append(power.scale(coefficient))
        return self.add(*summands, remainder)

    def exponentiate(self, series: Series) -> Series:
        large, constant, small = self.split(series)
        monomial = reduce(Monomial.__mul__, (exponentiate_term(*term) for term in large), ONE)
        coefficients = [Rational(1, factorial(k)) for k in range(self.order)]
        return self.compose(coefficients, small).scale(exp(constant), monomial)

    def log_magnitude(self, series: Series) -> Series:
        """Return log |`series`|."""
        monomial, coefficient, small = self._factor_leading_term(series)
        coefficients = [S.Zero, *(Rational((-1) ** (k + 1), k) for k in range(1, self.order + 1))]
        constant = log(self.get_magnitude(coefficient))
        leading = self.collect([*monomial.get_log_terms(), (ONE, constant)])
        return self.add(leading, self.compose(coefficients, small))

    def raise_to_power(self, series: Series, power: Expr) -> Series:
        """Return `series` to a constant `power`."""
        if power.is_Integer and 0 < power <= 4:
            return self.multiply(*[series] * int(power))
        if not series.terms and self.context.get_sign(power) > 0:
            return Series((), series.error and series.error**power)
        monomial, coefficient, small = self._factor_leading_term(series)
        if not power.is_Integer and self.context.get_signs(coefficient) == {-1}:
            raise Undecided("a negative base")
        binomials = [Mul(*((power - j) / (j + 1) for j in range(k))) for k in range(self.order)]
        return self.compose(binomials, small).scale(coefficient**power, monomial**power)

    def get_magnitude(self, coefficient: Expr) -> Expr:
        signs = self.context.get_signs(coefficient)
        return coefficient * next(iter(signs)) if len(signs) == 1 else AbsoluteValue(coefficient)

    def _factor_leading_term(self, series: Series) -> tuple[Monomial, Expr, Series]:
        """Write `series` as `coefficient * monomial * (1 + small)`."""
        monomial, coefficient = leading = self.get_leading_term(series)
        rest = Series(series.terms[series.terms.index(leading) + 1 :], series.error)
        return monomial, coefficient, rest.scale(1 / coefficient, monomial**-1)
