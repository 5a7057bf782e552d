"""Points at which some equations hold, by Gauss-Newton steps of least length."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import mpmath

from symstat.numeric.arithmetic import EVALUATION_ERRORS

Residuals = Callable[[Sequence[float]], Sequence[float]]

MAX_STEPS = 25
MAX_STALLED_STEPS = 12  # steps after which a search that is not yet near a root is given up


def linearize_residuals(
    residuals: Residuals, x: Sequence[float]
) -> tuple[Sequence[float], list[list[float]]]:
    """Return `residuals(x)` and their derivatives with respect to relative changes in `x`."""
    here, columns = residuals(x), []
    for index, value in enumerate(x):
        moved = residuals([*x[:index], value + 1e-6 * _get_scale(value), *x[index + 1 :]])
        columns.append([(after - before) * 1e6 for after, before in zip(moved, here, strict=True)])
    return here, [list(row) for row in zip(*columns, strict=True)]


def estimate_root_distance(here: Sequence[float], jacobian: Sequence[Sequence[float]]) -> float:
    """Estimate the relative change in the variables that makes every residual 0. Unlike a residual
    such as `n/theta`, this does not vanish for large theta.
    """
    pairs = zip(here, jacobian, strict=True)
    return max(abs(r) / (sum(map(abs, row)) or 1e-300) for r, row in pairs)


def solve_system(
    residuals: Residuals, start: Sequence[float], farthest: float
) -> list[float] | None:
    x = list(start)
    try:
        for count in range(MAX_STEPS):
            here, jacobian = linearize_residuals(residuals, x)
            if (off := estimate_root_distance(here, jacobian)) < 1e-9:
                return x
            x = _take_damped_step(residuals, x, _compute_minimum_norm_step(here, jacobian))
            if max(map(abs, x)) > farthest or (count > MAX_STALLED_STEPS and off > 1e-2):
                break
    except EVALUATION_ERRORS:
        pass
    return None


def _get_scale(value: float) -> float:
    return max(abs(value), 0.05)


def _compute_minimum_norm_step(here: Sequence[float], jacobian: list[list[float]]) -> list[float]:
    norms = [sum(s * s for s in row) ** 0.5 for row in jacobian]
    rows = [[s / norm for s in row] for row, norm in zip(jacobian, norms, strict=True)]
    weights = [-r / norm for r, norm in zip(here, norms, strict=True)]
    if len(rows) > 1:  # the small ridge lets equations repeat one another
        gram = [[mpmath.fp.fdot(a, b) + 1e-9 * (a is b) for b in rows] for a in rows]
        weights = list(mpmath.fp.lu_solve(mpmath.fp.matrix(gram), mpmath.fp.matrix(weights)))
    return [mpmath.fp.fdot(weights, column) for column in zip(*rows, strict=True)]


def _take_damped_step(residuals: Residuals, x: list[float], step: list[float]) -> list[float]:
    """Advance `x` by a fraction of `step` at which `residuals` remains defined."""
    share = min(1.0, 1.5 / max(map(abs, step)))
    for _ in range(6):
        moved = [
            value + share * change * _get_scale(value)
            for value, change in zip(x, step, strict=True)
        ]
        try:
            residuals(moved)
        except EVALUATION_ERRORS:
            share /= 3
        else:
            return moved
    raise ArithmeticError("no step is possible")


def find_bracketed_root(
    function: Callable[[float], float], low: float, high: float, within: float
) -> float:
    """Find a sign change of `function` between `low` and `high` by Ridders's method, which at least
    halves the bracket per iteration. Importing SciPy's version takes longer than a derivation.
    """
    (a, at_a), (b, at_b), root = (low, function(low)), (high, function(high)), math.inf
    if not (at_a <= 0 <= at_b or at_b <= 0 <= at_a):
        raise ArithmeticError("rounding hides a change of sign")
    while at_a and at_b and abs(b - a) > within and (middle := (a + b) / 2) not in (a, b):
        at_middle = function(middle)
        size = math.hypot(at_middle, math.sqrt(abs(at_a)) * math.sqrt(abs(at_b)))
        last, root = root, middle + (middle - a) * math.copysign(1, at_a) * at_middle / size
        if not math.isfinite(root):
            raise ArithmeticError("a function has no value inside its range")
        if abs(root - last) <= within or (at_root := function(root)) == 0:
            return root
        points = [(a, at_a), (middle, at_middle), (root, at_root), (b, at_b)]
        pairs = pairwise(sorted(points))
        (a, at_a), (b, at_b) = next(p for p in pairs if (p[0][1] < 0) != (p[1][1] < 0))
    return a if abs(at_a) < abs(at_b) else b
