"""A text file as a table, for each separator that it might have."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, islice

from symstat.errors import DataError, ParseError
from symstat.storage.files import decode_text
from symstat.storage.tables.layout import HEAD_ROW_COUNT, Blocks, Table, build_table, match_headings

CODE_FENCE = re.compile(r"(?m)^```\w*$")
COMMENT = re.compile(r"(?m)^#(?:#* .*|#*[A-Za-z][a-z][^,;|\t\d\n]*|)$")


def generate_candidate_tables(content: bytes, file: str, names: Sequence[str]) -> Iterator[Table]:
    """Decode `content`, and yield its table for each possible separator."""
    try:
        is_plain = content.isascii() and b"\0" not in content
        text = content.decode() if is_plain else decode_text(content, file)
    except ParseError:
        text = "\0"
    if "\0" in text:
        raise DataError(
            f"{file} is neither an xlsx workbook nor text in the encoding UTF-8, Windows-1252, or "
            "UTF-16 with a byte order mark.",
            hint="If it has another encoding, such as Windows-1250, MacRoman or Shift-JIS, or "
            "another format, save it as CSV (UTF-8) or xlsx.",
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = re.sub(r"(?m)^ +$", "", text) if " " in text and " \n" in text else text
    text = CODE_FENCE.sub("", text) if "```" in text else text
    separators = "\t,;| "
    if declared := re.match(r'(?i)"?sep=([^"\n])"?[,;\t]*(?=\n)', text):
        text, separators = text[declared.end() :], declared[1]
    # Comments are blanked, not removed, so that the rows keep their numbers.
    uncommented = (COMMENT.sub("", text) if "#" in text else text).encode()
    for separator in separators:
        table = build_table(
            file, separator, partial(_iterate_text_blocks, uncommented, separator, file), names
        )
        if not table.header[0] and table.head and "#" in text:
            # numpy and gnuplot put the header in the comment just above the numbers.
            line = table.head[0][0] - 1
            comment = text.split("\n", line)[line - 1].lstrip("# ") if line else ""
            cells = comment.split(separator.strip(" ") or None)
            if len(cells) == len(table.header[1]) and any(match_headings(n, cells) for n in names):
                table = table._replace(header=(line, cells))
        yield table._replace(text=uncommented)


def _iterate_text_blocks(text: bytes, separator: str, file: str) -> Blocks:
    """Yield the row numbers and the cells of `text`, in blocks of `HEAD_ROW_COUNT` rows."""
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text), "utf-8")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # Without `strict`, a stray quotation mark swallows the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first, problem = reader.line_num + 1, None
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, HEAD_ROW_COUNT))
        except csv.Error as error:
            problem = "is too long" if "limit" in str(error) else "has a stray quotation mark"
        starts: Sequence[int] = range(first, reader.line_num + 2)
        if len(starts) != len(rows) + 1:
            starts = [*accumulate((1 + "".join(row).count("\n") for row in rows), initial=first)]
        yield starts[:-1], rows
        if problem:
            raise DataError(f"{file}, row {starts[-1]}: a cell {problem}.")
        if not rows:
            return
