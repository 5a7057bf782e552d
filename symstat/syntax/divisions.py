"""Divisions whose divisor is ambiguous, as in `x^2/2sigma^2`, and their explicit spellings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from symstat.errors import ParseError, Span

_SPACE = re.compile(r"\s|\\[,;:>]|\\q?quad")


def has_space(text: str) -> bool:
    """Return whether `text`, which lies between two tokens, contains a plain or a LaTeX space."""
    return _SPACE.search(text) is not None


@dataclass(frozen=True)
class AmbiguousDivision:
    """`a/b f_1 ... f_m`, where the divisor b is a number and the factors are juxtaposed.

    Reading k, for k = 0, ..., m, puts the first k factors into the divisor.
    """

    span: Span
    divisor_start: int
    divisor_ends: tuple[int, ...]  # the offset at which the divisor ends, for each reading

    def get_insertions(self, reading: int) -> list[tuple[int, str]]:
        """Return the (offset, text) insertions that make `reading` explicit in the source."""
        if reading == 0:
            return [(self.divisor_ends[0], "*")]
        return [(self.divisor_start, "("), (self.divisor_ends[reading], ")")]

    def format_reading(self, reading: int) -> str:
        """Return the text of the division, with the brackets that `reading` implies."""
        source, start, end = self.span
        middle = self.divisor_ends[reading]
        opening = self.divisor_start if reading else start
        text = f"{source[start:opening]}({source[opening:middle]}) {source[middle:end]}"
        return " ".join(text.split())

    def build_error(self, detail: str = "") -> ParseError:
        """Return the error that shows each reading. `detail` is appended to its message."""
        readings = sorted({0, 1, len(self.divisor_ends) - 1})
        hint = f"Write {' or '.join(map(self.format_reading, readings))}."
        return ParseError(f"The divisor is ambiguous. {detail}".strip(), self.span, hint)


def apply_readings(
    source: str, divisions: Sequence[AmbiguousDivision], readings: Sequence[int]
) -> str:
    """Return `source` with each of `divisions` spelt explicitly in its entry of `readings`."""
    insertions = [
        insertion
        for division, reading in zip(divisions, readings, strict=True)
        for insertion in division.get_insertions(reading)
    ]
    for offset, text in sorted(insertions, reverse=True):
        source = source[:offset] + text + source[offset:]
    return source
