"""Validation, by quadrature at seeded points, that the user's formula is a density."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from symstat.distributions.distribution import Distribution
from symstat.distributions.formulas import get_limits
from symstat.errors import CannotDerive, ModelError, SymstatError
from symstat.model.model import Model
from symstat.numeric.arithmetic import (
    EVALUATION_ERRORS,
    FAST,
    Arithmetic,
    Number,
    get_multiprecision,
)
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator, Point
from symstat.numeric.limits import sum_series
from symstat.numeric.quadrature import integrate_function
from symstat.numeric.sampling import Sampler, Space
from symstat.syntax.tree import ZERO, Integral, Neg, get_symbol, list_symbols

POINT_COUNT = 6
TOLERANCE = 1e-5
MAX_SERIES_TERMS = 200  # of a slow series, after which the tail is approximated by an integral


class _NegativeDensityError(Exception):
    pass


def find_density_error(distribution: Distribution, model: Model) -> SymstatError | None:
    """Return an error unless `distribution` is confirmed as a density over the parameter space."""
    span = distribution.node.span
    names = [s.name for s in list_symbols(distribution.density) if s not in distribution.variables]
    verb = "sums" if distribution.discrete else "integrates"
    confirmed_count, failed_location = 0, ""
    for is_well_conditioned, numbers in _sample_points(model.space, names):
        location = ", ".join(f"{name} = {numbers[name]:.3g}" for name in names if name in numbers)
        location = f" at {location}" if location else ""
        try:
            total = _compute_total_mass(distribution, numbers)
        except _NegativeDensityError:
            hint = "State the range of each parameter, as in '0 < theta < 1'."
            return ModelError(f"This formula is negative for some values{location}.", span, hint)
        if total is not None and abs(total - 1) > TOLERANCE:
            return ModelError(f"This {verb} to {total:.4g}{location}; its total must be 1.", span)
        confirmed_count += total is not None
        # At a well-conditioned point, quadrature fails only if the total diverges.
        failed_location = failed_location or (
            location + " " if total is None and is_well_conditioned else ""
        )
    if failed_location or not confirmed_count:
        hint = "Check its support, and state the range of each parameter."
        return CannotDerive(
            f"symstat cannot confirm that this {verb} to 1{failed_location.rstrip()}.", span, hint
        )
    return None


def _sample_points(space: Space, names: list[str]) -> Iterator[tuple[bool, Point]]:
    """Yield (is_well_conditioned, point) pairs from `space`.

    For `names`, a range such as `theta > -1` is also sampled below zero.
    """
    points = filter(None, map(Sampler(space).sample_point, range(60)))
    yield from (
        (k < Sampler.WELL_CONDITIONED_COUNT, point)
        for k, point in enumerate(islice(points, POINT_COUNT))
    )
    for range_ in (
        r for r in space.ranges if get_symbol(r.variable).name in names and not r.integer
    ):
        if len(range_.lower_bounds) == 1 and isinstance(low := range_.lower_bounds[0].value, Neg):
            negative_sampler = Sampler(space.narrow_range(range_.variable, low, ZERO))
            yield from ((True, point) for point in filter(None, [negative_sampler.sample_point(0)]))


def _compute_total_mass(distribution: Distribution, numbers: Point) -> float | None:
    """Return the total mass of `distribution` at `numbers`, or None if quadrature fails.

    A float result close to 1 but outside TOLERANCE, as with a pole away from 0, is recomputed with
    more digits.
    """
    total = None
    for arithmetic in (FAST, get_multiprecision()):
        evaluator = Evaluator(Definitions(), arithmetic)
        evaluator.evaluation_budget = 30_000 if arithmetic is FAST else 4000
        with suppress(*EVALUATION_ERRORS):
            total = float(
                sum(_integrate_pieces(distribution, evaluator, evaluator.make_point(numbers)))
            )
            if not TOLERANCE < abs(total - 1) < 0.05:
                break
    return total


def _integrate_pieces(
    distribution: Distribution, evaluator: Evaluator, point: Point
) -> Iterator[Number]:
    variable, arithmetic = distribution.variables[0], evaluator.arithmetic
    for piece in distribution.pieces:
        function = evaluator.compile_function(piece.formula, [variable])

        def density(x: Number, function: Callable[..., Number] = function) -> Number:
            if (value := function(point, arithmetic.to_number(x))) < -1e-12:
                raise _NegativeDensityError
            return value

        (low, has_low), (high, has_high) = (
            (evaluator.compile_tree(end)(point), closed)
            for end, closed in get_limits(piece.range, variable)
        )
        if not distribution.discrete:
            for u in (-9, -4, -2, -1, -0.3, 0.3, 1, 2, 4, 9):  # probe for negative values
                with suppress(*EVALUATION_ERRORS):
                    density(_map_to_interval(low, high, u))
            (first, _), (last, _) = get_limits(piece.range, variable)
            yield evaluator.compile_tree(Integral(piece.formula, variable, first, last))(point)
        elif high < math.inf:
            yield from map(density, range(int(low) + (not has_low), int(high) + has_high))
        else:
            yield _sum_with_tail(density, int(low) + (not has_low), arithmetic)


def _sum_with_tail(term: Callable[[Number], Number], first: int, arithmetic: Arithmetic) -> Number:
    try:
        return sum_series(term, first, arithmetic)
    except OverflowError:
        raise
    except ArithmeticError:
        tail = integrate_function(
            term, arithmetic.to_number(first + MAX_SERIES_TERMS - 0.5), math.inf, arithmetic
        )
        return sum(map(term, range(first, first + MAX_SERIES_TERMS))) + tail


def _map_to_interval(low: Number, high: Number, u: float) -> Number:
    if math.isfinite(high - low):
        return low + (high - low) / (1 + math.exp(-u))
    return (
        low + math.exp(u)
        if math.isfinite(low)
        else high - math.exp(u)
        if math.isfinite(high)
        else u
    )
