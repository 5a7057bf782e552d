"""Integrals of functions with one peak, anywhere and of any width.

The range is stretched to the whole line, the peak is found and measured, and the trapezoidal
rule runs on a sinh scale around it until two step sizes agree. A result that has not converged
is an `ArithmeticError`, never a number.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST, Arithmetic, Number

Function = Callable[[Number], Number]

TOLERANCE = 1e-6  # between two step sizes; the finer of the two is far better than that
MULTIPRECISION_TOLERANCE = 1e-9  # with more digits, since two step sizes can agree to six by chance
MIN_LOG = -600  # of a float that leaves room for a few further operations
_SCAN_POINTS = (0.1, -1.1, 1.3, -3.1, 3.3, -8.1, 8.3)


class RefinementError(ArithmeticError):
    """The trapezoidal rule still changes at its smallest step size."""


def integrate_function(
    function: Function, lower: Number, upper: Number, arithmetic: Arithmetic
) -> Number:
    return integrate_with_error(function, lower, upper, arithmetic)[0]


def integrate_with_error(
    function: Function, lower: Number, upper: Number, arithmetic: Arithmetic
) -> tuple[Number, Number]:
    """Return the integral, and the absolute error that cancellation within it may have caused.

    That error is 0 unless the positive and negative parts agree to two digits or more.
    """
    if lower == upper:
        return lower - lower, 0
    if lower > upper:
        value, error = integrate_with_error(function, upper, lower, arithmetic)
        return -value, error
    try:
        return _integrate_single_peak(function, lower, upper, arithmetic)
    except RefinementError:
        if upper - lower == math.inf:
            raise
    # A strong pole at each end, as in Beta(0.001, 0.001), needs a separate scale for each.
    middle = (lower + upper) / 2
    (left, left_error), (right, right_error) = (
        _integrate_single_peak(function, *ends, arithmetic)
        for ends in ((lower, middle), (middle, upper))
    )
    size = abs(left) + abs(right)
    error = 1e-9 * size if abs(left + right) < 0.01 * size else 0
    return left + right, left_error + right_error + error


def _integrate_single_peak(
    function: Function, lower: Number, upper: Number, arithmetic: Arithmetic
) -> tuple[Number, Number]:
    stretched = _transform_integrand(function, lower, upper, arithmetic)
    centre, width = _locate_peak(stretched)
    if arithmetic.epsilon < FAST.epsilon and _has_higher_peak(stretched, centre):
        raise ArithmeticError("the integrand has a second, distant peak")

    origin = arithmetic.to_number(centre)  # in floats, the nodes of a narrow peak would be rounded

    def term(t: float) -> Number:
        return stretched(origin + width * math.sinh(t)) * width * math.cosh(t)

    step, terms = 0.5, [term(0.0)]
    left, right = (_extend_terms(term, direction * step, terms) for direction in (-1, 1))
    estimate, tolerance = (
        step * sum(terms),
        TOLERANCE if arithmetic.epsilon == FAST.epsilon else MULTIPRECISION_TOLERANCE,
    )
    for _ in range(7):
        terms += [term(left + step * (k + 0.5)) for k in range(round((right - left) / step))]
        step /= 2
        previous, estimate = estimate, step * sum(terms)
        size = step * sum(map(abs, terms))
        if abs(estimate) < 1e-9 * size:
            return size - size, 1e-9 * size
        if abs(estimate - previous) < tolerance * abs(estimate):
            return estimate, 1e-9 * size if abs(estimate) < 0.01 * size else 0
    raise RefinementError("the integral does not converge")


def is_zero_function(
    function: Function, lower: Number, upper: Number, arithmetic: Arithmetic
) -> bool:
    """Return whether `function` is exactly 0 at every probe, as under a false indicator."""
    if lower >= upper:
        return False
    stretched = _transform_integrand(function, lower, upper, arithmetic)
    return not any(stretched(step / 4 + 0.03) for step in range(-36, 37))


def _has_higher_peak(function: Function, centre: float) -> bool:
    """Probe `function` far beyond the summed range, before a result can refute a claim."""
    top = abs(function(centre))
    for offset in (sign * 8.0**power for power in range(2, 12) for sign in (1, -1)):
        with suppress(*EVALUATION_ERRORS):
            if abs(function(centre + offset)) > 2 * top:
                return True
    return False


def _extend_terms(term: Callable[[float], Number], step: float, terms: list[Number]) -> float:
    """Extend `terms` until two consecutive terms are negligible; return the extent."""
    largest = max(map(abs, terms))
    for count in range(1, 64):
        terms.append(term(count * step))
        largest = max(largest, abs(terms[-1]))
        if max(abs(terms[-1]), abs(terms[-2])) <= 1e-11 * largest:
            return count * step
        if abs(terms[-1]) <= 1e-18 * largest and count > 3:
            return count * step
    raise ArithmeticError("the integrand does not decay")


def _transform_integrand(
    function: Function, lower: Number, upper: Number, arithmetic: Arithmetic
) -> Function:
    """Return `function` after a change of variable from (`lower`, `upper`) to the real line."""
    exp, number = arithmetic.exp, arithmetic.to_number
    if (lower, upper) == (-math.inf, math.inf):
        return lambda u: function(number(u))

    def near(end: Number, direction: int, length: Number) -> Function:
        def at(u: Number) -> Number:
            offset = exp(u) if length == math.inf else length / (1 + exp(-u))
            return function(end + direction * offset) * offset * (1 - offset / length)

        if end == 0:
            return _extrapolate_below_underflow(at) if arithmetic is FAST else at
        # Too near the end to be told from it, a power of the distance is continued as one.
        nearest = abs(end) * arithmetic.epsilon**0.5 / (1 if length == math.inf else length)
        cut = min(arithmetic.log(nearest), -5)

        def continued(u: Number) -> Number:
            if u >= cut:
                return at(u)
            edge = at(cut)
            return edge and edge * arithmetic.power(at(cut + 1) / edge, number(u - cut))

        return continued

    if upper == math.inf:
        return near(lower, 1, math.inf)
    if lower == -math.inf:
        return near(upper, -1, math.inf)
    low, high = near(lower, 1, upper - lower), near(upper, -1, upper - lower)
    return lambda u: low(u) if u <= 0 else high(-u)


def _extrapolate_below_underflow(function: Function) -> Function:
    """Continue `function` of u = log x where x underflows, if it is exactly a power of x there."""

    @cache
    def find_power() -> tuple[float, float] | None:
        with suppress(*EVALUATION_ERRORS):
            edge, middle, inner = (function(MIN_LOG * share) for share in (1, 0.75, 0.5))
            if abs((edge / middle) * (inner / middle) - 1) < 1e-11:
                return edge, math.log(edge / inner) / (MIN_LOG / 2)
        return None

    def evaluate(u: float) -> Number:
        if u >= MIN_LOG or (fit := find_power()) is None:
            return function(u)
        return fit[0] * math.exp(fit[1] * (u - MIN_LOG))

    return evaluate


def _locate_peak(function: Function) -> tuple[float, float]:
    """Return the maximizer of `abs(function)` and the scale on which it decreases."""

    def height(u: float) -> Number:
        try:
            return abs(function(u))
        except EVALUATION_ERRORS:
            return 0

    top, centre = max((height(u), u) for u in _SCAN_POINTS)
    width = 1.0
    for _ in range(400 if top else 0):
        (low, _), (high, place) = sorted((height(u), u) for u in (centre - width, centre + width))
        if width < 1e-8 * abs(centre):
            raise ArithmeticError("the peak is narrower than the spacing of floats can resolve")
        if high > top:
            top, centre, width = high, place, 2 * width
        elif low < 0.1 * top:
            width /= 2
        elif low > 0.8 * top:
            width *= 1.7
        else:
            return centre, 2 * width
    raise ArithmeticError("the integrand has no peak")
