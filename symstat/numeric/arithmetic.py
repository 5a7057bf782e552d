"""Three kinds of number to evaluate a formula in: fast, precise and exact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import Any, NoReturn

import mpmath

from symstat.numeric.multiprecision import create_context
from symstat.syntax import vocabulary

Number = Any  # a float, an mpf or a Fraction, according to the arithmetic

# What evaluation raises for a value that does not exist, that the arithmetic cannot hold, or that
# needs a number which the point lacks.
EVALUATION_ERRORS = (ArithmeticError, ValueError, LookupError)


@dataclass
class StatusFlags:
    """Sticky flags, as in IEEE 754: an operation sets one, and whoever reads it clears it first."""

    has_underflowed: bool = False
    has_absorbed: bool = False  # set only by `track_absorption`


@dataclass(frozen=True, eq=False)
class Arithmetic:
    to_number: Callable[[Number], Number]
    fsum: Callable[[Sequence[Number]], Number]
    power: Callable[[Number, Number], Number]
    exp: Callable[[Number], Number]
    log: Callable[[Number], Number]
    gamma: Callable[[Number], Number]
    log_gamma: Callable[[Number], Number]
    special: Callable[..., Number]  # a function of `SPECIAL_FUNCTIONS`, by name
    constant: Callable[[str], Number]
    epsilon: float
    flags: StatusFlags = field(default_factory=StatusFlags)

    def sum_terms(self, terms: Sequence[Number]) -> Number:
        """Return the sum of `terms`, or exactly 0 if they cancel up to rounding error."""
        total = self.fsum(terms)
        if not self.epsilon:
            return total
        size, share = abs(total), 4 * self.epsilon
        for term in terms:
            if size < share * abs(term):
                return total - total
        return total

    def compute_sqrt(self, value: Number) -> Number:
        return self.power(value, self.to_number(0.5))


SPECIAL_FUNCTIONS = (
    *vocabulary.SPECIAL_FUNCTIONS,
    "trigamma",
    "Phi",
    "probit",
    "lowergamma",
    "uppergamma",
    "betainc",
)


def _evaluate_special(name: str, *args: float) -> Number:
    if name == "Phi":
        return math.erfc(-args[0] / math.sqrt(2)) / 2
    if hasattr(math, name):
        return getattr(math, name)(*args)
    return float(get_multiprecision().special(name, *args))


FAST = Arithmetic(
    float,
    math.fsum,
    math.pow,
    math.exp,
    math.log,
    math.gamma,
    lambda value: math.lgamma(value) if value > 0 else math.log(math.gamma(value)),
    _evaluate_special,
    lambda name: getattr(math, name),
    epsilon=2.0**-52,
)


@cache
def get_multiprecision(digits: int = 40) -> Arithmetic:
    """Return an arithmetic with `digits` digits, unbounded exponents and a private context."""
    context, flags = create_context(digits), StatusFlags()

    def number(value: Number) -> Number:
        if isinstance(value, Fraction):
            return context.mpf(value.numerator) / value.denominator
        return context.mpf(value)

    def exp(value: Number) -> Number:
        # mpmath needs as many digits as the exponent has, so a huge one would never finish.
        if value > 1e30:
            raise OverflowError
        if value < -1e30:
            flags.has_underflowed = True
            return context.zero
        return context.exp(value)

    def log(value: Number) -> Number:
        if value <= 0:
            raise ValueError
        return context.log(value)

    def power(base: Number, exponent: Number) -> Number:
        if abs(exponent) > 1e30:
            return exp(exponent * log(base))
        if (base < 0 and not context.isint(exponent)) or (base == 0 and exponent < 0):
            raise ValueError
        return base**exponent

    def gamma(value: Number) -> Number:
        if abs(value) > 1e30:
            raise OverflowError
        return context.gamma(value)

    def constant(name: str) -> Number:
        return +getattr(context, name)

    def log_gamma(value: Number) -> Number:
        return log(gamma(value))

    renamed: dict[str, Callable[..., Number]] = {
        "trigamma": lambda x: context.psi(1, x),
        "Phi": context.ncdf,
        "probit": lambda p: context.sqrt(2) * context.erfinv(2 * p - 1),
        "lowergamma": lambda a, x: context.gammainc(a, 0, x),
        "uppergamma": context.gammainc,
        "betainc": lambda a, b, x: context.betainc(a, b, 0, x),
    }

    def special(name: str, *args: Number) -> Number:
        # The series of the incomplete functions take as many terms as their shapes are large.
        shapes = args[:-1] if name in ("lowergamma", "uppergamma", "betainc") else ()
        if max(map(abs, args)) > 1e30 or max(shapes, default=0) > 2000:
            raise OverflowError
        try:
            value = (renamed.get(name) or getattr(context, name))(*args)
        except mpmath.libmp.NoConvergence:
            raise ArithmeticError(name) from None
        if context.im(value):
            raise ValueError(name)
        return context.re(value)

    functions = power, exp, log, gamma, log_gamma, special
    return Arithmetic(number, context.fsum, *functions, constant, 10.0 ** (2 - digits), flags)


@cache
def track_absorption(arithmetic: Arithmetic) -> Arithmetic:
    """Return a copy of `arithmetic` that flags a sum whose terms differ vastly in magnitude.

    A later subtraction, as in `1 - 1/(1 + e^-500)`, may then leave only rounding error.
    """
    min_ratio = arithmetic.epsilon ** (1 / 6)

    def compute_sum(terms: Sequence[Number]) -> Number:
        sizes = [abs(term) for term in terms if term]
        if sizes and min(sizes) < min_ratio * max(sizes):
            arithmetic.flags.has_absorbed = True
        return arithmetic.fsum(terms)

    return replace(arithmetic, fsum=compute_sum)


@cache
def get_long_column_arithmetic() -> Arithmetic:
    """Return the arithmetic for long columns. Their sums have only 32 digits, so the cancellation
    tolerance is larger.
    """
    return replace(get_multiprecision(), epsilon=1e-30)


def _reject_irrational(*_: object) -> NoReturn:
    raise ValueError


def _compute_exact_power(base: Fraction, exponent: Fraction) -> Fraction:
    digits = (base.numerator * base.denominator).bit_length() * abs(exponent)
    if exponent.denominator > 2 or digits > 10_000:
        raise ValueError
    if exponent.denominator == 2:
        root = Fraction(math.isqrt(base.numerator), math.isqrt(base.denominator))
        base = root if root * root == base else _reject_irrational()
    return base**exponent.numerator


def _compute_exact_gamma(value: Fraction) -> Fraction:
    small_whole = value.denominator == 1 and value <= 200
    return Fraction(math.factorial(int(value) - 1)) if small_whole else _reject_irrational()


EXACT = Arithmetic(
    Fraction,
    lambda terms: sum(terms, Fraction()),
    _compute_exact_power,
    _reject_irrational,
    _reject_irrational,
    _compute_exact_gamma,
    _reject_irrational,
    _reject_irrational,
    _reject_irrational,
    epsilon=0.0,
)
