"""The options that the commands share with the directives in a user's notes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from symstat.errors import SettingsError
from symstat.service.request import Request
from symstat.storage.settings import SETTINGS
from symstat.tasks.registry import TaskSpec


def create_single_option(names: Sequence[str], **attributes: Any) -> click.Option:
    """Create an option that refuses two different values, of which click would keep the last."""

    def get_only_value(_: click.Context, option: click.Parameter, values: Sequence[Any]) -> Any:
        if len(set(values)) > 1:
            listing = " and ".join(f"'{value}'" for value in values)
            raise SettingsError(f"{option.opts[-1]} takes one value, but is given {listing}.")
        return next(iter(values), None)

    return click.Option(names, multiple=True, callback=get_only_value, **attributes)


def create_problem_parameters(task: TaskSpec) -> list[click.Parameter]:
    """Create the parameters common to all tasks, and the options of `task`."""
    data_help = "x=1,0,1, or a CSV, TSV or xlsx FILE, or x=FILE:column."
    values_help = "A known symbol's value."
    return [
        click.Argument(["model"]),
        click.Option(["--data"], multiple=True, metavar="DATA", help=data_help),
        click.Option(["--set", "values"], multiple=True, metavar="NAME=2", help=values_help),
        *(
            create_single_option([f"--{option.name}"], metavar=option.metavar, help=option.help)
            if option.metavar
            else click.Option([f"--{option.name}"], is_flag=True, help=option.help)
            for option in task.options
        ),
        create_single_option(["--title"], metavar="TEXT", help="In place of symstat's title."),
    ]


def create_setting_options(with_paths: bool = True) -> Iterator[click.Option]:
    """Yield an option for each setting. An absent one does not override `symstat.toml`."""
    for name, setting in SETTINGS.items():
        flag, kind, help = name.replace("_", "-"), setting["kind"], setting["help"]
        if kind is bool:
            yield click.Option([f"--{flag}/--no-{flag}"], default=None, help=help)
        elif kind is str:
            choices = click.Choice(setting["choices"], case_sensitive=False)
            yield click.Option([f"--{flag}"], type=choices, help=help)
        elif kind is dict:
            yield click.Option([f"--{flag}"], multiple=True, metavar="OLD=NEW", help=help)
        elif with_paths:
            yield create_single_option([f"--{flag}"], metavar="PATH", help=help)


def build_request(
    parameters: Mapping[str, Any],
    task: TaskSpec,
    directory: Path = Path(),
    project_directory: Path | None = None,
) -> Request:
    """Build a request from parsed options. See `Request.from_arguments` for the directories."""
    names = (option.keyword for option in task.options)
    options = {name: parameters[name] for name in names if parameters[name] is not None}
    model, data, values = (parameters[name] for name in ("model", "data", "values"))
    return Request.from_arguments(task, model, data, values, options, directory, project_directory)


def extract_settings(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries of `parameters` that are settings, with OLD=NEW options as tables."""
    return {
        name: _parse_table(value) if isinstance(value, tuple) else value
        for name, value in parameters.items()
        if name in SETTINGS
    }


def _parse_table(pairs: Sequence[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise SettingsError(f"'{malformed[0]}' is not OLD=NEW.")
    entries: dict[str, str] = {}
    for old, new in (pair.split("=", 1) for pair in pairs):
        if entries.setdefault(old, new) != new:
            raise SettingsError(f"'{old}' is given twice, as '{entries[old]}' and '{new}'.")
    return entries
