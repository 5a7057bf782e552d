"""A density of two or three variables, integrated on a grid that is fitted to its peak."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from symstat.numeric.optimise import Axis, find_starting_points
from symstat.numeric.vectorized import Array

Function = Callable[[Array], Array]  # of rows of points

REACHES = (5.0, 9.0, 15.0)  # a grid spans the sinh of this many standard deviations
GRID_SIZES = {2: (61, 121, 241, 481), 3: (31, 47, 71)}  # points along each axis
TOLERANCE = 1e-6


class _Grid(NamedTuple):
    points: Array
    log_terms: Array
    is_boundary: NDArray[np.bool_]


class JointDensity:
    """The trapezoidal rule on a sinh scale, refined until two grids agree."""

    def __init__(self, log_kernel: Function, axes: Sequence[Axis], data: Sequence[Array]) -> None:
        self.log_kernel, self.axes = log_kernel, axes
        with np.errstate(all="ignore"):
            self.centre, self.scale_matrix = self._fit_peak(data)
            self._grids: dict[tuple[float, int], _Grid] = {}
            self.log_total = self._integrate(lambda points: np.ones(len(points)))[0]

    def compute_mean(self, function: Function) -> float:
        with np.errstate(all="ignore"):
            return self._integrate(function)[1]

    def _integrate(self, function: Function) -> tuple[float, float]:
        """Return the log total and the mean of `function`, on the first wide enough grid."""
        for reach in REACHES:
            previous = None
            for count in GRID_SIZES[len(self.axes)]:
                if (reach, count) not in self._grids:
                    self._grids[reach, count] = self._build_grid(reach, count)
                points, logs, is_boundary = self._grids[reach, count]
                log_total, shares = float(special.logsumexp(logs)), special.softmax(logs)
                terms = np.where(shares > 0, shares * function(points), 0)
                size, mean = np.abs(terms).sum(), float(terms.sum())
                if np.abs(terms[is_boundary]).sum() > TOLERANCE / 10 * size:
                    break
                if (
                    previous
                    and max(abs(log_total - previous[0]) * size, abs(mean - previous[1]))
                    <= TOLERANCE * size
                ):
                    return log_total, mean
                previous = log_total, mean
            else:
                raise ArithmeticError("the integral does not converge")
        raise ArithmeticError("a tail is too heavy")

    def _compute_log_integrand(self, u: Array) -> tuple[Array, Array]:
        placed = [
            axis.transform_points(column) for axis, column in zip(self.axes, u.T, strict=True)
        ]
        points = np.column_stack([x for x, _ in placed])
        logs = self.log_kernel(points) + sum(np.log(jacobian) for _, jacobian in placed)
        return np.where(np.isfinite(logs), logs, -np.inf), points

    def _fit_peak(self, data: Sequence[Array]) -> tuple[Array, Array]:
        def depth(u: Array) -> float:
            return min(-float(self._compute_log_integrand(u[None])[0][0]), 1e300)

        first = (
            [a.to_unconstrained(x) for a, x in zip(self.axes, row, strict=True)]
            for row in find_starting_points(self.log_kernel, self.axes, data)[:4]
        )
        candidates = [
            optimize.minimize(
                depth, u, method="Nelder-Mead", options={"fatol": 1e-6, "xatol": np.inf}
            )
            for u in first
        ]
        if not candidates:
            raise ArithmeticError("the kernel is nowhere positive")
        best = min(candidates, key=lambda result: result.fun)
        count, steps = len(self.axes), np.ones(len(self.axes))
        for k, unit in enumerate(np.eye(count)):  # a step over which the height falls a little
            for _ in range(60):
                fall = (
                    depth(best.x + steps[k] * unit) + depth(best.x - steps[k] * unit) - 2 * best.fun
                )
                steps[k] *= 0.4 if fall > 0.1 else 2 if fall < 0.005 else 1
        moves = np.diag(steps)
        hessian = np.array(
            [
                [
                    sum(s * t * depth(best.x + s * a + t * b) for s in (1, -1) for t in (1, -1)) / 4
                    for a in moves
                ]
                for b in moves
            ]
        )
        try:
            shape = moves @ np.linalg.cholesky(np.linalg.inv(hessian))
        except np.linalg.LinAlgError:
            raise ArithmeticError("the kernel has no peak") from None
        for other in candidates:
            if (
                other.fun < best.fun + 20
                and np.abs(np.linalg.solve(shape, other.x - best.x)).max() > 8
            ):
                raise ArithmeticError("the kernel has several peaks")
        return best.x, shape

    def _build_grid(self, reach: float, count: int) -> _Grid:
        t, size = np.linspace(-reach, reach, count), len(self.axes)
        z = np.stack(np.meshgrid(*[np.sinh(t)] * size, indexing="ij"), axis=-1).reshape(-1, size)
        widths = reduce(np.add.outer, [np.log(np.cosh(t) * (t[1] - t[0]))] * size).ravel()
        logs, points = self._compute_log_integrand(self.centre + z @ self.scale_matrix.T)
        logs = logs + widths + np.linalg.slogdet(self.scale_matrix)[1]
        # The boundary is a band of fixed width in t, so that its share does not depend on `count`.
        return _Grid(points, logs, np.abs(z).max(axis=1) > np.sinh(reach - 0.3))
