"""Derivatives, limits and infinite series. What has not converged is an `ArithmeticError`."""

import math
from collections.abc import Callable, Sequence

from symstat.numeric.arithmetic import EVALUATION_ERRORS, Arithmetic, Number
from symstat.numeric.quadrature import integrate_function

MAX_SERIES_TERMS = 600
ROUNDING_MARGIN = 1e5  # allows for cancellation inside the function that is differentiated
# Central differences, as weights on the values at whole steps either side.
_STENCILS: dict[int, dict[int, float]] = {
    1: {1: 0.5, -1: -0.5},
    2: {1: 1, 0: -2, -1: 1},
    3: {2: 0.5, 1: -1, -1: 1, -2: -0.5},
}


def estimate_derivative(
    function: Callable[[Number], Number], at: Number, order: int, arithmetic: Arithmetic
) -> tuple[Number, Number]:
    """Return the derivative and its rounding error, at the step that minimises the total error."""
    step = arithmetic.epsilon ** (1 / (order + 2)) * (abs(at) or arithmetic.to_number(1))
    terms = [weight * function(at + steps * step) for steps, weight in _STENCILS[order].items()]
    return _divide_difference(terms, step**order, arithmetic)


def estimate_mixed_derivative(
    function: Callable[..., Number], x: Number, y: Number, arithmetic: Arithmetic
) -> tuple[Number, Number]:
    """Return the second derivative by `x` and `y`, and its rounding error."""
    h, k = (arithmetic.epsilon**0.25 * (abs(at) or arithmetic.to_number(1)) for at in (x, y))
    corners = [a * b * function(x + a * h, y + b * k) for a in (1, -1) for b in (1, -1)]
    return _divide_difference(corners, 4 * h * k, arithmetic)


def _divide_difference(
    terms: Sequence[Number], divisor: Number, arithmetic: Arithmetic
) -> tuple[Number, Number]:
    """Return the difference quotient and a bound on its rounding error.

    A term near 0 may be a logarithm of a number near 1, so its error is taken as absolute.
    """
    error = ROUNDING_MARGIN * arithmetic.epsilon * max(1, *map(abs, terms))
    return arithmetic.sum_terms(terms) / divisor, error / divisor


def estimate_limit(
    function: Callable[[Number], Number], at: Number, arithmetic: Arithmetic
) -> Number:
    """Return `function(at)` or, if undefined, the limit from above (at +inf, from below)."""
    if abs(at) < math.inf:
        try:
            return function(at)
        except EVALUATION_ERRORS:
            pass
    reach = math.log10(1 / arithmetic.epsilon) * 0.6
    far = (arithmetic.to_number(10) ** round(reach * share) for share in (0.6, 0.8, 1))
    a, b, c = (function(at + 1 / x if abs(at) < math.inf else x if at > 0 else -x) for x in far)
    if abs(c) <= 1e-9 and abs(c) <= abs(b) / 3 <= abs(a) / 9:
        return c - c
    if abs(c - b) <= 1e-9 * abs(c):
        return c
    raise ArithmeticError("the limit does not exist")


def sum_series(
    term: Callable[[Number], Number],
    first: int,
    arithmetic: Arithmetic,
    most: int = MAX_SERIES_TERMS,
) -> Number:
    """Sum a series whose terms tend to 0; 1 + 2 + 4 + ... is never assigned a value. If `most`
    exceeds MAX_SERIES_TERMS, a slowly varying tail is summed by the Euler-Maclaurin formula.
    """
    terms, negligible, largest = [], 0.0, 0
    for term_index in range(first, first + most):
        terms.append(term(term_index))
        largest = max(largest, abs(terms[-1]))
        # A polynomial factor may vanish at several places running, so zeros count for less.
        weight = 1 if terms[-1] else 0.25
        negligible = negligible + weight if abs(terms[-1]) < 1e-17 * largest else 0
        if negligible >= 4:
            return arithmetic.sum_terms(terms)
        if len(terms) == MAX_SERIES_TERMS < most and _is_slowly_varying(term, term_index):
            tail = integrate_function(
                term, arithmetic.to_number(term_index + 0.5), math.inf, arithmetic
            )
            return arithmetic.sum_terms([*terms, tail, (term(term_index + 1) - terms[-1]) / 24])
    raise ArithmeticError("the series does not converge")


def _is_slowly_varying(term: Callable[[Number], Number], index: int) -> bool:
    """Return whether `term` is smooth between `index` and `index + 1`, and changes by under 3%."""
    try:
        first, middle, last = (term(index + offset) for offset in (0, 0.5, 1))
        return bool(abs(last / first - 1) < 0.03 and abs(first / middle * last / middle - 1) < 1e-4)
    except (
        *EVALUATION_ERRORS,
        TypeError,
    ):  # TypeError: a column has no entry at a fractional index
        return False
