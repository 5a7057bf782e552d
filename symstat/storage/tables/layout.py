"""Finding a table's header, and scoring a split of its text into cells."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from symstat.errors import DataError
from symstat.storage.tables.cells import MISSING, count_nonempty_cells, is_number, is_value

MAX_TABLE_BYTES = 200_000_000
HEAD_ROW_COUNT = 200  # the rows that decide a file's layout
Row = tuple[int, list[str]]
Blocks = Iterator[tuple[Sequence[int], list[list[str]]]]  # row numbers, and those rows' cells


class Table(NamedTuple):
    """A sheet, or a text split at one separator."""

    location: str
    separator: str  # empty for a sheet
    iterate_blocks: Callable[[], Blocks]
    header: Row  # a table without one has empty headings, in row 0
    head: list[Row]
    text: bytes = b""  # the file's content; empty for a sheet


def match_headings(name: str, headings: Sequence[str]) -> list[int]:
    """Return the indices of the `headings` that best match `name`."""
    name = name.strip()
    for normalize in (str, str.strip, lambda text: text.strip().casefold()):
        if indices := [
            i for i, heading in enumerate(headings) if normalize(heading) == normalize(name)
        ]:
            return indices if name else []
    return [] if name.endswith("_i") else match_headings(f"{name}_i", headings)


def get_column_cells(rows: Sequence[Row], index: int) -> list[str]:
    return [cells[index] for _, cells in rows if index < len(cells)]


def build_table(
    location: str, separator: str, iterate_blocks: Callable[[], Blocks], names: Sequence[str]
) -> Table:
    """Return the table of `blocks`, with its header found among the first rows."""
    head: list[Row] = []
    # The right separator meets the same fault again in the body, which reports it.
    with suppress(DataError):
        rows = (
            row
            for block in iterate_blocks()
            for row in zip(*block, strict=True)
            if count_nonempty_cells(row[1])
        )
        head.extend(islice(rows, HEAD_ROW_COUNT))
    header = _find_named_header(head, names, separator) or _infer_header(head)
    return Table(
        location, separator, iterate_blocks, header, [row for row in head if row[0] > header[0]]
    )


def _find_named_header(head: list[Row], names: Sequence[str], separator: str) -> Row | None:
    """Return the row above the first numbers that has the most of `names`, or None."""
    header: Row | None = None
    header_indices: list[int] = []
    spellings = {name.strip().casefold() + end for name in names for end in ("", "_i")}
    for row_index, (line, cells) in enumerate(head):
        if any(is_number(cells[i]) for i in header_indices if i < len(cells)):
            break
        if spellings.isdisjoint(cell.strip().casefold() for cell in cells):
            continue
        indices = [i for name in names for i in match_headings(name, cells)[:1]]
        if not indices or len(indices) < len(header_indices):
            continue
        # An x can also be a word in a title, a group's label, or a mark for a missing value.
        below, (previous, above) = head[row_index + 1 :], head[row_index - 1]
        is_title = separator == " " and all(len(row) != len(cells) for _, row in below[:1])
        is_label = any(map(is_number, cells)) and not any(
            map(is_value, get_column_cells(below, indices[0]))
        )
        is_like_above = previous == line - 1 and count_nonempty_cells(
            above
        ) == count_nonempty_cells(cells)
        is_missing_value = is_like_above and any(map(is_number, above[indices[0] :][:1]))
        if not (is_title or is_label or is_missing_value):
            header, header_indices = (line, cells), indices
    return header


def _infer_header(head: list[Row]) -> Row:
    """Return the row with the most cells in the run of text rows above the first values."""
    text_rows: list[Row] = []
    for line, cells in head:
        if any(is_value(cell) or MISSING(cell.strip()) for cell in cells):
            if not text_rows:
                return 0, [""] * len(cells)
            break
        text_rows = (
            [*text_rows, (line, cells)]
            if text_rows and text_rows[-1][0] == line - 1
            else [(line, cells)]
        )
    header = max(text_rows, key=lambda row: count_nonempty_cells(row[1]), default=(0, [""]))
    if count_nonempty_cells(header[1]) != 1 or len(text_rows) == 1:
        return header
    # Two lines may be a title and a heading, or a heading and a bad value that must not be lost.
    return text_rows[-2]


def is_ragged(table: Table, cells: list[str]) -> bool:
    """Return whether the row `cells` has a width that conflicts with the header of `table`."""
    width = len(table.header[1])
    return (
        len(cells) != width if table.separator == " " else count_nonempty_cells(cells[width:]) > 0
    )


def score_layout(names: Sequence[str], table: Table) -> tuple[int, ...]:
    """Return a sort key that is greater the better `table` matches the file and `names`."""
    headings = table.header[1]
    numbers = "".join(cell for _, cells in table.head for cell in cells if is_number(cell))
    is_one_heading = table.separator == " " and all(is_ragged(table, c) for _, c in table.head)
    return (
        0 if is_one_heading else sum(bool(match_headings(name, headings)) for name in names),
        bool(numbers),
        not any(is_ragged(table, cells) for _, cells in table.head),
        table.separator != " ",
        sum(map(str.isalnum, numbers)),
        len(headings),
    )
