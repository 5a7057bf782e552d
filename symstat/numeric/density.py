"""A density known by the logarithm of its kernel: its total, means, quantiles and mode.

The range is stretched to the whole line and cut into panels that widen away from each peak, so a
peak of any width is resolved. A panel is halved until two Gauss rules agree on it. What does not
converge raises, and is never a number.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from symstat.numeric.optimise import Axis, find_starting_points, sort_unique_values
from symstat.numeric.roots import find_bracketed_root
from symstat.numeric.vectorized import Array

Function = Callable[[Array], Array]
# From a side (0 for the lower end), a point and a logarithm c: the integral of the integrand over
# exp(c), between that point and that end.
type TailIntegrator = Callable[[int, float, float], float]

TOLERANCE = 1e-9
LARGE_SAMPLE_SIZE = 2000
MAX_SERIES_TERMS = 100_000  # of a sum, after which its tail is taken as an integral
_GAUSS_RULES = [np.polynomial.legendre.leggauss(count) for count in (8, 14)]


class NumericDensity:
    """The integrals are taken to be finite; their existence is decided symbolically beforehand.

    Beyond the outermost panels, a tail is extrapolated as a power of the distance from the end,
    unless an `integrate_tail` is given.
    """

    def __init__(
        self,
        log_kernel: Function,
        axis: Axis,
        data: Sequence[Array] = (),
        integrate_tail: TailIntegrator | None = None,
    ) -> None:
        self.log_kernel, self.axis, self.data = log_kernel, axis, data
        self._has_power_tails = integrate_tail is None and not axis.is_real_line
        # With an integrator for the tails, the panels stop before rounding shows near an end.
        self._end_margin = 1e-11 if integrate_tail is None else 1e-6
        with np.errstate(all="ignore"):
            peaks = self._find_peaks(lambda u: self._compute_log_integrand(u)[0])
            if not peaks:
                raise ArithmeticError("the kernel is nowhere positive")
            self.log_peak, centre, width = peaks[0]
            # A narrow peak far from zero is known only as finely as floats are spaced there.
            self.relative_tolerance = min(max(100 * TOLERANCE, math.ulp(centre) / width), 1e-5)
            self.initial_edges = self._build_edges(
                [peak for peak in peaks if peak[0] > self.log_peak - 60]
            )
            self._panels: dict[tuple[bytes, bytes, int], tuple[Array, Array]] = {}
            self.edges, self.masses, self.tails = self._refine_panels(np.ones_like, integrate_tail)
        self.total = float(self.masses.sum() + self.tails.sum())

    @property
    def log_total(self) -> float:
        return self.log_peak + math.log(self.total)

    def compute_mean(
        self, function: Function, integrate_tail: TailIntegrator | None = None
    ) -> float:
        with np.errstate(all="ignore"):
            parts = self._refine_panels(function, integrate_tail)[1:]
        return float(sum(part.sum() for part in parts)) / self.total

    def compute_cdf(self, points: Array) -> Array:
        low, high = self.axis
        is_inside = (low < points) & (points < high)
        result = np.asarray(points >= high, dtype=float)
        coordinates = np.array([self.axis.to_unconstrained(x) for x in points[is_inside]])
        result[is_inside] = self._compute_stretched_cdf(coordinates)
        return result

    def compute_density(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(np.minimum(self.log_kernel(points) - self.log_total, 700))

    def compute_probability(self, low: float, high: float) -> float:
        """Summed over the interval itself, so that a tiny probability keeps its digits."""
        low, high = max(low, self.axis.low), min(high, self.axis.high)
        share = float(np.diff(self.compute_cdf(np.array([low, high])))[0]) if low < high else 0.0
        if low >= high or share > 1e-3:
            return share
        return math.exp(
            NumericDensity(self.log_kernel, Axis(low, high), self.data).log_total - self.log_total
        )

    def compute_quantile(self, share: float) -> float:
        return float(self.compute_quantiles(np.array([share]))[0])

    def compute_quantiles(self, probabilities: Array) -> Array:
        """Newton's method within each panel, safeguarded by bisection.

        A quantile in a tail is extrapolated; one beyond the range of floats is an endpoint.
        """
        totals = (self.tails[0] + np.append(0, np.cumsum(self.masses))) / self.total
        panels = np.clip(np.searchsorted(totals, probabilities) - 1, 0, len(self.masses) - 1)
        low, high = self.edges[panels], self.edges[panels + 1]
        u, tolerance = (low + high) / 2, 1e-13 * (high - low)
        in_tails = [(probabilities < totals[0]), (probabilities > totals[-1]) & (self.tails[1] > 0)]
        with np.errstate(all="ignore"):
            for _ in range(60):
                excess = self._compute_stretched_cdf(u) - probabilities
                low, high = np.where(excess < 0, u, low), np.where(excess < 0, high, u)
                guess = u - excess * np.exp(self.log_total - self._compute_log_integrand(u)[0])
                guess = np.where((low <= guess) & (guess <= high), guess, (low + high) / 2)
                is_exact = (np.abs(excess) < 4e-16 * probabilities) | in_tails[0] | in_tails[1]
                if (is_exact | (np.abs(guess - u) <= tolerance)).all():
                    break
                u = np.where(is_exact, u, guess)
            if not self._has_power_tails and np.any(in_tails):
                raise ArithmeticError("a quantile is too far out")
            for side, mass in enumerate((probabilities, 1 - probabilities)):
                offset = np.log(self.tails[side] / (mass * self.total)) / self._decay_rates[side]
                u = np.where(in_tails[side], self.edges[-side] + (2 * side - 1) * offset, u)
            return self.axis.transform_points(u)[0]

    def build_grid(self) -> Array:
        """Return increasing points that cover the distribution, evenly spaced in log-odds."""
        grid = sort_unique_values(
            self.compute_quantiles(1 / (1 + np.exp(np.linspace(28, -28, 401))))
        )
        return grid[(self.axis.low < grid) & (grid < self.axis.high)]

    @cached_property
    def _decay_rates(self) -> Array:
        """Return each tail's exponential rate (density / mass) in transformed coordinates."""
        with np.errstate(all="ignore"):
            return (
                np.exp(self._compute_log_integrand(self.edges[[0, -1]])[0] - self.log_peak)
                / self.tails
            )

    @cached_property
    def mode(self) -> float | None:
        """Return the mode, which may be an endpoint, or None if it is not unique."""

        def log_value(u: Array) -> Array:
            return self._compute_log_integrand(u)[0] - np.log(self.axis.transform_points(u)[1])

        with np.errstate(all="ignore"):
            grid = np.concatenate(
                [np.linspace(a, b, 4, endpoint=False) for a, b in pairwise(self.edges)]
            )
            log_values = np.nan_to_num(log_value(grid), nan=-np.inf, neginf=-np.inf)
            grid, log_values = grid[np.isfinite(log_values)], log_values[np.isfinite(log_values)]
            near = log_values > log_values.max() - 1e-9 * (1 + abs(log_values.max()))
            rises = [
                near[0] or log_values[0] > log_values[4] + 1,
                near[-1] or log_values[-1] > log_values[-5] + 1,
            ]
            if all(rises) or np.count_nonzero(np.diff(near.astype(int)) == 1) + near[0] > 1:
                return None
            if any(rises):
                return self.axis.low if rises[0] else self.axis.high
            best = int(np.argmax(log_values))
            low, high = grid[best - 1], grid[best + 1]
            step = 1e-4 * (high - low) * np.array([-1, 1])
            root = find_bracketed_root(
                lambda u: np.diff(log_value(u + step))[0], low, high, step[1] * 1e-6
            )
            # At a corner, equal heights on either side are not at equal distances.
            for reach in step[1] * np.array([1, 0.1, 0.01, 0.001]):
                log_values = log_value(close := root + reach * np.linspace(-1, 1, 21))
                if log_values.max() > log_values[10] + 1e-12 * (1 + abs(log_values[10])):
                    root = close[np.argmax(log_values)]
        return float(self.axis.transform_point(root)[0])

    def _compute_log_integrand(self, u: Array) -> tuple[Array, Array]:
        x, jacobian = self.axis.transform_points(u)
        computed = self.log_kernel(x.ravel()).reshape(x.shape) + np.log(jacobian)
        return np.where(
            (self.axis.low < x) & (x < self.axis.high) & (computed < np.inf), computed, -np.inf
        ), x

    def _find_peaks(self, log_value: Function) -> list[tuple[float, float, float]]:
        """Return the value, location and width of each local maximum, largest value first."""

        def log_values(rows: Array) -> Array:
            return log_value(np.array([self.axis.to_unconstrained(x) for x in rows[:, 0]]))

        computed = []
        for (x,) in find_starting_points(log_values, [self.axis], self.data):
            centre, width = self.axis.to_unconstrained(x), 1.0
            for _ in range(200):
                grid = centre + width * np.linspace(-1, 1, 9)
                values = log_value(grid)
                best = int(np.argmax(values)) if values.max() > values[4] else 4
                if best in (0, 8):
                    centre, width = grid[best], 3 * width
                elif values[best] - values[best - 1 : best + 2].min() > 0.1 and width > 1e-14 * abs(
                    centre
                ):
                    centre, width = grid[best], width / 3
                else:
                    break
            computed.append((float(values[best]), centre, width))
        return sorted(computed, reverse=True)

    def _build_edges(self, peaks: Sequence[tuple[float, float, float]]) -> Array:
        """Return panel edges, extended until floats cannot resolve the distance to a bound."""
        if self.axis.is_real_line:
            first, last, even = -1e60, 1e60, np.empty(0)
        else:
            width = self.axis.high - self.axis.low
            reach = [
                abs(end) / (width if width < math.inf else 1) * self._end_margin
                for end in self.axis
            ]
            first, last = (
                sign * (-math.log(r) if 0 < r < math.inf else 140)
                for sign, r in zip((-1, 1), reach, strict=True)
            )
            even = np.arange(first, last, 4.0)
        steps = 3.0 ** np.arange(0, 160 if self.axis.is_real_line else 40)
        around = [
            c + sign * (w * steps)[self.axis.is_real_line | (w * steps < 4)]
            for _, c, w in peaks
            for sign in (-1, 1)
        ]
        edges = np.concatenate([[c for _, c, _ in peaks], *around])
        if not self.axis.is_real_line:  # the outermost panels stay equal, for the sake of `_beyond`
            edges = np.concatenate([even, edges[(even[3] < edges) & (edges < even[-4])]])
        edges = sort_unique_values(edges)
        return edges[(first <= edges) & (edges <= last)]

    def _apply_gauss_rule(
        self, function: Function, lows: Array, highs: Array, rule: int = 1
    ) -> Array:
        weights, half = _GAUSS_RULES[rule][1], (highs - lows)[:, None] / 2
        if (key := (lows.tobytes(), highs.tobytes(), rule)) not in self._panels:
            self._panels[key] = self._evaluate_panels(lows, highs, _GAUSS_RULES[rule][0])
        mass, x = self._panels[key]
        values = np.where(mass > 0, mass * function(x.ravel()).reshape(x.shape), 0)
        computed: Array = (values * half) @ weights
        return computed

    def _evaluate_panels(self, lows: Array, highs: Array, nodes: Array) -> tuple[Array, Array]:
        """Return the integrand values and the locations of each panel's `nodes`. If each evaluation
        iterates over a large sample, a panel that underflows at both edges is treated as 0.
        """
        u = lows[:, None] + (highs - lows)[:, None] / 2 * (nodes + 1)
        kept, mass = np.ones(len(u), dtype=bool), np.zeros_like(u)
        if max(map(len, self.data), default=0) > LARGE_SAMPLE_SIZE and len(u) > 1:
            ends = sort_unique_values(np.append(lows, highs))
            is_nil = self._compute_log_integrand(ends)[0] < self.log_peak - 750
            kept = ~(is_nil[ends.searchsorted(lows)] & is_nil[ends.searchsorted(highs)])
        if kept.any():
            mass[kept] = np.exp(self._compute_log_integrand(u[kept])[0] - self.log_peak)
        return mass, self.axis.transform_points(u)[0]

    def _refine_panels(
        self, function: Function, integrate_tail: TailIntegrator | None
    ) -> tuple[Array, Array, Array]:
        """Return the panel edges, the integral over each panel, and the two tail integrals."""
        lows, highs = self.initial_edges[:-1], self.initial_edges[1:]
        fine = self._apply_gauss_rule(function, lows, highs)
        if len(fine) < 3 or not np.isfinite(fine).all():
            raise ArithmeticError("the integrand cannot be resolved in floating point")
        if integrate_tail is None:
            tails = self._extrapolate_tails(fine)
        else:
            ends = self.axis.transform_points(self.initial_edges[[0, -1]])[0]
            tails = np.array(
                [
                    fine[-side] and integrate_tail(side, float(ends[side]), self.log_peak)
                    for side in (0, 1)
                ]
            )
        errors = np.abs(fine - self._apply_gauss_rule(function, lows, highs, 0))
        for _ in range(50):
            size = np.abs(fine).sum()
            if not errors.sum() > TOLERANCE * size or len(lows) > 3000:
                break
            rough = errors > TOLERANCE * size / len(errors)
            middles = (lows[rough] + highs[rough]) / 2
            new = np.concatenate([lows[rough], middles]), np.concatenate([middles, highs[rough]])
            better = self._apply_gauss_rule(function, *new)
            errors = np.concatenate(
                [errors[~rough], np.abs(better - self._apply_gauss_rule(function, *new, 0))]
            )
            lows, highs, fine = (
                np.concatenate([a[~rough], b])
                for a, b in zip((lows, highs, fine), (*new, better), strict=True)
            )
        if errors.sum() <= self.relative_tolerance * size < math.inf:  # as near as rounding allows
            order = np.argsort(lows)
            return np.append(lows[order], highs.max()), fine[order], tails
        raise ArithmeticError("the integral does not converge")

    def _extrapolate_tails(self, panels: Array) -> Array:
        """Return the mass beyond each end of `panels`, where a power-law density makes the panel
        integrals a geometric sequence.
        """
        sizes, tails = np.abs(panels), []
        for last, before, third in (panels[:3], panels[:-4:-1]):
            # A small tail that decays slowly may still add up to much.
            if abs(last) <= TOLERANCE * sizes.sum() * (abs(last) < 0.9 * abs(before)):
                tails.append(0.0)
            elif abs(last) > 0.9999 * abs(before) or (
                abs(last / before - before / third) * abs(last)
                > 1e-7 * sizes.sum() * (1 - last / before) ** 2
            ):
                raise ArithmeticError("a tail is too heavy")
            else:
                tails.append(last**2 / (before - last))
        return np.array(tails)

    def _compute_stretched_cdf(self, u: Array) -> Array:
        inside = np.clip(u, self.edges[0], self.edges[-1])
        panels = np.minimum(np.searchsorted(self.edges, inside, "right"), len(self.masses)) - 1
        nodes, weights = _GAUSS_RULES[1]
        with np.errstate(all="ignore"):
            log_values = self._evaluate_panels(self.edges[panels], inside, nodes)[0]
            mass = log_values @ weights * (inside - self.edges[panels]) / 2
            mass += self.tails[0] + np.append(0, np.cumsum(self.masses))[panels]
            for side in np.flatnonzero(self.tails) if self._has_power_tails else ():
                is_beyond = u > inside if side else u < inside
                beyond = self.tails[side] * np.exp(-self._decay_rates[side] * np.abs(u - inside))
                mass = np.where(is_beyond, self.total - beyond if side else beyond, mass)
        return np.asarray(mass / self.total)


class NumericMassFunction:
    """The same for a kernel on the whole numbers from `low` to `high`."""

    def __init__(
        self,
        log_kernel: Function,
        axis: Axis,
        data: Sequence[Array] = (),
        integrate_tail: TailIntegrator | None = None,
    ) -> None:
        count = min(
            axis.high - axis.low + 1,
            max(2000, MAX_SERIES_TERMS // max(map(len, data), default=1) * 20),
            MAX_SERIES_TERMS,
        )
        self.points = axis.low + np.arange(int(count), dtype=float)
        logs = np.nan_to_num(log_kernel(self.points), nan=-np.inf, neginf=-np.inf)
        if logs.max() > 1e300:
            raise ArithmeticError("a term of the sum is infinite")
        self.tail: NumericDensity | None = None
        log_tail = -math.inf
        is_smooth = len(logs) > 1 and logs[-2] > -np.inf and abs(logs[-1] - logs[-2]) <= 5e-3
        if self.points[-1] < axis.high:
            # A smooth tail that is negligible in the total may not be so in a mean.
            if is_smooth or logs[-1] > logs[-2]:
                rest = Axis(self.points[-1] + 0.5, axis.high + 0.5)
                self.tail = NumericDensity(log_kernel, rest, data, integrate_tail)
                log_tail = self.tail.log_total
            if not is_smooth and logs[-1] > max(logs.max(), log_tail) - 60:
                raise ArithmeticError("the sum has too many terms")
        self.log_total = float(np.logaddexp.reduce(logs, initial=log_tail))
        if not math.isfinite(self.log_total):
            raise ArithmeticError("the kernel is nowhere positive")
        self.probabilities, self.tail_probability = (
            np.exp(logs - self.log_total),
            math.exp(log_tail - self.log_total),
        )
        self.log_kernel = log_kernel
        self.mode: float | None = float(self.points[np.argmax(logs > logs.max() - 1e-12)])
        if self.tail and logs[-1] == logs.max() > logs[-2]:
            self.mode = self.tail.mode and float(np.round(min(self.tail.mode, axis.high)))

    def compute_density(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.exp(np.minimum(self.log_kernel(points) - self.log_total, 700))

    def compute_mean(
        self, function: Function, integrate_tail: TailIntegrator | None = None
    ) -> float:
        kept = self.probabilities > 0
        head = float(self.probabilities[kept] @ function(self.points[kept])) if kept.any() else 0.0
        return head + (
            self.tail_probability * self.tail.compute_mean(function, integrate_tail)
            if self.tail and self.tail_probability
            else 0
        )

    def compute_probability(self, low: float, high: float) -> float:
        """Both ends are included."""
        head = float(self.probabilities[(low <= self.points) & (self.points <= high)].sum())
        return head + (
            self.tail_probability * self.tail.compute_probability(low - 0.5, high + 0.5)
            if self.tail
            else 0
        )

    def compute_quantile(self, share: float) -> float:
        position = int(np.searchsorted(np.cumsum(self.probabilities), share - 1e-12))
        if position < len(self.points) or self.tail is None:
            return float(self.points[min(position, len(self.points) - 1)])
        return float(
            math.ceil(self.tail.compute_quantile(1 - (1 - share) / self.tail_probability) - 0.5)
        )
