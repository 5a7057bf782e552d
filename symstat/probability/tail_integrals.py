"""Tail integrals that floats cannot reach, such as that of 1/(x log^2 x) below 1e-60."""

import math
from fractions import Fraction

from sympy import Expr, S, exp, log

from symstat.probability.formula_context import FormulaContext
from symstat.probability.integration_range import IntegrationRange
from symstat.syntax.build import make_call, make_number, make_product, make_sum
from symstat.syntax.tree import Integral, make_variable


def integrate_tail(
    log_kernel: Expr,
    function: Expr,
    limits: IntegrationRange,
    context: FormulaContext,
    side: int,
    point: float,
    log_scale: float,
) -> float:
    """Integrate `function` exp(`log_kernel` - `log_scale`) from `point` to an end of `limits`.

    `side` is 0 for the lower end and 1 for the upper. The distance from a finite end is e^(-s),
    and the size near an infinite one e^s; the integral over s is taken in multiple precision.
    """
    if limits.is_integer and not side:
        return 0.0  # the terms below the tail of a series are summed individually
    to_tree, compute_value = context.to_tree, context.calculator.compute_value
    theta, end, direction = limits.symbol, limits.endpoints[side], 1 - 2 * side
    if end.is_infinite:
        replacement, start, exponent = -direction * theta, math.log(abs(point)), theta
    else:
        distance = abs(point - float(compute_value(to_tree(end)) or 0))
        replacement, start, exponent = end + direction * theta, -math.log(distance), -theta
    # `theta` stands for the distance and then for s. SymPy cancels `1 - (1 - distance)` and the
    # multiples of s, which would lose every digit at any fixed precision.
    logarithm, factor = (
        expr.xreplace({theta: replacement}).xreplace({log(theta): exponent, theta: exp(exponent)})
        for expr in (log_kernel, function)
    )
    offset, lower_limit = (make_number(Fraction(str(value))) for value in (-log_scale, start))
    scaled = make_call("exp", make_sum([to_tree(logarithm + exponent), offset]))
    body = make_product([to_tree(factor), scaled])
    value = compute_value(
        Integral(body, make_variable(theta.name), lower_limit, to_tree(S.Infinity))
    )
    if value is None:
        raise ArithmeticError("a tail is too heavy")
    return float(value)
