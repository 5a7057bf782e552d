"""The row names of R and the index of pandas, which are labels and not observations."""

import re
from collections.abc import Sequence
from itertools import pairwise

from symstat.errors import DataError
from symstat.storage.tables.cells import BOOLEAN_VALUES, FRACTION, is_number, is_value
from symstat.storage.tables.layout import Table, get_column_cells, is_ragged, match_headings

_INDEX_HEADING = re.compile(r"|Unnamed: 0(?:\.\d+)?|\.\.\.1|rownames").fullmatch
_ROW_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}").fullmatch
_PANDAS_FLOAT = re.compile(r"-?\d+(?:\.\d+|(?:\.\d+)?e[-+]\d+)").fullmatch
_COUNTER_HEADING = re.compile(r"(?i)#|(?:id|obs|no|nr|index|row|case)\.?").fullmatch
_LEADING_ZERO = re.compile(r"0\d").match


def is_index_column(table: Table, column_index: int) -> bool:
    """Return whether a column has no heading of its own and precedes every column that has."""
    headings = [heading.strip() for heading in table.header[1]]
    is_leading = all(map(_INDEX_HEADING, headings[: column_index + 1]))
    if not is_leading or all(map(_INDEX_HEADING, headings)):
        return False
    return all(map(_is_row_name, get_column_cells(table.head, column_index)))


def promote_pandas_header(table: Table) -> Table | None:
    """Return `table` with its first row as the header, if that row is pandas' `,0,1,...`."""
    if table.header[0] or len(table.head) < 2:
        return None
    header, *body = table.head
    cells = [cell.strip() for cell in header[1]]
    if len(cells) < 2 or cells != ["", *map(str, range(len(cells) - 1))]:
        return None
    if not all(len(row) == len(cells) and _is_row_name(row[0]) for _, row in body):
        return None
    return table._replace(header=header, head=body)


def resolve_row_names(best: Table, candidates: Sequence[Table], names: Sequence[str]) -> Table:
    """Return the candidate split that has row names, or `best` if none has.

    R's `write.table` gives the row names no heading, so its header is one cell short.
    """
    for table in filter(None, map(promote_pandas_header, candidates)):
        return table
    if len(best.header[1]) > 1 and _count_digits(best) and not _has_ragged_row(best):
        return best
    splits = {table.separator: table for table in candidates if _has_short_header(table)}
    if "\t" in splits:  # the split at spaces takes each tab for a space
        splits.pop(" ", None)
    padded = [
        table._replace(header=(table.header[0], ["", *table.header[1]]))
        for table in splits.values()
        if _has_row_names(table)
    ]

    def rank_split(table: Table) -> tuple[int, int]:
        return sum(bool(match_headings(name, table.header[1])) for name in names), _count_digits(
            table
        )

    return max(padded, key=rank_split, default=best)


def check_series_header(table: Table, column_index: int, name: str) -> None:
    """Raise DataError if a column with no header starts with the `0` of an unnamed Series."""
    first, *rest = (cell.strip() for cell in get_column_cells(table.head, column_index))
    if table.header[0] or first != "0" or not rest:
        return
    if all(_PANDAS_FLOAT(cell) or cell.lower() in BOOLEAN_VALUES for cell in rest):
        raise DataError(
            f"{table.location}, row {table.head[0][0]}: '0' may be an observation, or the heading "
            "that pandas gives an unnamed Series.",
            hint=f"If it is a heading, replace it with {name}. If it is an observation, put the "
            f"heading {name} above it.",
        )


def _is_row_name(cell: str) -> bool:
    return bool(_ROW_NUMBER(cell.strip())) or (bool(cell.strip()) and not is_number(cell))


def _has_ragged_row(table: Table) -> bool:
    return any(is_ragged(table, cells) for _, cells in table.head)


def _count_digits(table: Table) -> int:
    numbers = (cell for _, cells in table.head for cell in cells if is_number(cell))
    return sum(map(str.isalnum, "".join(numbers)))


def _has_short_header(table: Table) -> bool:
    """Return whether every row has a label, then one cell per heading, with some numbers."""
    line, headings = table.header
    rows = [cells for _, cells in table.head]
    return (
        bool(line and headings[0].strip())
        and {len(cells) for cells in rows} == {len(headings) + 1}
        and any(cells[-1].strip() for cells in rows)
        and any(is_number(cell) and not FRACTION(cell) for cells in rows for cell in cells[1:])
    )


def _has_row_names(table: Table) -> bool:
    """Return whether the first column of a table with a short header holds row names."""
    labels = [cell.strip() for cell in get_column_cells(table.head, 0)]
    if len(set(labels)) < len(labels):
        return False
    if _is_first_cell_quoted(table):
        return True
    if len(labels) < 2:
        return False
    if all(map(_ROW_NUMBER, labels)):
        return _has_row_numbers(table, list(map(int, labels)))
    return all(re.search(r"\w", label) for label in labels) and not all(map(is_value, labels))


def _is_first_cell_quoted(table: Table) -> bool:
    lines = table.text.split(b"\n", table.head[-1][0])
    return all(lines[line - 1].lstrip().startswith(b'"') for line, _ in table.head)


def _has_row_numbers(table: Table, numbers: list[int]) -> bool:
    """Return whether unquoted integers are row names. Raise DataError if that is ambiguous."""
    rows, separator = [cells for _, cells in table.head], table.separator
    is_default = numbers == list(range(1, len(numbers) + 1))
    is_increasing = all(first < second for first, second in pairwise(numbers))
    if len(rows[0]) == 2 and all(is_number(separator.join(cells)) for cells in rows):
        # Sorted numbers with decimal commas have increasing integer parts too.
        is_zero_based = numbers == list(range(len(numbers)))
        is_plausible = is_default or is_zero_based or (is_increasing and separator == " ")
        if is_plausible and not any(_LEADING_ZERO(cells[1]) for cells in rows):
            raise _build_ambiguity_error(
                table, "one number", "If each row is one number, add the first line sep=;"
            )
        return False
    if (is_default or is_increasing) and not _can_lack_last_heading(table, numbers, is_default):
        return True
    raise _build_ambiguity_error(
        table, "data whose last column has no heading", "Otherwise, give each column a heading."
    )


def _can_lack_last_heading(table: Table, numbers: list[int], is_default: bool) -> bool:
    """Return whether increasing integers in the first column may belong to the first heading."""
    headings = table.header[1]
    if _COUNTER_HEADING(headings[0].strip()) or all(1500 <= number <= 2200 for number in numbers):
        return True
    has_trailing_note = not any(is_value(cells[-1]) for _, cells in table.head)
    return has_trailing_note and not is_default and table.separator != " "


def _build_ambiguity_error(table: Table, other_reading: str, other_hint: str) -> DataError:
    (line, cells), separator = table.head[0], table.separator
    header = separator.join(['""', *table.header[1]])
    return DataError(
        f"{table.location}, row {line}: {separator.join(cells)!r} may be {other_reading}, "
        f"or the row "
        f"name {cells[0]} followed by {separator.join(cells[1:])!r}.",
        hint=f"If the first column holds row names, write the header as {header}\n{other_hint}",
    )
