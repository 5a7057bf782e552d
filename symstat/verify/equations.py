"""Comparing equations on their solutions."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symstat.numeric.arithmetic import EVALUATION_ERRORS, FAST
from symstat.numeric.definitions import Definitions
from symstat.numeric.evaluate import Evaluator
from symstat.numeric.roots import (
    Residuals,
    estimate_root_distance,
    linearize_residuals,
    solve_system,
)
from symstat.numeric.sampling import Numbers, Sampler
from symstat.syntax.tree import Add, Neg, Node, Relation
from symstat.verify.claims import Decision, Verdict

REQUIRED_SOLUTIONS = 3  # at which a conclusion must hold
MAX_STARTS = 12
EVALUATION_BUDGET = 60_000


class _Coordinate(NamedTuple):
    """A number that the solver may change: a symbol, or one entry of a column or a matrix."""

    key: str
    row_index: int | None


def decide_entailment(
    premises: Sequence[Relation],
    conclusion: Relation,
    unknowns: Sequence[str],
    sampler: Sampler,
    movable: Sequence[str] | None = None,
) -> Decision:
    """Decide whether `conclusion` holds at every solution of `premises`.

    The `unknowns` are solved for if that can be done, which gives the plainest counterexample.
    Otherwise the `movable` numbers of the point may move, by default all. No range is imposed,
    since a reversible move is sound even where its equation has no admissible root; but positive
    solutions are preferred.
    """
    evaluator = sampler.create_evaluator(Definitions(), FAST)
    evaluator.evaluation_budget = EVALUATION_BUDGET
    choices = [unknowns, movable] if len(unknowns) >= len(premises) else [movable]
    for names in choices:
        results: list[_Solution] = []
        for solution in _find_solutions(premises, conclusion, names, sampler, evaluator):
            results.append(solution)
            refuting = sum(s.is_positive and not s.satisfies_conclusion for s in results)
            if len(results) > REQUIRED_SOLUTIONS or refuting == len(results) == 2:
                break
        positive = [solution for solution in results if solution.is_positive]
        results = positive if len(positive) > 1 else results
        if len(results) > 1:
            failures = [
                solution.numbers for solution in results if not solution.satisfies_conclusion
            ]
            if len(failures) == len(results):
                return Decision(Verdict.FAILS, failures[0])
            return Decision(Verdict.UNDECIDED if failures else Verdict.HOLDS)
    return Decision(Verdict.UNDECIDED)


def find_lost_root(old: Relation, new: Relation, unknown: str, sampler: Sampler) -> Numbers | None:
    """Return a point that solves `old` but not `new`, found by varying only `unknown`."""
    evaluator = sampler.create_evaluator(Definitions(), FAST)
    evaluator.evaluation_budget = EVALUATION_BUDGET
    solutions = _find_solutions([old], new, [unknown], sampler, evaluator)
    return next(
        (solution.numbers for solution in solutions if not solution.satisfies_conclusion), None
    )


class _Solution(NamedTuple):
    numbers: Numbers
    is_positive: bool
    satisfies_conclusion: bool


def _find_solutions(
    premises: Sequence[Relation],
    conclusion: Relation,
    names: Sequence[str] | None,
    sampler: Sampler,
    evaluator: Evaluator,
) -> Iterator[_Solution]:
    for start_index, numbers in enumerate(
        filter(None, map(sampler.sample_point, range(MAX_STARTS)))
    ):
        all_coordinates = _list_coordinates(numbers)
        coordinates = [
            coordinate for coordinate in all_coordinates if names is None or coordinate.key in names
        ]
        try:
            residuals = _build_residuals(premises, coordinates, numbers, evaluator)
            start = _get_values(coordinates, numbers)
            if not coordinates or _is_identity([conclusion], numbers, evaluator):
                continue
            if _is_identity(premises, numbers, evaluator):
                continue
            negate_start = names is not None and start_index % 3 == 2
            # If all coordinates vary, lower-order terms become negligible at large magnitudes.
            max_magnitude = 1e6 if names else 100 * max(map(abs, start))
            x = solve_system(
                residuals, [-value for value in start] if negate_start else start, max_magnitude
            )
            if x is None or (names is None and min(map(abs, x)) < 1e-5):
                continue
            solved = _assign_values(coordinates, x, numbers)
            conclusion_residuals = _build_residuals(
                [conclusion], all_coordinates, solved, evaluator
            )
            root_distance = estimate_root_distance(
                *linearize_residuals(conclusion_residuals, _get_values(all_coordinates, solved))
            )
        except EVALUATION_ERRORS:
            continue
        if (
            not 2e-7 < root_distance < 1e-4
        ):  # on a pole, the distance is the step of the differences, 1e-6
            signed = (
                v for v, s in zip(x, coordinates, strict=True) if not _is_matrix(numbers[s.key])
            )
            yield _Solution(solved, min(signed, default=1) > 0, root_distance <= 2e-7)


def _is_identity(equations: Sequence[Relation], numbers: Numbers, evaluator: Evaluator) -> bool:
    """Return whether `equations` hold at the unsolved point `numbers`. An identity is uninformative
    both as a premise and as a conclusion.
    """
    try:
        sides = [
            [evaluator.compile_tree(side)(dict(numbers)) for side in e.operands] for e in equations
        ]
        return all(abs(a - b) <= max(1e-7 * abs(a), 1e-7 * abs(b), 1e-11) for a, b in sides)
    except EVALUATION_ERRORS:
        return False


def _is_matrix(value: object) -> bool:
    """Return whether `value` is a matrix, by duck typing, to avoid importing NumPy."""
    return hasattr(value, "entries")


def _list_coordinates(numbers: Numbers) -> list[_Coordinate]:
    """Return the variable coordinates of `numbers`, excluding sizes and other integers."""
    results = []
    for key, value in numbers.items():
        if isinstance(value, list) and key.endswith("[i]") and not _is_matrix(value[0]):
            results += [_Coordinate(key, index) for index in range(min(3, len(value)))]
        elif _is_matrix(value):
            results += [_Coordinate(key, index) for index in value.iterate_free_indices()]
        elif isinstance(value, float):
            results.append(_Coordinate(key, None))
    return results


def _get_values(coordinates: Sequence[_Coordinate], numbers: Numbers) -> list[float]:
    return [numbers[key] if index is None else numbers[key][index] for key, index in coordinates]


def _assign_values(
    coordinates: Sequence[_Coordinate], x: Sequence[float], numbers: Numbers
) -> Numbers:
    copies: dict[int, list[float]] = {}  # `x[i]` and `x[j]` are one list, and must stay so
    point: Numbers = {
        key: copies.setdefault(id(value), list(value)) if isinstance(value, list) else value
        for key, value in numbers.items()
    }
    for (key, index), value in zip(coordinates, x, strict=True):
        if index is None:
            point[key] = value
        elif isinstance(point[key], list):
            point[key][index] = value
        elif point[key][index] != value:
            point[key] = point[key].replace_entry(index, value)
    return point


def _build_residuals(
    equations: Sequence[Relation],
    coordinates: Sequence[_Coordinate],
    numbers: Numbers,
    evaluator: Evaluator,
) -> Residuals:
    def build_difference(left: Node, right: Node) -> Node:
        return Add((left, Neg(right)))

    differences = [
        evaluator.compile_tree(build_difference(*equation.operands)) for equation in equations
    ]

    def residuals(x: Sequence[float]) -> list[float]:
        point = _assign_values(coordinates, x, numbers)
        results = (compiled(point) for compiled in differences)
        values = [entry for value in results for entry in getattr(value, "entries", [value])]
        if not all(map(math.isfinite, values)):
            raise OverflowError
        return values

    return residuals
