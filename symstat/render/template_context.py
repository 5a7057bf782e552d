"""The plain values that a user's template receives.

The attribute names below are a public interface, documented in docs/handouts.md: a later release
may add one, and never renames or removes one.
"""

from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from symstat.storage.settings import SETTINGS

_ATTRIBUTES_BY_CLASS = {
    "Style": (*SETTINGS, "has_key"),
    "Section": (
        *("title", "has_own_title", "introduction", "label", "verification"),
        *("blocks", "frames", "pictures"),
    ),
    "Block": (
        *("heading", "sentences", "text", "words", "table", "padded_table", "label", "boxed"),
        *("lines", "formula", "array", "environment", "is_list", "rows", "aligned", "padded"),
    ),
    "Line": ("left", "right", "note", "is_list"),
    "Frame": ("title", "is_continued", "blocks", "height"),
    "Plot": ("traces", "across", "upwards", "is_discrete", "peak"),
}


def to_plain_value(value: Any) -> Any:
    """Copy `value` into strings, numbers, containers and records, which cannot reach a file."""
    match value:
        case None | str() | int():
            return value
        case float():
            return float(value)  # a NumPy float has methods that write files
        case Path():
            return value.absolute().as_posix()
        case Mapping():
            return {key: to_plain_value(item) for key, item in value.items()}
        case list() | tuple():
            # A named tuple keeps its field names.
            return getattr(value, "_make", type(value))(map(to_plain_value, value))
    names = _ATTRIBUTES_BY_CLASS[type(value).__name__]
    return SimpleNamespace({name: to_plain_value(getattr(value, name)) for name in names})
