"""Cells that mark their row as a possible summary: a label such as `Total`, or an empty label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from itertools import compress, count

from symstat.storage.tables.labels import count_footer_labels, is_label_column, is_side_table
from symstat.storage.tables.layout import Table, get_column_cells

MAX_FOOTER_ROW_COUNT = 8
_TOTAL = (
    r"(?:(?:grand |sub-? ?)?total[es]?|totaal|suma?|somm[ae]|(?:zwischen)?summe"
    r"|(?:ins)?gesamt(?:summe|ergebnis)?)"
)
_STATISTIC = r"(?:average|avg|median|sd)"
_END = r"\W*(?:\(.*\)\W*)?"
_KEYWORDS = b"tota|gesamt| sum|summe| somm| mean | std| all |overall|average| avg |median| sd "
_SUM_SIGNS = ("Σ", "∑")
# Letters become lower case, and every other byte a space.
_WORD_BYTES = bytes(byte | 32 if bytes([byte]).isalpha() else 32 for byte in range(256))
_KEYWORD = re.compile(rf"\b(?:{_TOTAL}|{_STATISTIC}|mean|std|stdev|stddev|all|overall)\b").search


class Evidence(Enum):
    """What a label needs besides its text for its row to be a summary."""

    NONE = auto()
    UNIQUE = auto()  # no other row has the label
    TRAILING = auto()  # it is unique, and only labelled rows follow it
    ARITHMETIC = auto()  # the row is the sum or the mean of other rows


# `SD` is also a state, `ALL` a diagnosis, `average` a rating and `Total Recall` a title.
_LABEL_PATTERNS = {
    Evidence.NONE: rf"(?i)\W*(?:{_TOTAL}|mean|std\.? ?dev|(?-i:All|Overall)){_END}",
    Evidence.UNIQUE: rf"(?i).*\W{_TOTAL}{_END}|\W*(?:sub-? ?total|grand total)\b.*",
    Evidence.TRAILING: rf"(?i)\W*(?:(?:{_TOTAL}|{_STATISTIC}|mean|std)\b.*|(?:over)?all{_END})",
    Evidence.ARITHMETIC: rf"(?i)\W*(?:over)?all\b.*|.*\W(?:{_STATISTIC}|mean|all){_END}",
}


def classify_label(label: str) -> Evidence | None:
    """Return the evidence that `label` needs to mark a summary, or None if it never does."""
    if label in _SUM_SIGNS:
        return Evidence.UNIQUE
    if len(label) > 200 or not _KEYWORD(label.lower()):
        return None
    return next((key for key, text in _LABEL_PATTERNS.items() if re.fullmatch(text, label)), None)


def has_keyword(text: bytes) -> bool:
    """Return whether `text` may hold a summary label. This is a fast filter for blocks of rows."""
    words = b" " + text.translate(_WORD_BYTES, b"0123456789") + b" "
    if not text.isascii() and any(sign.encode() in text for sign in _SUM_SIGNS):
        return True
    return not words.isspace() and any(keyword in words for keyword in _KEYWORDS.split(b"|"))


class Markers:
    """The indices of the marked rows of a table's body, collected block by block."""

    def __init__(self, table: Table, data_columns: Sequence[int]) -> None:
        self.table = table
        self.other_columns = [
            index
            for index in range(len(table.header[1]))
            if index not in data_columns and not is_side_table(table, index, data_columns)
        ]
        self.label_columns = [
            index
            for index in self.other_columns
            if is_label_column(table, index, index < min(data_columns, default=0))
        ]
        self.last_rows: list[list[str]] = []
        self.labelled_rows = defaultdict[str, list[int]](list)  # by label
        self.unlabelled_rows = defaultdict[int, list[int]](list)  # by column index

    def record_last_rows(self, rows: Sequence[list[str]]) -> None:
        """Keep the final rows of the body, given its next block."""
        self.last_rows = [*self.last_rows, *rows[-MAX_FOOTER_ROW_COUNT:]][-MAX_FOOTER_ROW_COUNT:]

    def count_footer_rows(self, column_index: int, row_count: int) -> int:
        """Return the number of final rows whose labels differ in form from the earlier labels."""
        # A footer is shorter than the body, so the first half has none of its labels.
        first_labels = get_column_cells(self.table.head[: row_count // 2 + 1], column_index)
        last_labels = [row[column_index] for row in self.last_rows]
        return count_footer_labels(first_labels, last_labels)

    def scan_column(self, column_index: int, cells: Sequence[str], first_row_index: int) -> None:
        """Record the markers among `cells`, a block of one of `other_columns`."""
        distinct = set(cells)
        if column_index in self.label_columns:
            empty = {cell for cell in distinct if not cell.strip(' "\t')}
            if empty:
                indices = compress(count(first_row_index), map(empty.__contains__, cells))
                self.unlabelled_rows[column_index].extend(indices)
        if not has_keyword("\n".join(distinct).encode(errors="replace")):
            return
        labels = {cell: text for cell in distinct if classify_label(text := cell.strip(' "\t'))}
        for offset in compress(count(), map(labels.__contains__, cells)) if labels else ():
            self.labelled_rows[labels[cells[offset]]].append(first_row_index + offset)
