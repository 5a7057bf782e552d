"""The formula cells of a worksheet that are not observations."""

import re

_FORMULA_CELL = re.compile(
    rb"<c(?P<attributes> [^>]*)>\s*<f\b(?P<options>[^>]*?)(?:/>|>(?P<formula>[^<]*)</f>)"
    rb"\s*(?:<v ?/>|<v>(?P<value>[^<]*)</v>)?\s*</c>"
)
_AGGREGATE = re.compile(
    rb"(?i)\b(?:SUM|SUBTOTAL|AGGREGATE|AVERAGE|MEDIAN|STDEV|VAR|COUNT|MIN|MAX)[\w.]*\("
)
_RANGE = re.compile(rb"(?<![!\w])([A-Z]{1,3})\d*:([A-Z]{1,3})\d*")
_TABLE_COLUMN = re.compile(rb"(?i)(?:SUBTOTAL\(\d+,|SUM\(|AVERAGE\()\w*\[[^@#\[\]]+\]\)")


def get_column_number(letters: bytes) -> int:
    """Return the 1-based number of a column such as `AB`."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def expose_formulas(xml: bytes) -> bytes:
    """Replace each summary of its own column, and each uncalculated formula, by a text cell."""
    shared_summaries: dict[bytes, bytes] = {}

    def replace_cell(cell: re.Match[bytes]) -> bytes:
        reference = re.search(rb' r="([A-Z]+)\d+"', cell["attributes"])
        if reference is None:
            return cell[0]
        formula = cell["formula"] or b""
        text = b"=" + formula if _is_column_summary(formula, reference[1]) else b""
        # A formula that was filled across a row is stored in its first cell only.
        if shared_index := re.search(rb'si="(\d+)"', cell["options"]):
            text = shared_summaries.setdefault(shared_index[1], text)
        if not (text or cell["value"] or b't="str"' in cell["attributes"]):
            text = b"#UNCALCULATED!"
        return b'<c%b t="str"><v>%b</v></c>' % (reference[0], text) if text else cell[0]

    return _FORMULA_CELL.sub(replace_cell, xml) if b"<f" in xml else xml


def _is_column_summary(formula: bytes, column: bytes) -> bool:
    """Return whether `formula` aggregates other cells of `column`, as `SUM(B2:B9)` in B does."""
    formula, number = formula.replace(b"$", b""), get_column_number(column)
    terms = rb"\+?(?:SUM\()?%b\d+(?:[+,]%b\d+)+\)?" % (column, column)
    if re.fullmatch(terms, formula) or _TABLE_COLUMN.fullmatch(formula):
        return True
    return bool(_AGGREGATE.search(formula)) and any(
        get_column_number(first) <= number <= get_column_number(last)
        for first, last in _RANGE.findall(formula)
    )
