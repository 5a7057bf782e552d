"""The highest point of a smooth function: a wide scan, then Newton's method from its best points.

Each bounded coordinate is stretched to the whole line, so that a maximum on the boundary and one
that is never reached both show as a climb that does not come to rest.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.vectorized import Array

MAX_STEPS = 200
MAX_STARTS = 12
MAX_SCAN_POINTS = 3000  # points, or fewer for a large sample
SCAN_BUDGET = 20_000_000  # observations times points


class Axis(NamedTuple):
    low: float
    high: float

    @property
    def is_real_line(self) -> bool:
        return math.isinf(self.low) and math.isinf(self.high)

    def transform_points(self, u: Array) -> tuple[Array, Array]:
        """Return the points at the transformed coordinates `u`, and their derivatives."""
        low, high = self
        if self.is_real_line:
            return u, np.ones_like(u)
        if math.isinf(high - low):
            return (
                (low + np.exp(u), np.exp(u))
                if math.isinf(high)
                else (high - np.exp(-u), np.exp(-u))
            )
        share, rest = _compute_logistic(u), _compute_logistic(-u)
        return np.where(u < 0, low + (high - low) * share, high - (high - low) * rest), (
            high - low
        ) * share * rest

    def transform_point(self, u: float) -> tuple[float, float, float]:
        """Return the point at `u` with its first and second derivatives."""
        x, first_derivative = map(
            float,
            self.transform_points(np.asarray(u if self.is_real_line else np.clip(u, -700, 700))),
        )
        if math.isfinite(self.high - self.low):
            return x, first_derivative, -first_derivative * math.tanh(u / 2)
        return (
            x,
            first_derivative,
            0.0
            if self.is_real_line
            else first_derivative
            if math.isinf(self.high)
            else -first_derivative,
        )

    def to_unconstrained(self, x: float) -> float:
        if self.is_real_line:
            return x
        above, below = (math.log(d) if d < math.inf else 0 for d in (x - self.low, self.high - x))
        return above - below

    def generate_candidates(self, landmarks: Array, scales: Array) -> Array:
        steps = np.outer(scales, 10.0 ** np.arange(-3, 3.1, 0.25)).ravel()
        shares = _compute_logistic(np.arange(-9, 9.1, 0.25))
        with np.errstate(invalid="ignore"):
            near = self.low + steps, self.high - steps, self.low + (self.high - self.low) * shares
        grid_values = sort_unique_values(np.concatenate([landmarks, [0.0], steps, -steps, *near]))
        return grid_values[(self.low < grid_values) & (grid_values < self.high)]


type PeakKind = Literal["top", "edge", "unreached", "unbounded", "flat", "stuck"]


class OptimizationResult(NamedTuple):
    """The outcome of a local search.

    `ends` is, for each coordinate, -1 or 1 if the search tends to that end of its axis. For the
    kind `flat`, it is 1 if the coordinate can change without changing the height.
    """

    kind: PeakKind
    point: Array
    value: float
    boundary_directions: tuple[int, ...] = ()
    standard_errors: Array | None = None  # the distance over which the function falls by a half
    origin: Array | None = None  # the last point of the search at which floats were reliable
    precise_point: tuple[Number, ...] | None = None
    precise_height: Number | None = None

    def get_rank(self) -> float:
        """Return a sort key, best first. Between heights equal up to rounding, `kind` decides."""
        priority = {"flat": 3, "top": 2, "stuck": 0}.get(self.kind, 1)
        tolerance = 1e-7 if self.precise_height is None else 1e-10
        return -self.value - (tolerance + 1e-13 * abs(self.value)) * priority

    def is_higher_than(self, objective_value: Number) -> bool:
        if self.precise_height is None:
            return bool(self.value > objective_value - 1e-9)
        return bool(self.precise_height > objective_value)

    def is_same(self, other: OptimizationResult) -> bool:
        if self.kind == other.kind == "top":
            spreads = (
                peak.standard_errors for peak in (self, other) if peak.standard_errors is not None
            )
            tolerance = 1e-3 * next(spreads, 1e-3 * np.abs(self.point))
            return bool((np.abs(self.point - other.point) <= tolerance).all())
        is_level = math.isclose(self.value, other.value, abs_tol=1e-6)
        return (self.kind, self.boundary_directions) == (
            other.kind,
            other.boundary_directions,
        ) and is_level


@dataclass(frozen=True)
class Objective:
    """`heights` takes rows of points. `slopes` gives the gradient and the Hessian at one."""

    compute_values: Callable[[Array], Array]
    compute_derivatives: Callable[[Array], tuple[Array, Array]]
    axes: Sequence[Axis]

    def find_peaks(self, points: Sequence[Array], is_unimodal: bool) -> list[OptimizationResult]:
        """Return the distinct outcomes of a local search from each of `points`, best first."""
        peaks: list[OptimizationResult] = []
        default = np.array([axis.transform_point(0.0)[0] for axis in self.axes])
        for start in [*points, default] if math.isfinite(self.compute_value(default)) else points:
            peak = self.maximize_objective(start)
            if not any(map(peak.is_same, peaks)):
                peaks.append(peak)
            if is_unimodal and peak.kind != "stuck":
                return [peak]
        return sorted(peaks, key=OptimizationResult.get_rank)

    def transform_point(self, u: Array) -> Array:
        """Return the point at `u` with its first and second derivatives."""
        return np.array(
            [axis.transform_point(value) for axis, value in zip(self.axes, u, strict=True)]
        ).T

    def compute_value(self, point: Array) -> float:
        return float(self.compute_values(point[None])[0])

    def maximize_objective(self, start: Array) -> OptimizationResult:
        u = np.array([axis.to_unconstrained(x) for axis, x in zip(self.axes, start, strict=True)])
        is_line = np.array([axis.is_real_line for axis in self.axes])
        trail, objective_value, gain = [u], self.compute_value(start), math.inf
        origin = None
        calm = drift = 0  # steps in a row that gain nothing; that gain little, yet go far
        for _ in range(MAX_STEPS):
            point, first_derivative, bend = self.transform_point(u)
            gradient, hessian = self.compute_derivatives(point)
            hessian = hessian * np.outer(first_derivative, first_derivative) + np.diag(
                gradient * bend
            )
            gradient = gradient * first_derivative
            if not (np.isfinite(gradient).all() and np.isfinite(hessian).all()):
                break
            step = _compute_ascent_step(gradient, hessian)
            step /= max(1, np.abs(step[~is_line]).max(initial=0) / 2)
            noise = 1e-12 * (1 + abs(objective_value))
            for share in 0.25 ** np.arange(16):
                if (
                    new := self.compute_value(self.transform_point(u + share * step)[0])
                ) >= objective_value - noise:
                    break
            else:
                break
            u, objective_value, gain = u + share * step, new, new - objective_value
            calm = calm + 1 if gain < 30 * noise else 0
            trail.append(u)
            is_far = (np.abs(u - trail[0]) > np.where(is_line, 1e8 * (1 + abs(trail[0])), 15)).any()
            if origin is None and (is_far or gain < 1e-4):
                origin = self.transform_point(u)[0]
            outwards = np.array(
                [
                    (a.high if d > 0 else -a.low) == math.inf
                    for a, d in zip(self.axes, step, strict=True)
                ]
            )
            drift = (
                drift + 1
                if gain < 1e-5 and (np.abs(share * step) > 0.5)[outwards & ~is_line].any()
                else 0
            )
            if 3 in (calm, drift):
                break
        return self.classify_result(trail, objective_value, is_calm=gain < 1e-5)._replace(
            origin=origin
        )

    def classify_result(
        self, trail: Sequence[Array], objective_value: float, is_calm: bool
    ) -> OptimizationResult:
        """Classify the result by the next Newton step, which vanishes at a maximum but does not
        shrink when approaching a boundary.
        """
        point, first_derivative, _ = self.transform_point(trail[-1])
        gradient, hessian = self.compute_derivatives(point)
        if np.isfinite(hessian).all() and (np.diag(hessian) < 0).all():
            scale = np.sqrt(-np.diag(hessian))
            unit = -hessian / np.outer(scale, scale)
            if np.linalg.eigvalsh(unit).min() > 1e-11:
                step = np.linalg.solve(unit, gradient / scale) / scale
                covariance = np.linalg.inv(unit) / np.outer(scale, scale)
                spread = np.sqrt(np.diag(covariance))
                size = np.where(
                    [a.is_real_line for a in self.axes],
                    np.abs(point) + 1e-6 * spread,
                    first_derivative,
                )
                # On a plateau the slopes are noise, and the height does not fall as they say.
                nearby = point + 0.01 * np.concatenate(
                    [sign * covariance / spread[:, None] for sign in (1, -1)]
                )
                falls = (objective_value - self.compute_values(nearby)) / 5e-5
                is_curved = ((falls > 0.2) & (falls < 5) | np.isinf(falls)).all() and (
                    np.isfinite(falls).any() or (spread < 1e3 * size).all()
                )
                if (np.abs(step) < 1e-5 * size).all() and is_calm and is_curved:
                    return OptimizationResult(
                        "top", point + step, objective_value, standard_errors=spread
                    )
        moved = trail[-1] - trail[max(0, len(trail) - 4)]
        ends = tuple(
            int(np.sign(change))
            * bool(
                abs(change) > 0.01 * abs(u)
                if axis.is_real_line
                else abs(change) > 0.5 or (abs(u) > 30 and change)
            )
            for axis, change, u in zip(self.axes, moved, trail[-1], strict=True)
        )
        if not any(ends):
            return OptimizationResult("stuck", point, objective_value)
        limit = np.array(
            [(x, a.high, a.low)[end] for x, a, end in zip(point, self.axes, ends, strict=True)]
        )
        is_far = any(
            not a.is_real_line and abs(d) > 15
            for a, d in zip(self.axes, trail[-1] - trail[0], strict=True)
        )
        if np.isinf(limit).any() or not is_calm:
            return OptimizationResult(
                "unreached" if is_calm or is_far else "stuck", point, objective_value, ends
            )
        return OptimizationResult("edge", limit, objective_value, ends)


def find_starting_points(
    objective_value: Callable[[Array], Array], axes: Sequence[Axis], data: Sequence[Array]
) -> Array:
    """Return the best points of a grid scan of `axes`, scaled according to `data`."""
    longest = max(map(len, data), default=1)
    count = max(100, min(MAX_SCAN_POINTS, SCAN_BUDGET // longest))
    levels = np.linspace(0, 1, min(count // 8, 2 * longest - 1))
    spreads = np.array([np.std(column) or abs(column[0]) or 1.0 for column in data])
    values = np.concatenate([_compute_quantiles(column, levels) for column in data] + [np.ones(1)])
    landmarks = np.concatenate([values, np.log(values[values > 0])])
    scales = np.concatenate([[1.0], spreads, spreads**2, 1 / spreads])
    choices = [axis.generate_candidates(landmarks, scales) for axis in axes]
    if not all(map(len, choices)):
        return np.empty((0, len(choices)))
    if len(choices) == 1:
        rows = choices[0][:: math.ceil(len(choices[0]) / count), None]
        objective_values = np.pad(objective_value(rows), 1, constant_values=-np.inf)
        best = np.flatnonzero(
            (objective_values[1:-1] > objective_values[:-2])
            & (objective_values[1:-1] >= objective_values[2:])
        )
        objective_values = objective_values[1:-1]
    else:
        random = np.random.default_rng(0)
        rows = np.column_stack([random.choice(choice, count) for choice in choices])
        objective_values = objective_value(rows)
        batches = np.array_split(np.arange(count), MAX_STARTS)
        best = np.array([batch[np.argmax(objective_values[batch])] for batch in batches])
    best = best[np.isfinite(objective_values[best])]
    return rows[best[np.argsort(-objective_values[best], kind="stable")][:MAX_STARTS]]


def sort_unique_values(values: Array) -> Array:
    """Return the distinct `values`, sorted. `np.unique` and `np.quantile` import masked arrays,
    which takes longer than a fit.
    """
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def _compute_quantiles(values: Array, levels: Array) -> Array:
    return np.interp(levels, np.linspace(0, 1, len(values)), np.sort(values))


def _compute_logistic(u: Array) -> Array:
    small = np.exp(-np.abs(u))
    shares: Array = np.where(u < 0, small, 1) / (1 + small)
    return shares


def _compute_ascent_step(gradient: Array, hessian: Array) -> Array:
    """Return the Newton step, modified to an ascent direction if `hessian` is not negative."""
    scale = np.sqrt(np.abs(np.diag(hessian)))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh(hessian / np.outer(scale, scale))
    step: Array = vectors @ (vectors.T @ (gradient / scale) / np.maximum(np.abs(values), 1e-14))
    return step / scale
