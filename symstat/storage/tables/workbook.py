"""The sheets of an xlsx workbook, as rows of text."""

import io
import re
from collections.abc import Sequence

from symstat.errors import DataError
from symstat.storage.tables.formulas import expose_formulas, get_column_number
from symstat.storage.tables.layout import HEAD_ROW_COUNT, MAX_TABLE_BYTES, Blocks

MAX_CELLS = 50_000_000


def read_sheets(content: bytes, file: str) -> dict[str, Sequence[Sequence[object]]]:
    """Return the rows of each sheet of the workbook `content`, by sheet name."""
    from zipfile import ZipFile

    from python_calamine import CalamineWorkbook

    try:
        source, copy = ZipFile(io.BytesIO(content)), io.BytesIO()
        source.getinfo("xl/workbook.xml")
        if sum(part.file_size for part in source.infolist()) > 5 * MAX_TABLE_BYTES:
            raise DataError(f"{file} is too large when unpacked.", hint="Save the sheet as CSV.")
        with ZipFile(copy, "w") as target:
            for name in dict.fromkeys(source.namelist()):
                xml = source.read(name)
                target.writestr(name, _prepare_sheet(xml, file) if "worksheets/" in name else xml)
        copy.seek(0)
        book = CalamineWorkbook.from_filelike(copy)
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
        return {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets} or {"": []}
    except DataError, KeyboardInterrupt:
        raise
    except BaseException:  # a panic in calamine is no Exception
        message = f"{file} is damaged, or is not an xlsx workbook."
        raise DataError(message, hint="Save it again as xlsx or CSV.") from None


def _prepare_sheet(xml: bytes, file: str) -> bytes:
    """Return a sheet's XML with errors as text, since calamine reads them as empty cells."""
    # calamine allocates the bounding rectangle, and aborts the process if it cannot.
    if _count_spanned_cells(xml) > MAX_CELLS:
        xml = _remove_empty_cells(xml)
    if _count_spanned_cells(xml) > MAX_CELLS:
        raise DataError(f"{file} has cells spread too widely.", hint="Copy the data to a new file.")
    return expose_formulas(xml).replace(b' t="e"', b' t="str"')


def _count_spanned_cells(xml: bytes) -> int:
    """Return an upper bound on the size of the rectangle from A1 that holds every cell."""
    columns = set(re.findall(rb' r="([A-Z]{2,3})\d', xml))
    row_count = max(map(int, re.findall(rb'row r="(\d+)', xml)), default=0)
    return max(map(get_column_number, columns), default=26) * row_count


def _remove_empty_cells(xml: bytes) -> bytes:
    """Remove the cells and rows that have a format and no value, and the declared dimension."""
    for tag in (rb"c", rb"row", rb"dimension"):
        element = rb'<((?:\w+:)?%b)\b[^>]*? r(?:ef)?="[^>]*?(?:/>|>\s*(?:<v ?/>\s*)?</\1>)' % tag
        xml = re.sub(element, b"", xml)
    return xml


def _format_cell(cell: object) -> str:
    """Return a cell as text. The number 1.234 gets a final 0, so that it is not read as 1234."""
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." else text


def iterate_sheet_blocks(rows: Sequence[Sequence[object]]) -> Blocks:
    """Yield the row numbers and the cells of `rows` as text, in blocks."""
    for start in range(0, len(rows), HEAD_ROW_COUNT):
        block = [list(map(_format_cell, row)) for row in rows[start : start + HEAD_ROW_COUNT]]
        yield range(start + 1, start + 1 + len(block)), block
