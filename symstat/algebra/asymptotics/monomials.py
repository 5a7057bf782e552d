"""Orders of growth as t tends to infinity: t^a (log t)^b ... exp(c t^2 + ...)."""

from dataclasses import dataclass
from itertools import zip_longest

from sympy import Add, Expr, Mul, S, exp, expand_mul, log

from symstat.algebra.asymptotics.context import Context


@dataclass(frozen=True, slots=True)
class Monomial:
    """`powers` are those of t, log t, log log t, and so on.

    `exponent` holds the terms `c m` inside the exponential. Each `m` tends to infinity, and none
    is a bare iterated logarithm, whose exponential is a power.
    """

    powers: tuple[Expr, ...] = ()
    exponent: frozenset[tuple[Monomial, Expr]] = frozenset()

    def __mul__(self, other: Monomial) -> Monomial:
        if other == ONE or self == ONE:
            return self if other == ONE else other
        powers = [a + b for a, b in zip_longest(self.powers, other.powers, fillvalue=S.Zero)]
        terms = dict(self.exponent)
        for monomial, coefficient in other.exponent:
            terms[monomial] = terms.get(monomial, S.Zero) + coefficient
        return _build_monomial(powers, terms)

    def __pow__(self, power: Expr | int) -> Monomial:
        terms = {monomial: _multiply(c, power) for monomial, c in self.exponent}
        return _build_monomial([_multiply(p, power) for p in self.powers], terms)

    def __truediv__(self, other: Monomial) -> Monomial:
        return self * other**-1

    def get_log_terms(self) -> list[tuple[Monomial, Expr]]:
        """Return the terms of the logarithm of this monomial."""
        powers = enumerate(self.powers, 1)
        return [*self.exponent, *((iterated_log(depth), p) for depth, p in powers if p != 0)]

    def to_expr(self, t: Expr) -> Expr:
        factors, base = [exp(Add(*(c * m.to_expr(t) for m, c in self.exponent)))], t
        for power in self.powers:
            factors.append(base**power)
            base = -log(1 / base) if base.is_Pow and base.exp == -1 else log(base)
        return Mul(*factors)


ONE = Monomial()


def iterated_log(depth: int) -> Monomial:
    """Return t for `depth` 0, log t for 1, log log t for 2, and so on."""
    return Monomial((S.Zero,) * depth + (S.One,))


T = iterated_log(0)


def exponentiate_term(monomial: Monomial, coefficient: Expr) -> Monomial:
    """Return exp(`coefficient` * `monomial`), for a `monomial` that tends to infinity."""
    depth = len(monomial.powers) - 1
    if depth > 0 and monomial == iterated_log(depth):
        return Monomial((S.Zero,) * (depth - 1) + (coefficient,))
    return Monomial((), frozenset({(monomial, coefficient)}))


def compare_growth(first: Monomial, second: Monomial, context: Context) -> int:
    """Return 1 if `first / second` tends to infinity, -1 if it tends to 0, and 0 if it is 1."""
    if first == second:
        return 0
    if first.exponent == second.exponent:
        pairs = zip_longest(first.powers, second.powers, fillvalue=S.Zero)
        return next(filter(None, (context.get_sign(a - b) for a, b in pairs if a != b)), 0)
    terms = [term for term in (first / second).get_log_terms() if not context.is_zero(term[1])]
    while terms:
        largest = terms[0][0]
        for monomial, _ in terms[1:]:
            largest = monomial if compare_growth(monomial, largest, context) > 0 else largest
        tied = [term for term in terms if not compare_growth(term[0], largest, context)]
        if sign := context.get_sign(Add(*(coefficient for _, coefficient in tied))):
            return sign
        terms = [term for term in terms if term not in tied]
    return 0


def _multiply(first: Expr, second: Expr | int) -> Expr:
    product = first * second
    return product if product.is_Atom else expand_mul(product)


def _build_monomial(powers: list[Expr], terms: dict[Monomial, Expr]) -> Monomial:
    while powers and powers[-1] == 0:
        powers.pop()
    return Monomial(tuple(powers), frozenset(term for term in terms.items() if term[1] != 0))
