"""Length-limited reading of Python sequences."""

from collections.abc import Iterable, Mapping, Sized
from itertools import islice
from typing import Any

from symstat.errors import DataError

MAX_SEQUENCE_LENGTH = 100_000_000  # as many as the largest data file can hold
MAX_ITERATOR_LENGTH = 10_000_000  # lower, since an endless iterator is found only by reading it


def is_sequence(raw: Any) -> bool:
    """Return whether `raw` is an ordered collection of values, and not one value."""
    listable = isinstance(raw, Iterable) and not isinstance(raw, str | bytes | Mapping | set)
    return listable and getattr(raw, "ndim", 1) > 0


def read_items(raw: Any, name: str) -> list[Any]:
    """Return the items of `raw`, or `[raw]` if it is one value. Raise DataError if too long."""
    if not is_sequence(raw):
        return [raw]
    if isinstance(raw, Sized):
        check_length(raw, name)
        return list(raw)  # type: ignore[call-overload, no-any-return]
    items = list(islice(raw, MAX_ITERATOR_LENGTH + 1))
    if len(items) > MAX_ITERATOR_LENGTH:
        message = f"{name} is an iterator with more than {MAX_ITERATOR_LENGTH:,} values."
        raise DataError(message, hint="If it is finite, pass it as a list or an array.")
    return items


def check_length(raw: Sized, name: str) -> None:
    """Raise DataError if `raw` has more than MAX_SEQUENCE_LENGTH entries, without reading them."""
    try:
        size = getattr(raw, "size", None)
        is_too_long = (size if isinstance(size, int) else len(raw)) > MAX_SEQUENCE_LENGTH
    except OverflowError:
        is_too_long = True
    if is_too_long:
        message = f"{name} has more than {MAX_SEQUENCE_LENGTH:,} values."
        raise DataError(message, hint="Give summaries such as n and sum(x) in values instead.")
