"""Asymptotic series of the special functions, at an argument that is itself a series."""

from collections.abc import Callable
from math import factorial, prod

from sympy import Dummy, Expr, Function, Mul, Rational, S, atan, bernoulli, cos, gamma, log, sin

from symstat.algebra.asymptotics.context import Undecided
from symstat.algebra.asymptotics.monomials import ONE
from symstat.algebra.asymptotics.series import Series, SeriesRing
from symstat.algebra.functions import (
    Ceiling,
    Digamma,
    Floor,
    LowerBeta,
    LowerGamma,
    Phi,
    Trigamma,
    UpperGamma,
)
from symstat.algebra.simplify import compute_derivative
from symstat.errors import CannotDerive

_UNIT = Series.from_constant(S.One)


def _find_infinite_sign(argument: Series, ring: SeriesRing) -> int:
    """Return 1 or -1 if `argument` tends to that infinity, and 0 if it has a finite limit."""
    if argument.bound is None or ring.compare(argument.bound) <= 0:
        return 0
    monomial, coefficient = ring.get_leading_term(argument)
    return ring.context.get_sign(coefficient) if ring.compare(monomial) > 0 else 0


def _expand_taylor(function: Callable[[Expr], Expr], argument: Series, ring: SeriesRing) -> Series:
    """Expand a function that is analytic at the finite limit of `argument`."""
    _, centre, small = ring.split(argument)
    x = Dummy()
    derivative, coefficients = function(x), [function(centre)]
    for k in range(1, ring.order + 1):
        try:
            derivative = compute_derivative(derivative, x)
        except CannotDerive:
            break
        coefficients.append(derivative.xreplace({x: centre}) / factorial(k))
    return ring.compose(coefficients, small)


def expand_log_gamma(argument: Series, ring: SeriesRing) -> Series:
    """Return log |Gamma(z)|: Stirling's series, a pole at 0, or a Taylor series."""
    if _find_infinite_sign(argument, ring) > 0:
        inverse = ring.raise_to_power(argument, S.NegativeOne)
        shifted = ring.add(argument, Series.from_constant(-S.Half))
        tail = [bernoulli(k + 1) / (k * (k + 1)) if k else S.Zero for k in range(ring.order + 1)]
        return ring.add(
            ring.multiply(shifted, ring.log_magnitude(argument)),
            argument.scale(S.NegativeOne),
            Series.from_constant(log(2 * S.Pi) / 2),
            ring.compose(tail, inverse),
        )
    if _is_at_pole(argument, ring):
        shifted = expand_log_gamma(ring.add(argument, _UNIT), ring)
        return ring.subtract(shifted, ring.log_magnitude(argument))
    _, centre, small = ring.split(argument)
    constant = log(gamma(centre, evaluate=bool(centre.is_Integer and centre < 12)))
    return ring.compose([constant, Digamma(centre), Trigamma(centre) / 2], small)


def _is_at_pole(argument: Series, ring: SeriesRing) -> bool:
    """Return whether `argument` tends to 0. A negative limit is undecided."""
    large, centre, _ = ring.split(argument)
    if large or (sign := ring.context.get_sign(centre)) < 0:
        raise Undecided("the gamma function of a negative number")
    return sign == 0


def _expand_digamma(argument: Series, ring: SeriesRing) -> Series:
    if _find_infinite_sign(argument, ring) > 0:
        tail = [S.Zero, -S.Half, *(-bernoulli(k) / k for k in range(2, ring.order + 2))]
        inverse = ring.raise_to_power(argument, S.NegativeOne)
        return ring.add(ring.log_magnitude(argument), ring.compose(tail, inverse))
    if _is_at_pole(argument, ring):
        shifted = _expand_digamma(ring.add(argument, _UNIT), ring)
        return ring.subtract(shifted, ring.raise_to_power(argument, S.NegativeOne))
    return _expand_taylor(Digamma, argument, ring)


def _expand_trigamma(argument: Series, ring: SeriesRing) -> Series:
    if _find_infinite_sign(argument, ring) > 0:
        tail = [S.Zero, S.One, S.Half, *(bernoulli(k) for k in range(2, ring.order + 1))]
        return ring.compose(tail, ring.raise_to_power(argument, S.NegativeOne))
    if _is_at_pole(argument, ring):
        shifted = _expand_trigamma(ring.add(argument, _UNIT), ring)
        return ring.add(shifted, ring.raise_to_power(argument, S(-2)))
    return _expand_taylor(Trigamma, argument, ring)


def _expand_normal_cdf(argument: Series, ring: SeriesRing) -> Series:
    """Far out, the tail is the density over |z|, times Mills's series."""
    if not (sign := _find_infinite_sign(argument, ring)):
        return _expand_taylor(Phi, argument, ring)
    inverse = ring.raise_to_power(argument.scale(S(sign)), S.NegativeOne)
    mills = [S((-1) ** k * prod(range(1, 2 * k, 2))) for k in range(ring.order)]
    density = ring.exponentiate(ring.multiply(argument, argument).scale(-S.Half))
    factors = density, inverse, ring.compose(mills, ring.multiply(inverse, inverse))
    tail = ring.multiply(*factors).scale((2 * S.Pi) ** -S.Half)
    return ring.subtract(_UNIT, tail) if sign > 0 else tail


def _expand_arctangent(argument: Series, ring: SeriesRing) -> Series:
    if not (sign := _find_infinite_sign(argument, ring)):
        return _expand_taylor(atan, argument, ring)
    inverse = _expand_taylor(atan, ring.raise_to_power(argument, S.NegativeOne), ring)
    return ring.subtract(Series.from_constant(sign * S.Pi / 2), inverse)


def _expand_lower_gamma(shape: Expr, argument: Series, ring: SeriesRing) -> Series:
    if _find_infinite_sign(argument, ring) > 0:
        upper = _expand_upper_gamma(shape, argument, ring)
        return ring.subtract(Series.from_constant(gamma(shape)), upper)
    if not _is_at_pole(argument, ring):
        return _expand_taylor(lambda x: LowerGamma(shape, x), argument, ring)
    coefficients = [Rational((-1) ** k, factorial(k)) / (shape + k) for k in range(ring.order)]
    small = ring.split(argument)[2]
    return ring.multiply(ring.raise_to_power(small, shape), ring.compose(coefficients, small))


def _expand_upper_gamma(shape: Expr, argument: Series, ring: SeriesRing) -> Series:
    if _find_infinite_sign(argument, ring) <= 0:
        if not _is_at_pole(argument, ring):
            return _expand_taylor(lambda x: UpperGamma(shape, x), argument, ring)
        lower = _expand_lower_gamma(shape, argument, ring)
        return ring.subtract(Series.from_constant(gamma(shape)), lower)
    coefficients = [Mul(*(shape - j for j in range(1, k + 1))) for k in range(ring.order)]
    return ring.multiply(
        ring.raise_to_power(argument, shape - 1),
        ring.exponentiate(argument.scale(S.NegativeOne)),
        ring.compose(coefficients, ring.raise_to_power(argument, S.NegativeOne)),
    )


def _expand_lower_beta(a: Expr, b: Expr, argument: Series, ring: SeriesRing) -> Series:
    _, centre, small = ring.split(argument)
    if ring.context.get_sign(centre) == 0:
        rising = [Mul(*((j + 1 - b) / (j + 1) for j in range(k))) for k in range(ring.order)]
        coefficients = [factor / (a + k) for k, factor in enumerate(rising)]
        return ring.multiply(ring.raise_to_power(small, a), ring.compose(coefficients, small))
    if ring.context.get_sign(1 - centre) == 0:
        upper = _expand_lower_beta(b, a, small.scale(S.NegativeOne), ring)
        return ring.subtract(Series.from_constant(gamma(a) * gamma(b) / gamma(a + b)), upper)
    slope = centre ** (a - 1) * (1 - centre) ** (b - 1)
    return ring.compose([LowerBeta(a, b, centre), slope], small)


_UNARY: dict[type[Expr], Callable[[Series, SeriesRing], Series]] = {
    Digamma: _expand_digamma,
    Trigamma: _expand_trigamma,
    Phi: _expand_normal_cdf,
    atan: _expand_arctangent,
}
_INCOMPLETE: dict[type[Expr], Callable[..., Series]] = {
    LowerGamma: _expand_lower_gamma,
    UpperGamma: _expand_upper_gamma,
    LowerBeta: _expand_lower_beta,
}


def expand_special_function(function: Function, argument: Series, ring: SeriesRing) -> Series:
    """Expand `function` in its last argument, whose series is `argument`."""
    kind = type(function)
    if kind in _UNARY:
        return _UNARY[kind](argument, ring)
    if kind in _INCOMPLETE:
        return _INCOMPLETE[kind](*function.args[:-1], argument, ring)
    if kind in (sin, cos):
        is_oscillating = _find_infinite_sign(argument, ring)
        return Series((), ONE) if is_oscillating else _expand_taylor(kind, argument, ring)
    if kind in (Floor, Ceiling):
        return ring.add(argument, Series((), ONE))
    raise Undecided(function)
