"""Reading a long text table with uniform rows by NumPy.

This module reports no errors. For any irregular table, the caller falls back to the cell parser.
"""

from array import array
from collections.abc import Iterator, Sequence

from symstat.storage.tables.layout import Table
from symstat.storage.tables.markers import MAX_FOOTER_ROW_COUNT, Markers, has_keyword
from symstat.storage.tables.numbers import infer_decimal_marks

MIN_ROW_COUNT = 5000  # below this, importing NumPy costs more than it saves
CHUNK_SIZE = 100_000  # bytes


class FloatColumn(array):  # type: ignore[type-arg]
    """A column, with the row that each number came from."""

    file: str
    rows: Sequence[int]


def read_uniform_table(
    table: Table, column_indices: Sequence[int]
) -> tuple[list[FloatColumn], Markers] | None:
    """Return the columns at `column_indices` and the markers, or None for an irregular table."""
    (start, headings), separator = table.header, table.separator.encode()
    is_long = table.text.count(b"\n", 0, 50 * CHUNK_SIZE) > start + MIN_ROW_COUNT
    if len(separator) != 1 or separator == b" " or not is_long:
        return None
    import numpy as np

    has_points, width = "." in infer_decimal_marks(table), len(headings)
    reads_all_columns = sorted(column_indices) == list(range(width))
    columns, markers = [FloatColumn("d") for _ in column_indices], Markers(table, column_indices)
    for chunk in _iterate_chunks(table.text, start):
        row_count = _count_uniform_rows(chunk, separator, width)
        if not row_count or (not has_points and b"." in chunk):
            return None
        _scan_chunk(chunk, table, markers, len(columns[0]))
        chunk = chunk if has_points or separator == b"," else chunk.replace(b",", b".")
        # NumPy takes as long over the start of a line as over a number, so it gets one long line.
        line = chunk[:-1].replace(b"\n", separator).decode("latin-1") or "?"
        cell_indices = np.arange(row_count)[:, None] * width + column_indices
        selected_indices = None if reads_all_columns else cell_indices.ravel().tolist()
        try:
            values = np.loadtxt(
                [line], delimiter=table.separator, comments=None, usecols=selected_indices, ndmin=1
            )
        except ValueError:
            return None
        if not np.isfinite(values).all():
            return None
        values = values[cell_indices] if reads_all_columns else values.reshape(row_count, -1)
        for column, numbers in zip(columns, values.T, strict=True):
            column.frombytes(numbers.tobytes())
    rows = range(start + 1, start + len(columns[0]) + 1)
    for column in columns:
        column.rows = rows
    return columns, markers


def _scan_chunk(chunk: bytes, table: Table, markers: Markers, first_row_index: int) -> None:
    """Record the markers of a regular chunk, which is split into cells only if it may have any."""
    if not markers.other_columns:
        return
    separator = table.separator.encode()
    last_lines = chunk[:-1].rsplit(b"\n", MAX_FOOTER_ROW_COUNT)[-MAX_FOOTER_ROW_COUNT:]
    markers.record_last_rows([row.decode().split(table.separator) for row in last_lines])
    line = chunk.replace(b"\n", separator)
    has_empty_cell = 2 * separator in separator + line.translate(None, b'" ')
    if (has_empty_cell and markers.label_columns) or has_keyword(chunk):
        cells = line[:-1].decode().split(table.separator)
        for index in markers.other_columns:
            markers.scan_column(index, cells[index :: len(table.header[1])], first_row_index)


def _iterate_chunks(text: bytes, skipped_line_count: int) -> Iterator[bytes]:
    """Yield chunks of whole lines of `text`, after its first `skipped_line_count` lines."""
    offset = 0
    for _ in range(skipped_line_count):
        offset = text.index(b"\n", offset) + 1
    while (end := text.find(b"\n", offset + CHUNK_SIZE, len(text) - CHUNK_SIZE) + 1) > 0:
        yield text[offset:end]
        offset = end
    yield text[offset:].rstrip(b"\n") + b"\n"


def _count_uniform_rows(chunk: bytes, separator: bytes, width: int) -> int:
    """Return the row count if all rows have `width` cells and the same quoting, else 0."""
    delimiters = chunk.translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
    first_row, row_count = delimiters[: delimiters.index(b"\n")], delimiters.count(b"\n")
    cells = first_row.split(separator)
    is_regular = len(cells) == width and set(cells) <= {b"", b'""'}
    return row_count if is_regular and delimiters == (first_row + b"\n") * row_count else 0
