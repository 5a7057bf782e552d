"""Errors that state the cause, underline the source location and suggest a fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
lazy from difflib import get_close_matches

MAX_EXCERPT_WIDTH = 160  # characters shown of a long line


def build_excerpt(line: str, column: int, length: int) -> tuple[str, str]:
    """Return `line`, truncated around `column` if it is long, and the carets to print under it."""
    first = max(0, min(column - MAX_EXCERPT_WIDTH // 4, len(line) - MAX_EXCERPT_WIDTH))
    before = "..." if first > 0 else ""
    after = "..." if first + MAX_EXCERPT_WIDTH < len(line) else ""
    shown, column = line[first : first + MAX_EXCERPT_WIDTH], column - first
    carets = "^" * max(1, min(length, len(shown) - column))
    return before + shown + after, " " * (len(before) + column) + carets


def _truncate_message(text: str) -> str:
    """Return `text`, with its middle removed if it quotes too much input."""
    return (
        text
        if len(text) <= 5 * MAX_EXCERPT_WIDTH
        else f"{text[: 2 * MAX_EXCERPT_WIDTH]} ... {text[-MAX_EXCERPT_WIDTH:]}"
    )


class Span(NamedTuple):
    """The characters `source[start:end]`."""

    source: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    def format_underlined(self) -> str:
        """Return the source line, numbered if there are several, with carets under the span."""
        source = self.source.replace("\r\n", " \n").replace("\r", "\n")
        first = source.rfind("\n", 0, self.start) + 1
        line = source[first:].partition("\n")[0].rstrip()
        line = "".join(c if c.isprintable() else " " for c in line)
        number = source.count("\n", 0, first) + 1
        margin = f"  line {number}: " if "\n" in source.strip() else "  "
        shown, carets = build_excerpt(line, self.start - first, self.end - self.start)
        return f"{margin}{shown}\n{' ' * len(margin)}{carets}"


class SymstatError(Exception):
    """Input that symstat cannot use."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message, span, hint)
        self.message, self.span, self.hint = message, span, hint

    def __str__(self) -> str:
        location = self.span and self.span.format_underlined()
        return "\n".join(map(_truncate_message, filter(None, (self.message, location, self.hint))))


class ParseError(SymstatError):
    """Text that is not a formula."""


class ModelError(SymstatError):
    """Formulas that do not make a statistical model."""


class DataError(SymstatError):
    """Data or values that do not fit the model."""


class CannotDerive(SymstatError):
    """A valid problem that symstat has no method for."""


class RefutedStep(SymstatError):
    """The verifier found one of symstat's own steps false. This is always a bug in symstat."""


class OutputError(SymstatError):
    """A handout that cannot be written."""


class SettingsError(SymstatError):
    """A setting, a sheet or a directive that symstat cannot follow."""


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix `location`, such as a file name, to the message of any SymstatError."""
    try:
        yield
    except SymstatError as error:
        raise type(error)(f"{location}: {error.message}", error.span, error.hint) from None


def suggest_spelling(word: str, choices: Iterable[str]) -> str | None:
    """Return a hint that names the entry of `choices` closest to `word`, if any is close."""

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    return f"Did you mean {by_lower[close[0]]}?" if close else None
