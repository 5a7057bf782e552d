"""The distribution of a function of one variable, or of two independent ones.

P(g(X) <= q) is the probability of a union of intervals of X. Their endpoints are bracketed on a
grid that includes the local extrema of g, and then bisected, so g need not be monotone or
continuous. With a second variable Y, that probability is averaged over Y.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Protocol

import numpy as np

from symstat.numeric.roots import find_bracketed_root
from symstat.numeric.vectorized import Array

type Bivariate = Callable[[Array, Array], Array]  # of equal-length arrays, elementwise

TOLERANCE = 1e-8  # relative to the smaller tail probability
MAX_PANEL_COUNT = 2000
MAX_CROSSING_COUNT = 40  # for one value of Y; with more, the grid may have missed some
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


class Marginal(Protocol):
    def compute_cdf(self, points: Array) -> Array: ...
    def compute_quantiles(self, probabilities: Array) -> Array: ...
    def build_grid(self) -> Array: ...


def compute_target_quantiles(
    target: Callable[[Array], Array], marginals: Sequence[Marginal], probabilities: Sequence[float]
) -> list[float]:
    """Return quantiles of `target`, which maps rows of one value for each of `marginals`."""
    with np.errstate(all="ignore"):
        steps = np.linspace(0.01, 0.99, 25)
        columns = [marginal.compute_quantiles(steps) for marginal in marginals]
        rows = np.stack(np.meshgrid(*columns, indexing="ij"), axis=-1)
        sample = target(rows.reshape(-1, len(marginals))).reshape(rows.shape[:-1])
        cdf = cache(_create_cdf(target, marginals, sample))
        return [_invert_cdf(cdf, probability, sample) for probability in probabilities]


def compute_discrete_quantiles(
    values: Array, weights: Array, probabilities: Sequence[float]
) -> list[float]:
    """Return quantiles of a variable that takes `values` with probabilities `weights`.

    The weights may omit a tail. ArithmeticError is raised if that could change a quantile.
    """
    values, weights = values[weights > 0], weights[weights > 0]
    if np.isnan(values).any() or weights[np.isinf(values)].sum() > 1e-12:
        raise ArithmeticError("the target is undefined at a possible value of the parameter")
    order = np.argsort(values)
    totals, quantiles = np.cumsum(weights[order]), []
    for probability in probabilities:
        levels = np.array([probability - max(0.0, 1 - totals[-1]), probability]) - 1e-12
        first, last = np.searchsorted(totals, levels)
        if last == len(order) or values[order[first]] != values[order[last]]:
            raise ArithmeticError("the quantile depends on too many terms of a series")
        quantiles.append(float(values[order[last]]))
    return quantiles


def compute_quantile_average(function: Callable[[Array], Array], marginal: Marginal) -> float:
    """Return the mean of a `function` with values in [0, 1], as an integral over probabilities.

    The variable of integration is the log-odds, so that both tails are resolved.
    """

    def integrate_panels(lows: Array, width: float) -> Array:
        shares = 1 / (1 + np.exp(-(lows[:, None] + width / 2 * (_NODES + 1))))
        values = function(marginal.compute_quantiles(shares.ravel())).reshape(shares.shape)
        return np.asarray(values * shares * (1 - shares) @ _WEIGHTS * width / 2)

    lows, width, total = np.arange(-28.0, 28.0, 2.0), 2.0, 0.0
    coarse = integrate_panels(lows, width)
    tolerance = TOLERANCE * max(1e-4, min(coarse.sum(), 1 - coarse.sum()))
    while 0 < len(lows) < MAX_PANEL_COUNT:
        width /= 2
        lows = np.stack([lows, lows + width], axis=1)
        fine = integrate_panels(lows.ravel(), width).reshape(lows.shape)
        is_converged = np.abs(fine.sum(axis=1) - coarse) <= tolerance
        total += fine[is_converged].sum()
        lows, coarse = lows[~is_converged].ravel(), fine[~is_converged].ravel()
    if len(lows):
        raise ArithmeticError("the quadrature does not converge")
    return float(total)


def _create_cdf(
    target: Callable[[Array], Array], marginals: Sequence[Marginal], sample: Array
) -> Callable[[float], float]:
    if len(marginals) == 1:
        level_sets = _LevelSets(lambda x, _: target(x[:, None]), marginals[0])
        return lambda level: float(level_sets.compute_probabilities(np.zeros(1), level)[0])
    # The variable with more influence goes inside, which leaves a smooth outer integrand.
    spreads = [np.ptp(np.quantile(line, [0.2, 0.8])) for line in (sample[:, 12], sample[12])]
    order = -1 if spreads[1] > spreads[0] else 1
    inner, outer = marginals[::order]
    level_sets = _LevelSets(lambda x, y: target(np.column_stack([x, y][::order])), inner)
    return lambda level: compute_quantile_average(
        lambda y: level_sets.compute_probabilities(y, level), outer
    )


class _LevelSets:
    """The sets {x: target(x, y) <= level}, measured by the `marginal` of x."""

    def __init__(self, target: Bivariate, marginal: Marginal) -> None:
        self.target, self.marginal, grid = target, marginal, marginal.build_grid()
        self.grid = grid[np.isfinite(grid)]

    def compute_probabilities(self, y: Array, level: float) -> Array:
        grid, values = self._tabulate_target(y)
        is_below = values <= level
        rows, columns = np.nonzero(is_below[:, :-1] != is_below[:, 1:])
        if np.bincount(rows, minlength=1).max() > MAX_CROSSING_COUNT:
            raise ArithmeticError("the target oscillates too quickly")
        low, high, is_exit = grid[rows, columns], grid[rows, columns + 1], is_below[rows, columns]
        for _ in range(55):
            is_wide = (low > 0) & (high > 4 * low)
            middle = np.where(is_wide, np.sqrt(low) * np.sqrt(high), low / 2 + high / 2)
            is_left = (self.target(middle, y[rows]) <= level) == is_exit
            low, high = np.where(is_left, middle, low), np.where(is_left, high, middle)
        jumps = self.marginal.compute_cdf(low) * np.where(is_exit, 1, -1)
        return np.asarray(is_below[:, -1] + np.bincount(rows, jumps, minlength=len(y)))

    def _tabulate_target(self, y: Array) -> tuple[Array, Array]:
        """Return a grid for each of `y`, with points moved to local extrema, and its values."""
        grid = np.tile(self.grid, (len(y), 1))
        values = self.target(grid.ravel(), np.repeat(y, len(self.grid))).reshape(grid.shape)
        if np.isnan(values).any():
            raise ArithmeticError("the target is undefined for some values of the parameter")
        slopes = np.sign(np.diff(values, axis=1))
        rows, columns = np.nonzero(slopes[:, :-1] * slopes[:, 1:] < 0)
        low, best, high = (grid[rows, columns + offset] for offset in range(3))
        sign = slopes[rows, columns]
        for _ in range(40 if len(rows) else 0):
            # The best point so far stays in the bracket, so a pole is approached from its side.
            points = np.array([low, low / 2 + best / 2, best, best / 2 + high / 2, high])
            heights = sign * self.target(points[1:4].ravel(), np.tile(y[rows], 3)).reshape(3, -1)
            start = np.argmax(np.nan_to_num(heights, nan=-np.inf), axis=0)
            low, best, high = np.take_along_axis(points, start + np.arange(3)[:, None], 0)
        grid[rows, columns + 1], values[rows, columns + 1] = best, self.target(best, y[rows])
        order = np.argsort(grid, axis=1, kind="stable")
        return np.take_along_axis(grid, order, 1), np.take_along_axis(values, order, 1)


def _invert_cdf(cdf: Callable[[float], float], probability: float, sample: Array) -> float:
    """Return the level at which `cdf` reaches `probability`; `sample` holds typical values.

    The search runs over asinh(level/scale), which spans every float in a few hundred units.
    """
    magnitudes = np.abs(sample[np.isfinite(sample) & (sample != 0)])
    if not len(magnitudes):
        raise ArithmeticError("the target is beyond the range of floating point")
    scale = max(1e-6 * float(magnitudes.min()), 1e-300)

    def get_level(coordinate: float) -> float:
        growth, decay = (np.exp(sign * coordinate + math.log(scale / 2)) for sign in (1, -1))
        return float(growth - decay)

    def compute_excess(coordinate: float) -> float:
        return cdf(get_level(coordinate)) - probability

    levels = np.clip([probability - 0.05, probability + 0.05], 0, 1)
    guesses = np.quantile(sample[np.isfinite(sample)], levels)
    low, high = np.sign(guesses) * (
        np.log(np.abs(guesses) + np.hypot(guesses, scale)) - math.log(scale)
    )
    step = max(high - low, 1e-12)
    while compute_excess(low) > 0 and low > -1500:
        low, high, step = low - step, low, 3 * step
    while compute_excess(high) < 0 and high < 1500:
        low, high, step = high, high + step, 3 * step
    root = find_bracketed_root(compute_excess, low, high, 1e-10 * min(1.0, high - low))
    if not 1e-300 < abs(quantile := get_level(root)) < 1e300 and abs(compute_excess(root)) > 1e-6:
        raise ArithmeticError("a quantile is beyond the range of floating point")
    return quantile
