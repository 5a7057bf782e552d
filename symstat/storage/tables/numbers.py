"""A column's cells as numbers, whatever their decimal mark."""

from math import isfinite

from symstat.errors import DataError
from symstat.storage.tables.cells import (
    AMBIGUOUS_NUMBER,
    BOOLEAN_VALUES,
    DATE,
    FRACTION,
    GROUP_SEPARATORS,
    MISSING,
    NUMBER_MATCHERS,
    PLAIN_NUMBERS,
    SUMMARY_HINT,
    normalize_cell,
)
from symstat.storage.tables.layout import Table


def infer_decimal_marks(table: Table) -> set[str]:
    """Return the unambiguous decimal marks in the first rows, else the separator's default."""
    cells = {normalize_cell(cell) for _, row in table.head for cell in row}
    matching_marks = (
        [mark for mark, matches in NUMBER_MATCHERS.items() if matches(cell)] for cell in cells
    )
    unambiguous_marks = {marks[0] for marks in matching_marks if len(marks) == 1}
    if not table.separator:  # a sheet's numeric cells have a point in every locale
        unambiguous_marks -= {"."}
    return unambiguous_marks or {"," if table.separator == ";" else "."}


def _has_thousands_separator(cells: list[str], mark: str) -> bool:
    """Return whether a cell such as 1,234.5 has `mark` and a thousands separator."""
    return any(
        GROUP_SEPARATORS[mark] in c and NUMBER_MATCHERS[mark](c) and not AMBIGUOUS_NUMBER(c)
        for c in cells
    )


def _diagnose_cell(cell: str) -> tuple[str, str]:
    """Return the problem and the hint for a cell that is not a number."""
    if not cell or MISSING(cell):
        return "is a missing value", "Fill it in, or delete the row."
    if cell.startswith("="):
        return "is a formula, which may be a total and not an observation", SUMMARY_HINT
    if cell.endswith("%"):
        return "is a percentage", "Write 12% as 0.12 or as 12, as the model needs."
    problem = "is a date or time, not a number" if DATE(cell) else "is not a number"
    return problem, "Correct it, or delete the row."


def normalize_numbers(cells: list[str], rows: list[int], table: Table, label: str) -> list[str]:
    """Return `cells` as plain numbers, without trailing empty cells, or raise DataError."""
    while cells and not cells[-1].strip():
        cells.pop()
    if not cells:
        raise DataError(f"{table.location} has no numbers in column {label}.")
    marks, joined = infer_decimal_marks(table), "\n".join(cells) + "\n"
    if joined.count("\n") == len(cells):
        if ("." in marks or "." not in joined) and PLAIN_NUMBERS.fullmatch(joined):
            return cells
        if (
            "," in marks
            and "." not in joined
            and PLAIN_NUMBERS.fullmatch(text := joined.replace(",", "."))
        ):
            return text.split()
    cells = [*map(normalize_cell, cells)]

    def create_error(cell: str, problem: str, hint: str) -> DataError:
        location = f"{table.location}, row {rows[cells.index(cell)]}, column {label}"
        return DataError(
            f"{location}: {repr(cell[:40]) if cell else 'the cell'} {problem}.", hint=hint
        )

    normalized = dict.fromkeys(cells, "")
    example_by_mark: dict[str, str] = {}  # a cell that is valid only with that decimal mark
    for cell in normalized:
        matching_marks = [mark for mark, matches in NUMBER_MATCHERS.items() if matches(cell)]
        if len(matching_marks) == 1:
            example_by_mark.setdefault(matching_marks[0], cell)
        if len(example_by_mark) == 2:
            problem = f"has another decimal mark than {next(iter(example_by_mark.values()))!r}"
            raise create_error(cell, problem, "Use the same decimal mark throughout the column.")
        if not (matching_marks or FRACTION(cell) or cell.lower() in BOOLEAN_VALUES):
            raise create_error(cell, *_diagnose_cell(cell))
    ambiguous_matches = [match for match in map(AMBIGUOUS_NUMBER, normalized) if match]
    mark = next(iter(example_by_mark), ambiguous_matches[0][1] if ambiguous_matches else ".")
    # A sheet's own numbers always have a decimal point, whatever its text cells have.
    head_cells = [normalize_cell(cell) for _, row in table.head for cell in row if table.separator]
    if not example_by_mark and len(marks) == 1 and _has_thousands_separator(head_cells, *marks):
        (mark,) = marks
    group = GROUP_SEPARATORS[mark]
    has_groups = _has_thousands_separator([*head_cells, *normalized], mark)
    for match in ambiguous_matches:
        if not (has_groups if match[1] == group else example_by_mark or mark in marks):
            problem = f"is ambiguous: {match[1]!r} may mark decimals or thousands"
            hint = "Remove thousands separators, or give one number a fourth decimal (a final 0)."
            raise create_error(match[0], problem, hint)
    is_binary = all(cell.lower() in ("0", "1", *BOOLEAN_VALUES) for cell in normalized)
    translation = str.maketrans(mark, ".", group + " '")
    for cell in normalized:
        if cell.lower() in BOOLEAN_VALUES and not is_binary:
            raise create_error(cell, "is among numbers other than 0 and 1", "Write it as a number.")
        normalized[cell] = text = BOOLEAN_VALUES.get(cell.lower()) or cell.translate(translation)
        if not all(isfinite(float(part)) for part in text.split("/")):
            raise create_error(cell, "is too large", "Use a larger unit.")
    return [normalized[cell] for cell in cells]
