"""Newton's method in high precision, from where a search in floats could not conclude.

It distinguishes a distant or degenerate maximum from a supremum at an end and from a flat ridge.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.high_precision import CONTEXT, PreciseFunction
from symstat.numeric.optimise import OptimizationResult, PeakKind
from symstat.numeric.vectorized import Array

MAX_ITERATIONS = 60
MAX_LINEAR_ITERATIONS = 15  # before unbounded coordinates change to a logarithmic scale
HORIZON = 45  # the distance in logarithmic coordinates, a factor of 3e19, that counts as an end
MAX_STEP = 12  # in logarithmic coordinates
STEP_TOLERANCE = 1e-10
NEGLIGIBLE_GAIN = 1e-75

type Vector = list[Number]
type Derivatives = Callable[[Vector], tuple[Array, Array] | None]


@dataclass(frozen=True)
class Coordinate:
    """A map from the real line onto (`low`, `high`). If both are infinite, it is the identity,
    or `scale sinh(u)` where `scale` is given."""

    low: Number
    high: Number
    scale: Number | None = None

    @property
    def is_unbounded(self) -> bool:
        return bool(self.low == -math.inf and self.high == math.inf)

    @property
    def is_linear(self) -> bool:
        return self.is_unbounded and self.scale is None

    def map_forward(self, u: Number) -> tuple[Number, Number, Number]:
        """Return the value at `u`, with its first and second derivatives."""
        if self.is_linear:
            return u, CONTEXT.one, CONTEXT.zero
        if self.is_unbounded:
            value = self.scale * CONTEXT.sinh(u)
            return value, self.scale * CONTEXT.cosh(u), value
        if self.high == math.inf:
            return self.low + (growth := CONTEXT.exp(u)), growth, growth
        if self.low == -math.inf:
            return self.high - (decay := CONTEXT.exp(-u)), decay, -decay
        share, rest = 1 / (1 + CONTEXT.exp(-u)), 1 / (1 + CONTEXT.exp(u))
        derivative = (self.high - self.low) * share * rest
        return self.low + (self.high - self.low) * share, derivative, derivative * (rest - share)

    def map_back(self, value: Number) -> Number:
        """Return the `u` for `value`, which is moved inside the range if rounding left it out."""
        if self.is_unbounded:
            return value if self.scale is None else CONTEXT.asinh(value / self.scale)
        above, below = (
            CONTEXT.log(distance if distance > 0 else abs(value) * 1e-16 or 1e-300)
            if distance < math.inf
            else 0
            for distance in (value - self.low, self.high - value)
        )
        return above - below


class _NewtonStep(NamedTuple):
    """An ascent step, split into the part that a line search may extend and the remainder."""

    extensible: Vector
    fixed: Vector
    units: Vector  # for each coordinate, the length against which a step is small
    flattest: Vector  # the direction of least curvature, of length 1 in `units`
    condition: Number  # the smallest eigenvalue of the Hessian, scaled to a unit diagonal

    def scale_by(self, multiplier: float) -> Vector:
        pairs = zip(self.extensible, self.fixed, strict=True)
        return [multiplier * long + min(multiplier, 1) * short for long, short in pairs]

    @property
    def is_small(self) -> bool:
        pairs = zip(self.scale_by(1), self.units, strict=True)
        return all(abs(change) <= STEP_TOLERANCE * unit for change, unit in pairs)


class _Ascent(NamedTuple):
    status: Literal["converged", "escaped", "stalled", "unfinished"]
    position: Vector
    value: Number
    gain: Number  # of the last iteration
    step: _NewtonStep | None


@dataclass(frozen=True)
class PreciseObjective:
    """`evaluate` gives None outside the feasible set; `differentiate` the gradient and Hessian."""

    evaluate: PreciseFunction
    differentiate: Derivatives
    coordinates: Sequence[Coordinate]

    def refine_peak(self, peak: OptimizationResult) -> OptimizationResult:
        """Return the outcome of continuing the search that ended in `peak`."""
        origin = list(
            map(CONTEXT.mpf, (peak.point if peak.origin is None else peak.origin).tolist())
        )
        objective, start = self, self._to_position(origin)
        has_linear = any(coordinate.is_linear for coordinate in self.coordinates)
        ascent = self._ascend(start, MAX_LINEAR_ITERATIONS if has_linear else MAX_ITERATIONS)
        if ascent.status == "unfinished" and has_linear and ascent.step is not None:
            point, pairs = (
                self._to_point(ascent.position),
                zip(self.coordinates, ascent.step.units, strict=True),
            )
            objective = replace(self, coordinates=[replace(c, scale=unit) for c, unit in pairs])
            start = objective._to_position(origin)
            ascent = objective._ascend(objective._to_position(point), MAX_ITERATIONS)
        if ascent.status == "converged":
            return objective._classify_stationary_point(ascent)
        if ascent.status == "escaped":
            return objective._classify_escape(start, ascent)
        return objective._create_peak("stuck", ascent)

    def _to_point(self, position: Vector) -> Vector:
        return [c.map_forward(u)[0] for c, u in zip(self.coordinates, position, strict=True)]

    def _to_position(self, point: Vector) -> Vector:
        return [c.map_back(x) for c, x in zip(self.coordinates, point, strict=True)]

    def _evaluate_at(self, position: Vector) -> Number:
        value = self.evaluate(self._to_point(position))
        return CONTEXT.ninf if value is None else value

    def _create_peak(
        self, kind: PeakKind, ascent: _Ascent, ends: Sequence[int] = ()
    ) -> OptimizationResult:
        point = self._to_point(ascent.position)
        return OptimizationResult(
            kind,
            np.array(point, dtype=float),
            float(ascent.value),
            tuple(ends),
            precise_point=tuple(point),
            precise_height=ascent.value,
        )

    def _ascend(self, start: Vector, iteration_count: int) -> _Ascent:
        ascent = _Ascent("unfinished", start, self._evaluate_at(start), CONTEXT.inf, None)
        if ascent.value == -math.inf:  # a start may lie on a removable singularity
            start = [u + 1e-12 for u in start]
            ascent = ascent._replace(position=start, value=self._evaluate_at(start))
        short_step_count = 0
        for _ in range(iteration_count):
            step = self._find_step(ascent.position)
            if step is None or ascent.value == -math.inf or short_step_count > 3:
                return ascent._replace(status="stalled")
            multiplier, position, value = self._search_line(ascent, step)
            ascent = _Ascent("unfinished", position, value, value - ascent.value, step)
            if step.is_small and multiplier <= 4:
                return ascent._replace(status="converged")
            if ascent.gain < NEGLIGIBLE_GAIN or self._is_beyond_horizon(start, position):
                return ascent._replace(status="escaped" if multiplier else "stalled")
            short_step_count = short_step_count + 1 if multiplier < 1e-3 else 0
        return ascent

    def _is_beyond_horizon(self, start: Vector, position: Vector) -> bool:
        return any(
            not coordinate.is_linear and min(abs(u - first), abs(u)) > HORIZON
            for coordinate, first, u in zip(self.coordinates, start, position, strict=True)
        )

    def _find_step(self, position: Vector) -> _NewtonStep | None:
        """Return Newton's step, with each eigenvalue of the Hessian made negative."""
        maps = [c.map_forward(u) for c, u in zip(self.coordinates, position, strict=True)]
        point, first, second = (np.array(row, dtype=object) for row in zip(*maps, strict=True))
        if (derivatives := self.differentiate(list(point))) is None:
            return None
        gradient, hessian = derivatives
        hessian = hessian * np.outer(first, first) + np.diag(gradient * second)
        scale = np.array([CONTEXT.sqrt(abs(entry)) or CONTEXT.one for entry in np.diag(hessian)])
        values, vectors = CONTEXT.eigsy(CONTEXT.matrix((hessian / np.outer(scale, scale)).tolist()))
        directions = np.array(vectors.T.tolist(), dtype=object) / scale
        units = np.array(
            [
                min(1 / coordinate_scale, max(abs(x), 1)) if coordinate.is_linear else CONTEXT.one
                for coordinate, coordinate_scale, x in zip(
                    self.coordinates, scale, point, strict=True
                )
            ]
        )
        long, short = np.zeros((2, len(position)), dtype=object)
        for value, direction in zip(values, directions, strict=True):
            component = direction * (direction @ (gradient * first) / max(abs(value), 1e-80))
            if (length := self._measure_step(component)) > 0.2:
                long = long + component / max(1, length / 2)
            else:
                short = short + component
        long, short = (long, short) if long.any() else (short, long)
        lengths = [max(abs(direction / units)) for direction in directions]
        index = min(range(len(lengths)), key=lambda k: abs(values[k]) / lengths[k] ** 2)
        flattest = directions[index] / lengths[index]
        return _NewtonStep([*long], [*short], [*units], [*flattest], min(map(abs, values)))

    def _measure_step(self, step: Sequence[Number]) -> Number:
        """Return the largest change in a logarithmic coordinate."""
        pairs = zip(self.coordinates, step, strict=True)
        return max((abs(change) for c, change in pairs if not c.is_linear), default=0)

    def _search_line(self, ascent: _Ascent, step: _NewtonStep) -> tuple[float, Vector, Number]:
        """Return the best multiplier of `step`, with its position and value; 0 if none gains."""

        def try_multiplier(multiplier: float) -> tuple[float, Vector, Number]:
            changes = step.scale_by(multiplier)
            position = [u + change for u, change in zip(ascent.position, changes, strict=True)]
            return multiplier, position, self._evaluate_at(position)

        trials = (try_multiplier(0.25**power) for power in range(12))
        best = next((trial for trial in trials if trial[2] >= ascent.value), None)
        if best is None:
            return 0, ascent.position, ascent.value
        length = self._measure_step(step.extensible)
        while 1 <= best[0] < 64 and 2 * best[0] * length <= MAX_STEP:
            if (trial := try_multiplier(2 * best[0]))[2] <= best[2]:
                break
            best = trial
        return best

    def _classify_stationary_point(self, ascent: _Ascent) -> OptimizationResult:
        """Return a ridge if a restart nearby ends at another point that is equally high."""
        step = ascent.step
        assert step is not None
        pairs = zip(ascent.position, step.flattest, strict=True)
        nearby = [u + change / 20 for u, change in pairs]
        # Covariates that are collinear but for rounding leave an eigenvalue of about 1e-32.
        if 1e-70 < step.condition < 1e-24 and all(c.is_unbounded for c in self.coordinates):
            other = ascent._replace(position=nearby)
        else:
            other = self._ascend(nearby, MAX_LINEAR_ITERATIONS)
        if other.value > ascent.value + 1e-12:  # a saddle point
            return self.refine_peak(self._create_peak("stuck", other))
        triples = zip(ascent.position, other.position, step.units, strict=True)
        moved = [int(abs(new - old) > 1e-3 * unit) for old, new, unit in triples]
        if any(moved) and other.status == "converged" and other.value > ascent.value - 1e-15:
            return self._create_peak("flat", ascent, moved)
        peak = self._create_peak("top", ascent)
        for index, (coordinate, unit) in enumerate(zip(self.coordinates, step.units, strict=True)):
            resolution = 1e-13 * min(unit * coordinate.map_forward(ascent.position[index])[1], 1)
            if abs(peak.point[index]) < resolution:
                peak.point[index] = 0
        return peak

    def _classify_escape(self, start: Vector, ascent: _Ascent) -> OptimizationResult:
        """Return whether the supremum is a limit at finite ends, is not attained, or is flat."""
        ends = list(map(_find_end, self.coordinates, start, ascent.position, strict=True))
        if not any(ends):
            return self._create_peak("stuck", ascent)
        limits = [
            (x, coordinate.high, coordinate.low)[end]
            for x, coordinate, end in zip(
                self._to_point(ascent.position), self.coordinates, ends, strict=True
            )
        ]
        is_infinite = [abs(limit) == math.inf for limit in limits]
        if ascent.gain > 1e-2:
            return self._create_peak("unbounded", ascent, ends)
        finite_ends = [
            end * (not infinite) for end, infinite in zip(ends, is_infinite, strict=True)
        ]
        flat = self._find_flat_coordinates(ascent.position, finite_ends)
        if any(
            infinite and not is_flat for infinite, is_flat in zip(is_infinite, flat, strict=True)
        ):
            return self._create_peak("unreached", ascent, ends)
        if any(flat):
            return self._create_peak("flat", ascent, flat)
        peak = self._create_peak("edge" if ascent.gain < 1e-6 else "stuck", ascent, ends)
        return peak._replace(point=np.array(limits, dtype=float))

    def _find_flat_coordinates(self, position: Vector, finite_ends: Sequence[int]) -> list[int]:
        """Return 1 for each coordinate that has no effect in the limit at `finite_ends`."""
        if not any(finite_ends):
            return [0] * len(position)
        limit = [u + 80 * end for u, end in zip(position, finite_ends, strict=True)]
        value = self._evaluate_at(limit)

        def is_flat(index: int) -> bool:
            u = position[index]
            values = (
                (u + 0.3, u - 0.7) if abs(u) < 10 or self.coordinates[index].is_linear else (0, 1)
            )
            others = ([*limit[:index], CONTEXT.mpf(new), *limit[index + 1 :]] for new in values)
            return all(abs(self._evaluate_at(other) - value) < 1e-20 for other in others)

        return [int(is_flat(index)) for index in range(len(position))]


def _find_end(coordinate: Coordinate, first: Number, last: Number) -> int:
    """Return 1 or -1 if the move from `first` to `last` heads for that end, and otherwise 0."""
    if coordinate.is_linear:
        is_moving = abs(last) > max(1.5 * abs(first), 1e-30)
    else:
        is_moving = abs(last - first) > 5 and abs(last) > 8
    return int(CONTEXT.sign(last)) if is_moving else 0
