"""Comparing statistics up to a one-to-one function, by the samples that they fail to separate."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from random import Random

import mpmath

from symstat.checker.answers.boundaries import get_entry, list_switches
from symstat.checker.answers.domain import Domain, Slot
from symstat.checker.answers.resolution import get_key, list_keys
from symstat.checker.answers.sampling import draw_simple_points
from symstat.checker.answers.verdicts import select_values
from symstat.checker.diagnostics import Counterexample, Diagnostic
from symstat.numeric.arithmetic import EVALUATION_ERRORS
from symstat.numeric.sampling import Numbers
from symstat.syntax.tree import Node

SAMPLES_PER_GRID = 260
# Observations come from grids on which many different samples have equal sums or products.
_GRIDS = (
    (3, (0, 1, 2, 3, 4)),
    (3, (-3, -2, -1, 0, 1, 2, 3)),
    (3, (1, 2, 3, 5, 6, 7, 9)),
    (3, (0.1, 0.2, 0.3, 0.4, 0.6, 0.8)),
    (2, (1000, 2000, 3000, 4000, 6000)),
    (2, (0.001, 0.002, 0.003, 0.004, 0.006)),
    (5, (0, 1)),
)

type Signature = tuple[str, ...]


def compare_statistics(
    expected: Sequence[Node], actual: Sequence[Node], domain: Domain
) -> Diagnostic:
    """Two statistics are equivalent if they are equal on the same pairs of samples."""
    data_keys = [get_key(range_) for range_ in domain.ranges if range_.observed]
    keys = {*list_keys(*expected, *actual), *data_keys}
    has_merged_samples = not domain.size_keys
    for samples in _draw_sample_groups(domain, data_keys):
        by_expected: dict[Signature, tuple[Signature, Numbers]] = {}
        by_actual: dict[Signature, tuple[Signature, Numbers]] = {}
        for sample in samples:
            with suppress(*EVALUATION_ERRORS):
                first, second = (
                    _compute_signature(trees, sample, domain) for trees in (expected, actual)
                )
                other, twin = by_actual.setdefault(second, (first, sample))
                if other != first:
                    reason = "It is not sufficient: it confuses samples with different likelihoods."
                    return _refute(reason, (twin, other, second), (sample, first, second), keys)
                other, twin = by_expected.setdefault(first, (second, sample))
                if other != second:
                    reason = "It is not minimal: it is not a function of the derived statistic."
                    return _refute(reason, (twin, first, other), (sample, first, second), keys)
                has_merged_samples |= _sort_data(twin, data_keys) != _sort_data(sample, data_keys)
    if has_merged_samples and set(list_switches(actual)) <= set(list_switches(expected)):
        return Diagnostic("correct", "It is a one-to-one function of the derived statistic.")
    return Diagnostic(
        "unchecked", "symstat cannot tell if it is equivalent to the derived statistic."
    )


def _draw_sample_groups(domain: Domain, data_keys: Sequence[str]) -> Iterator[list[Numbers]]:
    """Yield lists of points that differ only in their observations."""
    for base in islice(draw_simple_points(domain), 0, 40, 30):
        for size, grid in _GRIDS:
            choose = partial(_choose_from_grid, base, data_keys, size, grid, Random(size))
            points = (domain.build_point(choose) for _ in range(SAMPLES_PER_GRID))
            unique = {repr(point): point for point in points if point is not None}
            yield list(filter(domain.contains, unique.values()))


def _choose_from_grid(
    base: Numbers,
    data_keys: Sequence[str],
    size: int,
    grid: Sequence[float],
    random: Random,
    slot: Slot,
) -> float:
    if slot.is_size:
        return size
    if slot.key not in data_keys:
        return get_entry(base, slot)
    return random.choice([value for value in grid if slot.low <= value <= slot.high])


def _compute_signature(trees: Sequence[Node], sample: Numbers, domain: Domain) -> Signature:
    """Return the values of `trees` to 40 digits."""
    evaluators = domain.evaluators
    values = (evaluators.evaluate_precisely(tree, sample) for tree in trees)
    numbers = map(evaluators.arithmetic.to_number, values)
    return tuple(mpmath.nstr(number, 40) for number in numbers)


def _sort_data(sample: Numbers, data_keys: Sequence[str]) -> list[object]:
    return [sorted(v) if isinstance(v := sample[key], list) else v for key in data_keys]


def _refute(
    reason: str,
    first: tuple[Numbers, Signature, Signature],
    second: tuple[Numbers, Signature, Signature],
    keys: set[str],
) -> Diagnostic:
    def build_example(
        sample: Numbers, expected: Signature, actual: Signature, again: Counterexample | None = None
    ) -> Counterexample:
        left, right = ([float(value) for value in side] for side in (expected, actual))
        texts = [", ".join(f"{value:.6g}" for value in side) for side in (left, right)]
        text = "the derived statistic is ({}) and yours is ({})".format(*texts)
        return Counterexample(select_values(sample, keys), left, right, again, text)

    return Diagnostic("wrong", reason, build_example(*first, build_example(*second)))
