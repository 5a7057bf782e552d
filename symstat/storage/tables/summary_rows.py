"""Detection of totals, subtotals and means among the rows of a table."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
lazy import statistics

from symstat.errors import DataError
from symstat.storage.tables.cells import SUMMARY_HINT
from symstat.storage.tables.markers import MAX_FOOTER_ROW_COUNT, Evidence, Markers, classify_label

type Cells = Sequence[str] | Sequence[float]

_PRECISION_SAMPLE_SIZE = 20  # the number of terms from which their precision is inferred
_MEAN_LABEL = re.compile(r"(?i)\b(?:average|avg|mean|overall)\b").search


def check_summary_rows(location: str, cells: Cells, rows: Sequence[int], markers: Markers) -> None:
    """Raise DataError if an entry of the column `cells`, with row numbers `rows`, is a summary."""
    summaries = [
        *_find_labelled_summaries(cells, markers),
        *_find_unlabelled_summaries(cells, rows, markers),
        *_find_footer_summaries(cells, rows, markers),
    ]
    if summaries:
        index, cause = min(summaries, key=lambda summary: summary[0])
        raise DataError(f"{location}, row {rows[index]}: {cause}.", hint=SUMMARY_HINT)


class _GroupSums:
    """Sums over the groups into which candidate summary rows divide a column."""

    def __init__(self, cells: Cells, candidates: Sequence[int]) -> None:
        self.cells, self.candidates = cells, candidates

    @cached_property
    def prefix_sums(self) -> list[float]:
        """The cumulative sums of the column from 0, with each candidate counted as zero."""
        values = list(map(_to_float, self.cells))
        for index in self.candidates:
            values[index] = 0.0
        return list(accumulate(values, initial=0.0))

    def is_summary(self, index: int, is_labelled: bool = False, is_mean: bool = False) -> bool:
        """Return whether the candidate at `index` sums its group or all the rows above it.

        A labelled row may also stand above the rows that it sums.
        """
        rank = bisect_left(self.candidates, index)
        start = self.candidates[rank - 1] + 1 if rank else 0
        stop = self.candidates[rank + 1] if rank + 1 < len(self.candidates) else len(self.cells)
        groups = [(start, index), (0, index)]
        groups += [(index + 1, stop), (index + 1, len(self.cells))] if is_labelled else []
        return any(self._is_group_aggregate(index, *group, is_mean) for group in groups)

    def _is_group_aggregate(self, index: int, start: int, stop: int, is_mean: bool) -> bool:
        excluded = bisect_left(self.candidates, stop) - bisect_left(self.candidates, start)
        if (row_count := stop - start - excluded) < 2 or not (
            value := _to_float(self.cells[index])
        ):
            return False
        total = self.prefix_sums[stop] - self.prefix_sums[start]
        if is_mean:
            return _is_rounded(value, total / row_count)
        terms = map(_to_float, self.cells[start : min(stop, start + _PRECISION_SAMPLE_SIZE)])
        return _is_rounded_sum(value, total, list(terms), row_count)


def _get_rounding_error(value: float) -> float:
    """Return half a unit in the last decimal of `value`, or 0 for an integer."""
    exponent = int(Decimal(repr(value)).normalize().as_tuple().exponent)
    return 10.0**exponent / 2 if exponent < 0 else 0.0


def _is_rounded(value: float, exact: float) -> bool:
    """Return whether `value` equals `exact` to the number of decimals that `value` has."""
    return math.isclose(value, exact, abs_tol=_get_rounding_error(value) * (1 + 1e-9))


def _is_rounded_sum(value: float, total: float, terms: Sequence[float], term_count: int) -> bool:
    """Return whether `value` is `total`, if it and each of the `terms` were rounded separately."""
    error_factor = min(term_count + 1, 2 * math.sqrt(term_count + 2))
    error = min(filter(None, map(_get_rounding_error, [value, *terms])), default=0.0)
    # Integers may be exact counts, so they may differ from their total by only 2%.
    tolerance = error * error_factor or min(error_factor / 2, abs(value) / 50)
    return _is_rounded(value, total) or math.isclose(value, total, abs_tol=tolerance)


def _to_float(cell: str | float) -> float:
    return float(Fraction(cell) if isinstance(cell, str) and "/" in cell else cell)


def _find_labelled_summaries(cells: Cells, markers: Markers) -> Iterator[tuple[int, str]]:
    """Yield the index and the cause for each label that marks a summary."""
    by_label = {
        label: sorted({index for index in indices if index < len(cells)})
        for label, indices in markers.labelled_rows.items()
    }
    sums = _GroupSums(cells, sorted(set[int]().union(*by_label.values())))
    for label, indices in by_label.items():
        if indices and _is_summary_label(label, indices, sums):
            yield indices[0], f"{label!r} marks a summary, not an observation"


def _is_summary_label(label: str, indices: list[int], sums: _GroupSums) -> bool:
    evidence, is_unique = classify_label(label), len(indices) == 1
    labelled_below = len(sums.candidates) - bisect_left(sums.candidates, indices[0])
    is_trailing = is_unique and indices[0] + labelled_below == len(sums.cells)
    return (
        evidence is Evidence.NONE
        or (evidence is Evidence.UNIQUE and is_unique)
        or (evidence is Evidence.TRAILING and is_trailing)
        or all(sums.is_summary(index, True, bool(_MEAN_LABEL(label))) for index in indices)
    )


def _find_unlabelled_summaries(
    cells: Cells, rows: Sequence[int], markers: Markers
) -> Iterator[tuple[int, str]]:
    """Yield the index and the cause for sums that an empty row or an empty label sets apart."""
    causes = [("follows an empty row", _find_isolated_rows(rows))]
    causes += [("has no label", indices) for indices in markers.unlabelled_rows.values()]
    for cause, indices in causes:
        candidates = indices[: bisect_left(indices, len(cells))]
        if candidates == [0] and len(cells) > 3 and _GroupSums(cells, [0]).is_summary(0, True):
            yield 0, f"this is the sum of the rows below it and {cause}, so it may be a total"
        if (index := _find_total(cells, candidates)) is not None:
            yield (
                index,
                (
                    f"{_to_float(cells[index]):.12g} is the sum of the rows above it and {cause}, "
                    "so it may be a total, not an observation"
                ),
            )


def _find_footer_summaries(
    cells: Cells, rows: Sequence[int], markers: Markers
) -> Iterator[tuple[int, str]]:
    """Yield the index and the cause for a sum or a mean in a final group that is set apart."""
    first_index = max(2, len(cells) - MAX_FOOTER_ROW_COUNT)
    footers = [
        (index, "follows an empty row", True)
        for index in range(first_index, len(cells))
        # In a file with an empty row after most rows, one more sets nothing apart.
        if rows[index] - rows[index - 1] > 1 and rows[index - 1] - rows[0] < 1.5 * (index - 1)
    ]
    for column_index in markers.label_columns:
        start = len(cells) - markers.count_footer_rows(column_index, len(cells))
        is_unlabelled = markers.unlabelled_rows.get(column_index, [])[:1] == [start]
        cause = "has no label" if is_unlabelled else "has a label unlike theirs"
        footers += [(start, cause, is_unlabelled)] if first_index <= start < len(cells) else []
    for start, cause, allows_mean in footers:
        values = list(map(_to_float, cells))
        if summary := _match_footer(values[:start], values[start:], allows_mean):
            index, statistic = start + summary[0], summary[1]
            description = f"{values[index]:.12g} is the {statistic} of the rows above it"
            yield index, f"{description} and {cause}, so it may be a summary, not an observation"


def _match_footer(
    body: Sequence[float], footer: Sequence[float], allows_mean: bool
) -> tuple[int, str] | None:
    """Return the offset and the name of the sum or the mean of `body` in `footer`.

    A second sample can contain either by chance, so a mean, or the sum of only two values, counts
    only if all of `footer` consists of statistics of `body`.
    """
    if len(set(body)) == 1 and set(footer) == set(body):
        return None
    total, terms = math.fsum(body), body[:_PRECISION_SAMPLE_SIZE]
    sums = [
        offset
        for offset, value in enumerate(footer)
        if value and value not in body and _is_rounded_sum(value, total, terms, len(body))
    ]
    if sums and len(body) > max(2, len(footer)):
        return sums[0], "sum"
    means = [i for i, value in enumerate(footer) if value and _is_rounded(value, total / len(body))]
    means = means if allows_mean and len(body) > 2 else []
    if not (means or (sums and len(footer) > 1)):
        return None
    expected = _compute_statistics(body)
    if all(any(_is_rounded(value, exact) for exact in expected) for value in footer):
        return (sums[0], "sum") if sums else (means[0], "mean")
    return None


def _compute_statistics(values: Sequence[float]) -> list[float]:
    """Return the statistics of `values` that a spreadsheet's footer commonly lists."""
    variances = [statistics.variance(values), statistics.pvariance(values)]
    deviations = [*map(math.sqrt, variances), math.sqrt(variances[0] / len(values))]
    locations = [statistics.fmean(values), statistics.median(values), min(values), max(values)]
    return [math.fsum(values), len(values), *locations, *variances, *deviations]


def _find_total(cells: Cells, candidates: list[int]) -> int | None:
    """Return the index of the first subtotal, or of a final total, among `candidates`.

    Among many candidates some are sums by chance, so subtotals count only if all are sums.
    """
    if not candidates or 2 * len(candidates) > len(cells):
        return None
    if all(map(_GroupSums(cells, candidates).is_summary, candidates)):
        return candidates[0]
    last = len(cells) - 1
    if candidates[-1] == last and _GroupSums(cells, [last]).is_summary(last):
        return last
    # A total may be followed by other statistics, such as the mean.
    is_footer = candidates[0] + len(candidates) == len(cells)
    is_total = is_footer and _GroupSums(cells, candidates).is_summary(candidates[0])
    return candidates[0] if is_total else None


def _find_isolated_rows(rows: Sequence[int]) -> list[int]:
    """Return the indices of the rows that follow an empty row and precede another, or the end."""
    if rows[-1] - rows[0] < len(rows):
        return []
    starts = [index for index in range(1, len(rows)) if rows[index] - rows[index - 1] > 1]
    return [
        start
        for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True)
        if stop == start + 1
    ]
