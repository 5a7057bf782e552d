"""Rational normal forms, on SymPy's sparse polynomials.

Whatever is not rational (`log c`, `exp(eta)`, `theta^k`, `sqrt(theta)`) becomes an atom, a
generator of the ring. Denominators are kept factored, so that cancelling is trial division.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from sympy import QQ, Add, Dummy, Expr, Mul, Rational, S, exp, expand_mul
from sympy.polys.rings import PolyElement, PolyRing

from symstat.errors import CannotDerive

RING_STEP = 6
MIN_ATOM_MULTIPLE = 7  # from which `e^(k t)` is an atom, and not a polynomial of degree k in `e^t`


class Factorization(NamedTuple):
    """number * product of base^power, with each base an atom or an irreducible polynomial."""

    coefficient: Rational
    powers: tuple[tuple[Expr, int], ...]

    def to_expression(self) -> Expr:
        product = Mul(*(_make_power(base, power) for base, power in self.powers))
        # SymPy would multiply a lone bracket out.
        keep = product.is_Add and self.coefficient != 1
        return (
            Mul(self.coefficient, product, evaluate=False) if keep else self.coefficient * product
        )


class ZeroDenominatorError(CannotDerive, ZeroDivisionError):
    """A denominator turns out to be zero."""


class _RationalFunction(NamedTuple):
    numerator: PolyElement
    denominator: Counter[PolyElement]


@cache
def _get_ring(size: int) -> PolyRing:
    """SymPy writes and compiles code for each ring, so a few sizes serve for all."""
    return PolyRing([Dummy() for _ in range(size)], QQ)


def _is_power(expr: Expr) -> bool:
    return bool(expr.is_Pow or isinstance(expr, exp) or expr is S.Exp1)


def _split_exponent(expr: Expr) -> Iterator[tuple[Expr, Expr, Rational]]:
    """`x^(2k - 1)` gives `(x, k, 2)` and `(x, 1, -1)`."""
    base, exponent = (S.Exp1, expr.exp) if isinstance(expr, exp) else expr.as_base_exp()
    for term in Add.make_args(exponent if exponent.is_Atom else expand_mul(exponent)):
        multiple, rest = term.as_coeff_Mul(rational=True)
        yield base, rest, multiple


def _make_power(base: Expr, power: Expr | int) -> Expr:
    return base if power == 1 else base**power


def _is_compound(base: Expr) -> bool:
    return bool(base.is_Add or base.is_Mul or base.is_Rational)


def _check_term_count(terms: int) -> None:
    """`terms` is about how many the next step would make."""
    if terms > 50_000:
        hint = "Use vectors for a long regression, and a known symbol for a large constant."
        raise CannotDerive("The algebra of this problem grows too large.", hint=hint)


class ExpressionRing:
    """The ring that holds one expression."""

    def __init__(self, expr: Expr) -> None:
        # The atom for (base, rest) is base^(rest/q), where q clears every denominator seen.
        self._root_degrees: dict[tuple[Expr, Expr], int] = {}
        # Its exponent is multiplied by the common divisor of the numerators, if that is large.
        self._multiples: dict[tuple[Expr, Expr], int] = {}
        self._collect_atoms(expr)
        self._multiples = {key: k for key, k in self._multiples.items() if k >= MIN_ATOM_MULTIPLE}
        self.atoms = []
        for (base, rest), q in self._root_degrees.items():
            k = self._multiples.get((base, rest), 1)
            self.atoms.append(_make_power(base, rest if k == q == 1 else rest * Rational(k, q)))
        self.ring = _get_ring(RING_STEP * (len(self.atoms) // RING_STEP + 1))
        self._generators = dict(zip(self._root_degrees, self.ring.gens, strict=False))

    def _collect_atoms(self, expr: Expr) -> None:
        if expr.is_Add or expr.is_Mul:
            for arg in expr.args:
                self._collect_atoms(arg)
        elif _is_power(expr):
            for base, rest, multiple in _split_exponent(expr):
                if rest is S.One and _is_compound(base):
                    self._collect_atoms(base)
                    if multiple.is_Integer:
                        continue
                self._root_degrees[base, rest] = math.lcm(
                    self._root_degrees.get((base, rest), 1), multiple.q
                )
                if rest is not S.One or base is S.Exp1:
                    divisor = self._multiples.get((base, rest), 0)
                    self._multiples[base, rest] = math.gcd(divisor, multiple.p)
        elif not expr.is_Rational:
            self._root_degrees.setdefault((expr, S.One), 1)

    def to_rational_function(self, expr: Expr) -> _RationalFunction:
        if expr.is_Rational:
            return _RationalFunction(self.ring.ground_new(QQ(expr.p, expr.q)), Counter())
        if expr.is_Add:
            return self._add_fractions([self.to_rational_function(arg) for arg in expr.args])
        if expr.is_Mul:
            return self._multiply_fractions([self.to_rational_function(arg) for arg in expr.args])
        if _is_power(expr):
            return self._multiply_fractions(
                [self._convert_power(*part) for part in _split_exponent(expr)]
            )
        key = expr, S.One
        return self._raise_fraction(
            _RationalFunction(self._generators[key], Counter()), self._root_degrees[key]
        )

    def _convert_power(self, base: Expr, rest: Expr, multiple: Rational) -> _RationalFunction:
        factors, power = [], multiple
        if rest is S.One and _is_compound(base):
            integer_part = multiple.p // multiple.q
            factors, power = (
                [self._raise_fraction(self.to_rational_function(base), integer_part)],
                multiple - integer_part,
            )
        if power:
            atom = _RationalFunction(self._generators[base, rest], Counter())
            degree = power.p * self._root_degrees[base, rest] // power.q
            factors.append(
                self._raise_fraction(atom, degree // self._multiples.get((base, rest), 1))
            )
        return self._multiply_fractions(factors)

    def _expand_factors(self, factors: Counter[PolyElement]) -> PolyElement:
        return math.prod((poly**power for poly, power in factors.items()), start=self.ring.one)

    def _add_fractions(self, ratios: list[_RationalFunction]) -> _RationalFunction:
        common: Counter[PolyElement] = Counter()
        for ratio in ratios:
            common |= ratio.denominator
        tops = (
            top * self._expand_factors(common - bottom) if common else top for top, bottom in ratios
        )
        return _RationalFunction(sum(tops, self.ring.zero), common)

    def _multiply_fractions(self, ratios: list[_RationalFunction]) -> _RationalFunction:
        top, bottom = ratios[0]
        for ratio in ratios[1:]:
            _check_term_count(len(top) * len(ratio.numerator))
            top, bottom = (
                top * ratio.numerator,
                bottom + ratio.denominator if ratio.denominator else bottom,
            )
        return _RationalFunction(top, bottom)

    def _raise_fraction(self, ratio: _RationalFunction, power: int) -> _RationalFunction:
        if power == 1:
            return ratio
        top, bottom = ratio
        if power < 0:
            if not top:
                raise ZeroDenominatorError("symstat's method divides by zero on this problem.")
            number, factors = self.factor_polynomial(top)
            top, bottom, power = self._expand_factors(bottom).quo_ground(number), factors, -power
        if power > 1 and top and (len(top) > 1 or abs(top.LC) != 1):
            _check_term_count(10 * power + math.comb(len(top) + power - 1, power))
        return _RationalFunction(
            top**power, Counter({poly: count * power for poly, count in bottom.items()})
        )

    def factor_polynomial(self, poly: PolyElement) -> tuple[Rational, Counter[PolyElement]]:
        """A non-zero polynomial as a number times primitive factors that lead with a plus."""
        shared = tuple(map(min, zip(*poly, strict=True)))
        factors = Counter(
            {g: power for g, power in zip(self.ring.gens, shared, strict=True) if power}
        )
        rest = poly.quo_term((shared, QQ.one)) if factors else poly
        number = rest.LC
        for factor in self._find_irreducible_factors(rest) if len(rest) > 1 else []:
            sizes = [abs(c.numerator) if c.denominator == 1 else 0 for c in factor.values()]
            factor = factor if all(sizes) and math.gcd(*sizes) == 1 else factor.primitive()[1]
            factor = -factor if factor.LC < 0 else factor
            factors[factor] += 1
            number /= factor.LC
        return number, factors

    def _find_irreducible_factors(self, poly: PolyElement) -> list[PolyElement]:
        """`a x + b` is irreducible once the common factor of a and b is out. That covers nearly
        every polynomial met, and spares SymPy's general factoring."""
        degrees = poly.degrees()
        _check_term_count(len(poly) * sum(map(bool, degrees)) ** 2 // 2)
        if len(poly) > 400 or max(degrees) > 24:  # factoring it could take hours
            return [poly]
        linear = [atom_index for atom_index, degree in enumerate(degrees) if degree == 1]
        if max(map(sum, poly)) == 1:
            return [poly]
        if not linear:
            return [factor for factor, power in poly.factor_list()[1] for _ in range(power)]
        pairs = [
            (poly.coeff_wrt(atom_index, 1), poly.coeff_wrt(atom_index, 0)) for atom_index in linear
        ]
        if any(len(part) == 1 for pair in pairs for part in pair):
            return [poly]
        common = pairs[0][0].gcd(pairs[0][1])
        return (
            [poly]
            if len(common) == 1
            else [poly.quo(common), *self._find_irreducible_factors(common)]
        )

    def to_expression(self, poly: PolyElement) -> Expr:
        def term(monomial: tuple[int, ...], number: Rational) -> Expr:
            powers = zip(self.atoms, monomial, strict=False)
            local_factors = [_make_power(atom, power) for atom, power in powers if power]
            return Mul(*local_factors) if number == 1 else Mul(QQ.to_sympy(number), *local_factors)

        return Add(*(term(*item) for item in poly.items()))


@lru_cache(maxsize=4096)
def compute_factorization(expr: Expr) -> Factorization:
    """The expression over a common denominator, cancelled and factored."""
    polynomials = ExpressionRing(expr)
    high = [f for f in Mul.make_args(expr) if f.is_Pow and f.exp.is_Integer and abs(f.exp) > 8]
    brackets = [
        (polynomials.to_rational_function(f.base), int(f.exp)) for f in high
    ]  # not multiplied out
    top, bottom = polynomials.to_rational_function(expr / Mul(*high) if high else expr)
    if not top or not all(ratio.numerator for ratio, _ in brackets):
        return Factorization(S.Zero, ())
    for poly in [poly for poly in bottom if len(poly) > 1]:
        _check_term_count(len(top) + 10 * sum(top.degrees()))
        while bottom[poly]:
            quotient, remainder = top.div(poly)
            if remainder:
                break
            top, bottom = quotient, bottom - Counter([poly])
    number, factors = polynomials.factor_polynomial(top)
    factors.subtract(bottom)
    for ratio, power in brackets:
        _check_term_count(
            10 * abs(power) * (len(ratio.numerator) > 1 and abs(ratio.numerator.LC) != 1)
        )
        local_factors, inside = polynomials.factor_polynomial(ratio.numerator)
        inside.subtract(ratio.denominator)
        factors.update({poly: count * power for poly, count in inside.items()})
        number *= local_factors**power
    powers = tuple(
        (polynomials.to_expression(poly), power) for poly, power in factors.items() if power
    )
    return Factorization(QQ.to_sympy(number), powers)


def is_zero(expr: Expr) -> bool:
    return bool(expr == 0 or not ExpressionRing(expr).to_rational_function(expr).numerator)


@lru_cache(maxsize=4096)
def find_atoms(expr: Expr) -> tuple[Expr, ...]:
    return tuple(ExpressionRing(expr).atoms)


@lru_cache(maxsize=4096)
def compute_coefficients(polynomial: Expr, atom: Expr) -> tuple[Expr, ...]:
    """The coefficients of one of `atoms_of(polynomial)`, from the constant term up."""
    polynomials = ExpressionRing(polynomial)
    top, bottom = polynomials.to_rational_function(polynomial)
    if bottom:  # the square of a root had a fraction in it
        raise CannotDerive("This needs more algebra with square roots than symstat has.")
    atom_index = polynomials.atoms.index(atom)
    _check_term_count(len(top) * top.degree(atom_index))
    degrees = range(top.degree(atom_index) + 1)
    return tuple(polynomials.to_expression(top.coeff_wrt(atom_index, degree)) for degree in degrees)
