"""Columns of numbers from a CSV, TSV or xlsx file."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path

from symstat.errors import DataError
from symstat.storage.tables.cells import count_nonempty_cells, is_number, is_value
from symstat.storage.tables.fast_path import FloatColumn, read_uniform_table
from symstat.storage.tables.layout import (
    MAX_TABLE_BYTES,
    Table,
    build_table,
    get_column_cells,
    is_ragged,
    match_headings,
    score_layout,
)
from symstat.storage.tables.markers import Markers
from symstat.storage.tables.numbers import normalize_numbers
from symstat.storage.tables.row_names import (
    check_series_header,
    is_index_column,
    promote_pandas_header,
    resolve_row_names,
)
from symstat.storage.tables.summary_rows import check_summary_rows
from symstat.storage.tables.text import generate_candidate_tables
from symstat.storage.tables.workbook import iterate_sheet_blocks, read_sheets


class Column(list[str]):
    """Numbers as text that float() reads, or as fractions, with the row that each came from."""

    file: str
    rows: Sequence[int]


def read_columns(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Column | FloatColumn]:
    """Return the columns of `path` by name. An `optional` name with no column is omitted."""
    names = [*required, *optional]
    table = _load_table(path, required or optional)
    headings = table.header[1]
    index_by_name: dict[str, int] = {}
    for name in names:
        if len(matches := match_headings(name, headings)) > 1:
            listing = " and ".join(f"{headings[i].strip()!r} (column {i + 1})" for i in matches)
            message = f"{table.location} has several headings for {name}: {listing}."
            raise DataError(message, hint="Rename all but one.")
        if matches:
            index_by_name[name] = matches[0]
    for name in required:
        if name not in index_by_name:
            index_by_name[name] = _find_sole_numeric_column(
                table, name, len(required) == 1 and not index_by_name
            )
    if not index_by_name:
        return {}
    indices = list(index_by_name.values())
    columns, markers = read_uniform_table(table, indices) or _read_cells(table, indices)
    for column in columns:
        column.file = str(path)
        check_summary_rows(table.location, column, column.rows, markers)
    return dict(zip(index_by_name, columns, strict=True))


def _read_cells(table: Table, indices: list[int]) -> tuple[list[Column], Markers]:
    """Return the columns at `indices`, parsed cell by cell, and the table's markers."""
    markers, columns = Markers(table, indices), list[Column]()
    rows, cells = _read_body(table, indices, markers)
    for index, texts in zip(indices, cells, strict=True):
        label = table.header[1][index].strip() or str(index + 1)
        columns.append(column := Column(normalize_numbers(texts, rows, table, label)))
        column.rows = rows[: len(column)]
    return columns, markers


def _load_table(path: Path, names: Sequence[str]) -> Table:
    """Return the sheet, or the split of the text, that best matches the headings `names`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TABLE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    if len(content) > MAX_TABLE_BYTES:
        raise DataError(f"{path} is larger than {MAX_TABLE_BYTES // 10**6} MB.")
    if not content.startswith(b"PK\3\4"):
        tables = list(generate_candidate_tables(content, str(path), names))
        return resolve_row_names(max(tables, key=partial(score_layout, names)), tables, names)
    tables = [
        build_table(f"{path}, sheet {sheet!r}", "", partial(iterate_sheet_blocks, rows), names)
        for sheet, rows in read_sheets(content, str(path)).items()
    ]
    best = max(tables, key=partial(score_layout, names))
    tied_locations = [
        table.location
        for table in tables
        if score_layout(names, table)[:2] == score_layout(names, best)[:2]
    ]
    if len(tied_locations) > 1 and score_layout(names, best)[1]:
        sheets = ", ".join(location.removeprefix(f"{path}, sheet ") for location in tied_locations)
        message = f"{path} has several sheets that could hold the data: {sheets}."
        raise DataError(message, hint="Save the one you want as a file of its own.")
    return promote_pandas_header(best) or best


def _find_sole_numeric_column(table: Table, name: str, is_only_name: bool) -> int:
    """Return the index of the only numeric column as a fallback for `name`, or raise DataError."""
    line, headings = table.header
    width = max((len(cells) for _, cells in table.head), default=0)
    numeric_indices = [
        i for i in range(width) if any(map(is_value, get_column_cells(table.head, i)))
    ]
    numeric_indices = [i for i in numeric_indices if not is_index_column(table, i)]
    if is_only_name and len(numeric_indices) == 1 and (index := numeric_indices[0]) < len(headings):
        # 1,5 and 1 500 are each two numbers, unless a heading shows that there is one column.
        marks = [m for m in ", " if width == 1 and (not line or m in headings[0].strip())]
        ambiguous = [(n, c[0]) for n, c in table.head for m in marks if m in c[0].strip()]
        if ambiguous and is_number(ambiguous[0][1]):
            row_number, cell = ambiguous[0]
            message = f"{table.location}, row {row_number}: {cell!r} may be one number or two."
            raise DataError(message, hint=f"Put the heading {name} above its column.")
        if not line or headings[index].strip():
            check_series_header(table, index, name)
            return index
    if not numeric_indices:
        _read_body(table, [], Markers(table, []))  # a stray quotation mark may be what hides them
    listing = ", ".join(repr(heading.strip()[:40]) for heading in headings[:50] if heading.strip())
    message = f"{table.location} has no column {name}. "
    message += f"Its headings are {listing}." if listing else "It has no headings."
    hint = f"Choose a column with --data {name}=FILE:column, or put the heading {name} above one."
    if not numeric_indices:
        message += " It holds no numbers."
    elif table.separator == "," and width == 2 and not line:
        message += " Its commas may separate two columns, or be decimal commas."
    raise DataError(message, hint=hint)


def _read_body(
    table: Table, column_indices: list[int], markers: Markers
) -> tuple[list[int], list[list[str]]]:
    """Return the row numbers of the nonempty body rows, and their cells at `column_indices`."""
    start, width = table.header[0], len(table.header[1])
    row_numbers: list[int] = []
    columns: list[list[str]] = [[] for _ in column_indices]
    # In a file of one column, pandas writes a missing value as "", which is not an empty line.
    missing_value_row = [""] if width == 1 and table.separator else None
    for lines, rows in table.iterate_blocks():
        is_rectangular = (
            bool(column_indices) and set(map(len, rows)) == {width} and lines[0] > start
        )
        if not (is_rectangular and all(map(str.strip, map(itemgetter(column_indices[0]), rows)))):
            nonempty_rows = [
                (n, row)
                for n, row in zip(lines, rows, strict=True)
                if n > start and (count_nonempty_cells(row) or row == missing_value_row)
            ]
            for line, cells in nonempty_rows:
                if column_indices and is_ragged(table, cells):
                    raise DataError(
                        f"{table.location}, row {line}: "
                        f"expected {width} cells, found {len(cells)}.",
                        hint="Give each column a heading, and quote any cell that contains the "
                        f"separator {table.separator!r}.",
                    )
            lines, rows = (
                [n for n, _ in nonempty_rows],
                [r + [""] * (width - len(r)) for _, r in nonempty_rows],
            )
        for index in markers.other_columns:
            markers.scan_column(index, list(map(itemgetter(index), rows)), len(row_numbers))
        markers.record_last_rows(rows)
        row_numbers.extend(lines)
        for index, column in zip(column_indices, columns, strict=True):
            column.extend(map(itemgetter(index), rows))
    return row_numbers, columns
