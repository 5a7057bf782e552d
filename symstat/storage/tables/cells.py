"""Classification of a table's cells as numbers, dates and missing values."""

import re
from collections.abc import Sequence

PLAIN_NUMBERS = re.compile(
    r"(?:[-+]?+(?:\d{1,99}+\.?+\d{0,99}+|\.\d{1,99}+)(?:[eE][-+]?+\d\d?)?+\n)*+", re.A
)
NUMBER = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[G ']\d{3})+)(?:D\d*)?|D\d+)(?:[eE][-+]?\d{1,3})?"
GROUP_SEPARATORS = {".": ",", ",": "."}
NUMBER_MATCHERS = {
    mark: re.compile(NUMBER.replace("D", f"[{mark}]").replace("G", group), re.A).fullmatch
    for mark, group in GROUP_SEPARATORS.items()
}
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}").fullmatch
FRACTION = re.compile(r"[-+]?[0-9]+/[1-9][0-9]*").fullmatch
BOOLEAN_VALUES = {"true": "1", "false": "0"}
ASCII_TRANSLATION = str.maketrans(
    "−–’\xa0\u2009\u202f０１２３４５６７８９．－", "--'   0123456789.-"
)
DATE = re.compile(r"\d{1,4}([-/.])\w{1,3}\1\d{2,4}\b|\d+:\d\d").match
MALFORMED_NUMBER = re.compile(r"\W{0,3}\d[\W\d]*+[^\W\d]{0,2}[\W\d]*").fullmatch  # <5, 3 kg, 1O
MISSING = re.compile(r"(?i)n/?a|n\.[ad]\.|nan|null|none|missing|-?inf|[-—.?*]+|#\S+[!?A]").fullmatch
SUMMARY_HINT = (
    "Delete the row. To keep it as an observation, make it like the other rows: a number and not "
    "a formula, an ordinary label if they have one, and no empty row above it."
)


def normalize_cell(cell: str) -> str:
    """Return `cell` stripped, with Unicode digits, signs and spaces converted to ASCII."""
    return cell.strip() if cell.isascii() else cell.translate(ASCII_TRANSLATION).strip()


def is_number(cell: str) -> bool:
    """Return whether `cell` is a decimal with either mark, a fraction or a Boolean."""
    cell = normalize_cell(cell)
    return (
        any(matches(cell) for matches in (*NUMBER_MATCHERS.values(), FRACTION))
        or cell.lower() in BOOLEAN_VALUES
    )


def is_value(cell: str) -> bool:
    """Return whether `cell` is a number, or a malformed one such as `<5` or `3 kg`."""
    return is_number(cell) or bool(MALFORMED_NUMBER(cell.strip()) and not DATE(cell.strip()))


def count_nonempty_cells(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))
