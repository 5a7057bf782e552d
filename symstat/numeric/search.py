"""The candidates for the maximum of a formula: a search in floats, confirmed in high precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from symstat.numeric.arithmetic import Number
from symstat.numeric.calculator import Calculator
from symstat.numeric.high_precision import CONTEXT, PreciseCompiler
from symstat.numeric.optimise import Axis, Objective, OptimizationResult, find_starting_points
from symstat.numeric.refinement import Coordinate, PreciseObjective, Vector
from symstat.numeric.starting_points import find_global_starts
from symstat.numeric.vectorized import Array, BatchEvaluator
from symstat.syntax.tree import ONE, Add, Call, Neg, Node, map_children

MAX_REFINEMENTS = 4
MAX_CHECKED_ROWS = 100  # up to which every maximum from floats is checked in high precision
MAX_REFINED_ROWS = 5000  # distinct observations
MAX_REFINED_ROWS_IF_CONCAVE = 300
MAX_REFINED_ROWS_IF_RISING = 20_000  # where only a refinement can confirm a supremum at infinity


@dataclass(frozen=True)
class MaximumSearch:
    """`objective` is maximised over `variables` where each of `gaps` is non-negative."""

    variables: Sequence[Node]
    objective: Node
    gradient: Sequence[Node]
    hessian: Sequence[Node]  # the upper triangle, by rows
    gaps: Sequence[Node]
    bounds: Sequence[tuple[Node | None, Node | None]]  # of each variable; None if infinite
    is_unimodal: bool
    calculator: Calculator

    @cached_property
    def compiler(self) -> PreciseCompiler:
        return PreciseCompiler(self.variables, self.calculator)

    @cached_property
    def axes(self) -> list[Axis]:
        def evaluate_bound(bound: Node | None, default: float) -> float:
            return default if bound is None else float(self.calculator.compute_value(bound) or 0)

        return [
            Axis(evaluate_bound(low, -math.inf), evaluate_bound(high, math.inf))
            for low, high in self.bounds
        ]

    @cached_property
    def _surface(self) -> BatchEvaluator:
        return BatchEvaluator(self.variables, self.calculator)

    @cached_property
    def _derivatives(self) -> list[Node]:
        return list(map(_avoid_cancellation, [*self.gradient, *self.hessian]))

    @cached_property
    def landscape(self) -> Objective:
        values = self._surface.compile_formulas([_avoid_cancellation(self.objective), *self.gaps])
        derivatives = self._surface.compile_formulas(self._derivatives)

        def evaluate(rows: Array) -> Array:
            table = values(rows)
            is_feasible = (table[:, 1:] >= 0).all(axis=1) & np.isfinite(table[:, 0])
            return np.where(is_feasible, table[:, 0], -np.inf)

        return Objective(
            evaluate, lambda point: self._unpack_derivatives(derivatives(point[None])[0]), self.axes
        )

    @cached_property
    def precise_objective(self) -> PreciseObjective:
        compiler = self.compiler
        objective, *gaps = map(
            compiler.compile_tree, [_avoid_cancellation(self.objective), *self.gaps]
        )
        derivatives = list(map(compiler.compile_tree, self._derivatives))

        def evaluate(point: Sequence[Number]) -> Number | None:
            values = (gap(point) for gap in gaps)
            return objective(point) if all(v is not None and v >= 0 for v in values) else None

        def differentiate(point: Vector) -> tuple[Array, Array] | None:
            values = [derivative(point) for derivative in derivatives]
            return None if None in values else self._unpack_derivatives(np.array(values))

        def evaluate_bound(bound: Node | None, default: Number) -> Number:
            return default if bound is None else compiler.evaluate_constant(bound)

        coordinates = [
            Coordinate(evaluate_bound(low, CONTEXT.ninf), evaluate_bound(high, CONTEXT.inf))
            for low, high in self.bounds
        ]
        return PreciseObjective(evaluate, differentiate, coordinates)

    def _unpack_derivatives(self, values: Array) -> tuple[Array, Array]:
        count = len(self.variables)
        hessian = np.zeros((count, count), dtype=values.dtype)
        hessian[np.triu_indices(count)] = values[count:]
        return values[:count], hessian + np.triu(hessian, 1).T

    def find_peaks(self) -> list[OptimizationResult]:
        """Return the distinct outcomes of the search, best first."""
        landscape, data = self.landscape, self._surface.scales
        with np.errstate(all="ignore"):
            points = list(find_starting_points(landscape.compute_values, self.axes, data))
            if not self.is_unimodal:
                points += list(find_global_starts(landscape.compute_values, self.axes, data))
            peaks = landscape.find_peaks(points, self.is_unimodal)
            if peaks and self._is_confirmed(peaks[0]):
                return peaks
            if self._count_distinct_rows() > self._get_max_refined_rows(peaks):
                return list(map(self._distrust_escape, peaks))
            origin = np.array([axis.transform_point(0.0)[0] for axis in self.axes])
            return self._refine_peaks(peaks or [OptimizationResult("stuck", origin, -math.inf)])

    def _get_max_refined_rows(self, peaks: Sequence[OptimizationResult]) -> int:
        if self.is_unimodal:
            return MAX_REFINED_ROWS_IF_CONCAVE
        is_rising = len(self.variables) > 1 and any(peak.kind == "unreached" for peak in peaks)
        return MAX_REFINED_ROWS_IF_RISING if is_rising else MAX_REFINED_ROWS

    def _distrust_escape(self, peak: OptimizationResult) -> OptimizationResult:
        """Without concavity, floats cannot tell a supremum at infinity from a distant maximum."""
        is_trusted = self.is_unimodal or peak.kind != "unreached"
        return peak if is_trusted else peak._replace(kind="stuck")

    def _count_distinct_rows(self) -> int:
        columns = self._surface.columns.values()
        heads = (column[: 20 * MAX_REFINED_ROWS].tolist() for column in columns)
        return len(set(zip_longest(*heads)))

    def _is_confirmed(self, peak: OptimizationResult) -> bool:
        """Return whether `peak` is a maximum that rounding errors cannot have displaced."""
        if peak.kind != "top" or peak.standard_errors is None:
            return False
        distances = [min(x - a.low, a.high - x) for a, x in zip(self.axes, peak.point, strict=True)]
        if (peak.standard_errors > 30 * np.array(distances)).any():
            return self._count_distinct_rows() > MAX_REFINED_ROWS_IF_CONCAVE
        if self._surface.sample_size > MAX_CHECKED_ROWS:
            return True
        values = self._surface.compile_multiprecision([self.objective, *self.gradient])(
            peak.point[None]
        )[0]
        tolerances = 1e-8 + 1e-14 * np.abs(peak.point) / peak.standard_errors
        is_stationary = (np.abs(values[1:]) * peak.standard_errors < tolerances).all()
        return bool(is_stationary) and math.isclose(values[0], peak.value, abs_tol=1e-7)

    def _refine_peaks(self, peaks: Sequence[OptimizationResult]) -> list[OptimizationResult]:
        """Replace each unconfirmed peak that could be the highest by its refinement."""
        objective, refinement_count = self.precise_objective, 0
        results = [peak for peak in peaks if self._is_confirmed(peak)]
        for peak in (peak for peak in peaks if not any(peak is other for other in results)):
            resolved = [other for other in results if other.kind != "stuck"]
            best = max(resolved, key=lambda other: other.value, default=None)
            height = objective.evaluate([*(peak.point if peak.origin is None else peak.origin)])
            margin = 1e-2 if best is not None and best.kind in ("top", "edge") else -1e-7
            if best is not None and (height is None or height < best.value - margin):
                continue
            if (refinement_count := refinement_count + 1) > MAX_REFINEMENTS:
                break
            refined = objective.refine_peak(peak)
            if refined.kind == "unbounded":
                return [refined]
            if not any(map(refined.is_same, results)):
                results.append(refined)
        return sorted(results, key=OptimizationResult.get_rank)


def _avoid_cancellation(node: Node) -> Node:
    """Replace `1 - Phi(z)` by `Phi(-z)`, which keeps its digits in the tail."""
    match node:
        case Add((one, Neg(Call("Phi", (z,))))) if one == ONE:
            return Call("Phi", (Neg(z),))
        case Add((Call("Phi", (z,)), Neg(one))) if one == ONE:
            return Neg(Call("Phi", (Neg(z),)))
    return map_children(node, _avoid_cancellation)
