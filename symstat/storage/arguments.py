"""Type checks on the arguments of the Python functions that write documents."""

import os
from pathlib import Path
from typing import Any

from symstat.errors import SettingsError


def require_type(name: str, value: Any, expected_type: Any, description: str) -> None:
    """Raise `SettingsError` unless the argument `name` is an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise SettingsError(f"{name} is {value!r}, but must be {description}.")


def parse_path_argument(name: str, value: Any) -> Path:
    """Return the argument `name` as a `Path`, or raise `SettingsError`."""
    require_type(name, value, str | os.PathLike, "a path")
    if "\0" in (text := os.fsdecode(value)):
        raise SettingsError(f"No file can have the name {text!r}.")
    return Path(text)
