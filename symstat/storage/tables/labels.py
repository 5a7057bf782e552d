"""Classification of the columns beside the data: row labels, comments and side tables."""

import re
from collections.abc import Sequence
from itertools import pairwise

from symstat.storage.tables.cells import is_number, is_value
from symstat.storage.tables.layout import Table, get_column_cells

_COMMENT_HEADING = re.compile(r"(?i)comment|note|remark|flag").search
# Words for "total" that mark a summary only in the last rows, and only with the arithmetic.
_FOREIGN_TOTAL = re.compile(
    r"(?i)\W*(?:razem|ogółem|łącznie|celkem|spolu|součet|ukupno|skupaj|összesen|yhteensä|kokku"
    r"|totalt|summa|i alt|soma|toplam|jumlah|итого|всего|сумма|разом|усього|общо|σύνολο"
    r"|合计|总计|合計|總計|総計|합계|المجموع)\W*"
).fullmatch


def is_label_column(table: Table, column_index: int, precedes_data: bool) -> bool:
    """Return whether the column names the rows, so that an empty cell in it sets a row apart.

    Left of the data, that is text or increasing integers; other numbers may be a shorter sample.
    Right of the data, it is three or more distinct texts; other text is a comment.
    """
    filled = [cell.strip() for cell in get_column_cells(table.head, column_index) if cell.strip()]
    is_text = not all(map(is_number, filled))
    if not precedes_data:
        is_comment = _COMMENT_HEADING(table.header[1][column_index]) is not None
        return is_text and not is_comment and len(set(filled)) == len(filled) > 2
    if filled and all(re.fullmatch("[0-9]{1,18}", cell) for cell in filled):
        return all(first <= second for first, second in pairwise(map(int, filled)))
    return is_text


def is_side_table(table: Table, column_index: int, data_columns: Sequence[int]) -> bool:
    """Return whether the column labels the values to its right, as `Mean,20` beside the data."""
    headings, value_index = [heading.strip() for heading in table.header[1]], column_index + 1
    if value_index >= len(headings) or value_index in data_columns:
        return False
    values = get_column_cells(table.head, value_index)
    if not any(is_value(cell) or cell.startswith("=") for cell in values):
        return False
    if not (headings[column_index] or headings[value_index]):
        return True
    if column_index < max(data_columns, default=len(headings)):
        return False
    has_spacer = not "".join(get_column_cells(table.head, column_index - 1)).strip()
    is_shorter = not "".join(table.head[-1][1][column_index:]).strip()
    return has_spacer or is_shorter


def count_footer_labels(first_labels: Sequence[str], last_labels: Sequence[str]) -> int:
    """Return how many of `last_labels` follow the rows whose labels resemble `first_labels`."""
    for index, label in enumerate(last_labels):
        if _FOREIGN_TOTAL(label):
            return len(last_labels) - index
    forms = set(map(_classify_form, first_labels))
    is_regular = [_classify_form(label) in forms for label in reversed(last_labels)]
    return is_regular.index(True) if True in is_regular else len(last_labels)


def _classify_form(label: str) -> str:
    """Return the lexical class of `label`."""
    characters = "".join(filter(str.isalnum, label))
    if not characters:
        return "punctuation"
    if any(map(str.isdigit, characters)):
        return "code"
    if len(characters) == 1:
        return "letter"
    return "upper case" if characters.isupper() else "word"
