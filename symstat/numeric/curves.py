"""Chooses the range and the grid on which a function is plotted."""

import math
from collections.abc import Callable, Sequence
from operator import mul

type CurveFunction = Callable[[Sequence[float]], list[float]]

POINT_COUNT = 120  # per curve
MAX_DISCRETE_POINTS = 40
BATCH_SIZE = 12
LOG_LIKELIHOOD_RANGE = 4.0  # the plotted range below the maximum


def evaluate_maximum(curve: CurveFunction, centre: float) -> float:
    """Return `curve` at `centre`, or next to it if the maximum is only a limit there."""
    step = 1e-10 * (abs(centre) or 1)
    values = curve([centre, centre - step, centre + step])
    return next(filter(math.isfinite, values), math.nan)


def is_defined(curve: CurveFunction, centre: float) -> bool:
    return math.isfinite(evaluate_maximum(curve, centre))


def find_plot_limit(
    curve: CurveFunction, centre: float, maximum: float, bound: float, is_integer: bool
) -> float:
    """Return the x towards `bound` where `curve` is LOG_LIKELIHOOD_RANGE below `maximum`."""
    scale = abs(centre) or 1.0
    steps = [math.copysign(scale * 1.2**k, bound - centre) for k in range(-100, 160)]
    x_values = [round(centre + s) if is_integer else centre + s for s in steps]
    x_values = [x for x in x_values if abs(x - centre) < abs(bound - centre)]
    for start in range(0, len(x_values), BATCH_SIZE):  # each value costs a pass over the data
        batch = x_values[start : start + BATCH_SIZE]
        if not curve(batch[-1:])[0] > maximum - LOG_LIKELIHOOD_RANGE:
            pairs = zip(batch, curve(batch), strict=True)
            return next((x for x, y in pairs if not y > maximum - LOG_LIKELIHOOD_RANGE), batch[-1])
    return bound if math.isfinite(bound) else centre + math.copysign(3 * scale, bound)


def build_grid(
    left: float, right: float, is_integer: bool, *discontinuities: float
) -> tuple[float, ...]:
    """Return a uniform grid, with a point on each side of each of `discontinuities`."""
    interior = [x for x in discontinuities if left <= x <= right]
    if is_integer:
        first, last = math.ceil(left), math.floor(right)
        integers = range(first, last + 1, (last - first) // MAX_DISCRETE_POINTS + 1)
        return tuple(sorted({*map(float, integers), *interior}))
    width = right - left
    uniform = (left + width * k / POINT_COUNT for k in range(1, POINT_COUNT))
    adjacent = (c + side * width * 1e-6 for c in interior if left < c < right for side in (-1, 1))
    start, stop = left + width * 1e-8, right - width * 1e-8  # a bound may be open
    return (start, *sorted(x for x in {*uniform, *adjacent} if start < x < stop), stop)


def scale_curve(
    log_values: Sequence[float], reference: Sequence[float], weights: Sequence[float]
) -> tuple[float, ...]:
    """Return exp(`log_values`), scaled to the weighted sum of `reference`."""
    maximum = max(filter(math.isfinite, log_values), default=math.nan)
    values = [math.exp(value - maximum) for value in log_values]
    reference_area, unscaled_area = (
        sum(filter(math.isfinite, map(mul, curve, weights, strict=False)))
        for curve in (reference, values)
    )
    return tuple(value * reference_area / (unscaled_area or math.nan) for value in values)
