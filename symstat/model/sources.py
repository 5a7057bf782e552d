"""Lookup of a model's variables in a data file or a data frame."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from symstat.algebra.scope import Role
from symstat.errors import DataError
from symstat.model.model import Model
from symstat.storage.tables.columns import read_columns
from symstat.syntax.tree import get_symbol, make_variable


class ColumnReference(NamedTuple):
    """A column of the file `path`; an empty `column_name` means the name of its variable."""

    path: Path
    column_name: str = ""


def resolve_data_sources(model: Model, data: Any, values: Any) -> Any:
    """Return `data` as a mapping of names to numbers; a `Path` key denotes an entire file."""
    if isinstance(data, str | PathLike):
        data = {Path(data): ColumnReference(Path(data))}
    if hasattr(data, "columns"):  # select only the data frame columns that the model uses
        required = {name.lower() for name in _list_missing_variables(model, values)}
        selected = {key: column for key, column in data.items() if str(key).lower() in required}
        return selected or data
    if not isinstance(data, Mapping):
        return data
    files = [key for key in data if isinstance(key, Path)]
    resolved = {key: _resolve_column(key, raw) for key, raw in data.items() if key not in files}
    for file in files:
        names = list(
            _list_missing_variables(
                model, {**resolved, **(values if isinstance(values, Mapping) else {})}
            )
        )
        # Only the last file must contain all remaining variables.
        columns = read_columns(file, names) if file == files[-1] else read_columns(file, (), names)
        if not columns:
            raise build_unused_source_error(file)
        resolved |= columns
    return resolved


def build_unused_source_error(path: Path | None) -> DataError:
    """Return the error for a file, or a data frame if `path` is None, that supplies no variable."""
    return DataError(
        f"No column of {path or 'the data frame'} is used: it has none for a variable of the "
        "model that is not already given.",
        hint="Leave it out, or choose a column with --data x=FILE:column.",
    )


def _list_missing_variables(model: Model, given: Any) -> Iterator[str]:
    given_names = {str(key).lower() for key in given or ()}
    for symbol in model.scope.find_by_role(Role.DATA):
        name = (
            get_symbol(make_variable(symbol.name)).base
            if model.scope[symbol].index
            else symbol.name
        )
        if given_names.isdisjoint((name.lower(), symbol.name.lower())):
            yield name


def _resolve_column(name: str, raw: Any) -> Any:
    if not isinstance(raw, ColumnReference):
        return raw
    if not raw.column_name:
        return read_columns(raw.path, [name])[name]
    columns = read_columns(raw.path, (), [raw.column_name])
    if raw.column_name not in columns:
        raise DataError(f"{raw.path} has no column '{raw.column_name}'.")
    return columns[raw.column_name]
