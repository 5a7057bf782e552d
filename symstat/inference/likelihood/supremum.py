"""Combining the peaks of a numerical search with the limits at the ends of the range."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from sympy import Expr

from symstat.inference.likelihood.boundary_limits import BoundaryLimit
from symstat.numeric.arithmetic import Number
from symstat.numeric.optimise import OptimizationResult, PeakKind


def reconcile_maxima(
    peaks: Sequence[OptimizationResult],
    limits: Sequence[BoundaryLimit],
    evaluate: Callable[[Expr], Number | None],
) -> list[OptimizationResult]:
    """Return `peaks`, best first, with each end judged by its limit and not by the search.

    An end that the function rises towards is a candidate. One that it falls towards is not, and
    it proves a higher maximum: unless a peak is that high, the search has failed.
    """
    candidates = list(peaks)
    for approach, limit, end in limits:
        height = -math.inf if limit.value.is_infinite else evaluate(limit.value)
        if not end or not limit.direction or height is None:
            continue
        candidates = [
            p for p in candidates if p.kind in ("top", "flat") or p.boundary_directions != (end,)
        ]
        point = np.array(
            [end * math.inf if approach.point.is_infinite else evaluate(approach.point)],
            dtype=float,
        )
        if limit.direction < 0:
            # A search in floats stalls on rounding errors on its way to such an end.
            candidates = [
                p for p in candidates if p.kind != "stuck" or p.precise_height is not None
            ]
            kind: PeakKind = "unreached" if approach.point.is_infinite else "edge"
            candidates.append(
                OptimizationResult(kind, point, float(height), (end,), precise_height=height)
            )
        elif not any(peak.is_higher_than(height) for peak in candidates):
            candidates.append(
                OptimizationResult("stuck", point, float(height) + 1e-3, precise_height=height)
            )
    return sorted(candidates, key=OptimizationResult.get_rank)
