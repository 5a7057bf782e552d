"""Starting points for maximising a function that may have many narrow peaks."""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from symstat.numeric.optimise import SCAN_BUDGET, Axis, sort_unique_values
from symstat.numeric.vectorized import Array

START_COUNT = 6
BRACKET_COUNT = 48  # local maxima of a one-dimensional scan that are narrowed down
ISLAND_SIZE = 24  # members of one population of the differential evolution
GENERATION_COUNT = 60

type Evaluate = Callable[[Array], Array]


def find_global_starts(evaluate: Evaluate, axes: Sequence[Axis], data: Sequence[Array]) -> Array:
    """Return rows of points near the highest peaks of `evaluate`, guided by the columns `data`."""
    budget = SCAN_BUDGET // max(map(len, data), default=1)
    landmarks = _collect_landmarks(data)
    if len(axes) == 1:
        return _scan_landmarks(evaluate, axes[0], landmarks, budget)
    return _evolve_populations(evaluate, axes, landmarks, data, budget // 4)


def _collect_landmarks(data: Sequence[Array]) -> Array:
    """Return the values at which one observation may be fitted exactly."""
    pairs = [(a, b) for a, b in permutations(data[:3], 2) if len(a) == len(b)]
    values = np.concatenate([[1.0], *data, *(a / b for a, b in pairs), *(a - b for a, b in pairs)])
    values = np.concatenate([values, np.log(values[values > 0])])
    return sort_unique_values(values[np.isfinite(values)])


def _scan_landmarks(evaluate: Evaluate, axis: Axis, landmarks: Array, budget: int) -> Array:
    """Scan every landmark and midpoint, and narrow the bracket of each high local maximum."""
    grid = landmarks[(axis.low < landmarks) & (landmarks < axis.high)]
    if len(grid) < 2 or budget < 1000:
        return np.empty((0, 1))
    grid = grid[:: -(-2 * len(grid) // budget)]
    grid = sort_unique_values(np.concatenate([grid, (grid[1:] + grid[:-1]) / 2]))
    values = np.pad(evaluate(grid[:, None]), 1, constant_values=-np.inf)
    indices = np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    if not len(indices):
        return np.empty((0, 1))
    indices = indices[np.argsort(-values[indices + 1], kind="stable")[:BRACKET_COUNT]]
    padded = np.pad(grid, 1, mode="edge")
    brackets = np.column_stack([padded[indices + shift] for shift in range(3)])
    rows = np.arange(len(indices))[:, None]
    for _ in range(4):
        low, centre, high = brackets.T
        points = np.hstack(
            [np.linspace(low, centre, 4, axis=1), np.linspace(centre, high, 4, axis=1)[:, 1:]]
        )
        values = evaluate(points.reshape(-1, 1)).reshape(points.shape)
        best = np.argmax(values, axis=1)[:, None]
        brackets = points[rows, np.clip(best + np.arange(-1, 2), 0, 6)]
    return brackets[np.argsort(-values.max(axis=1), kind="stable")[:START_COUNT], 1:2]


def _evolve_populations(
    evaluate: Evaluate, axes: Sequence[Axis], landmarks: Array, data: Sequence[Array], budget: int
) -> Array:
    """Return the best member of each of several independent differential evolutions."""
    island_count = min(2 * START_COUNT, budget // (ISLAND_SIZE * GENERATION_COUNT))
    scales = np.array([1.0, *(np.std(column) or 1.0 for column in data)])
    choices = [_collect_choices(axis, landmarks, scales) for axis in axes]
    if not island_count or not all(map(len, choices)):
        return np.empty((0, len(axes)))
    random, shape = np.random.default_rng(0), (island_count, ISLAND_SIZE)

    # Far outside the range of the choices, rounding errors would pass for peaks.
    margins = np.array(
        [100 * np.ptp(c) if a.is_real_line else 3 for a, c in zip(axes, choices, strict=True)]
    )
    lowest, highest = np.min(choices, axis=1) - margins, np.max(choices, axis=1) + margins

    def draw_members() -> Array:
        return np.stack([random.choice(axis_choices, shape) for axis_choices in choices], axis=-1)

    def to_points(members: Array) -> Array:
        rows = members.reshape(-1, len(axes))
        return np.column_stack(
            [axis.transform_points(u)[0] for axis, u in zip(axes, rows.T, strict=True)]
        )

    members, islands = draw_members(), np.arange(island_count)[:, None]
    values = evaluate(to_points(members)).reshape(shape)
    for _ in range(GENERATION_COUNT):
        first, second, third = members[islands, random.integers(ISLAND_SIZE, size=(3, *shape))]
        trials = first + random.uniform(0.3, 0.9, (*shape, 1)) * (second - third)
        trials = np.where(random.random(trials.shape) < 0.85, trials, members)
        trials = np.where(random.random(trials.shape) < 0.15 / len(axes), draw_members(), trials)
        trials = np.clip(trials, lowest, highest)
        trial_values = evaluate(to_points(trials)).reshape(shape)
        is_better = trial_values > values
        members[is_better], values[is_better] = trials[is_better], trial_values[is_better]
    best = to_points(members[islands, np.argmax(values, axis=1)[:, None]])
    is_inside = np.all([(a.low < x) & (x < a.high) for a, x in zip(axes, best.T, strict=True)], 0)
    order = np.argsort(-values.max(axis=1), kind="stable")
    is_usable = is_inside & np.isfinite(values.max(axis=1))
    return np.asarray(best[order[is_usable[order]][:START_COUNT]])


def _collect_choices(axis: Axis, landmarks: Array, scales: Array) -> Array:
    """Return stretched coordinates to draw from: half are landmarks, and half a general grid."""
    inside = landmarks[(axis.low < landmarks) & (landmarks < axis.high)]
    groups = inside, axis.generate_candidates(np.empty(0), scales)
    if not len(groups[1]):
        return np.empty(0)
    groups = inside if len(inside) else groups[1], groups[1]
    values = np.concatenate([g[np.linspace(0, len(g) - 1, 200).astype(int)] for g in groups])
    return np.array([axis.to_unconstrained(value) for value in values.tolist()])
