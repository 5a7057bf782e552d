"""Parsing a problem sheet. A key is never renamed or removed, so stored sheets stay valid."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from symstat.errors import SettingsError, prefix_errors, suggest_spelling
from symstat.service.request import Request
from symstat.storage.settings import SETTINGS, Style
from symstat.tasks.registry import require_task

MAX_PROBLEMS = 500
_TYPE_DESCRIPTIONS = {str: "text in quotes", dict: "a table", list: "a list", bool: "true or false"}


@dataclass(frozen=True)
class Problem:
    request: Request
    style: Style
    title: str | None
    introduction: str
    simulation_values: Mapping[str, Any] | None  # true parameter values; None disables simulation


@dataclass(frozen=True)
class Sheet:
    title: str
    subtitle: str
    introduction: str
    style: Style
    problems: tuple[Problem, ...]


class _TableReader:
    """Pops the known keys of a TOML table. The remaining keys must be settings."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self.entries, self.known_keys = {str(k): v for k, v in entries.items()}, list(SETTINGS)

    def pop_value(self, key: str, default: Any, *kinds: type) -> Any:
        self.known_keys.append(key)
        if key not in self.entries:
            return default
        if not isinstance(value := self.entries.pop(key), kinds):
            raise SettingsError(
                f"{key} must be {' or '.join(filter(None, map(_TYPE_DESCRIPTIONS.get, kinds)))}."
            )
        return value

    def get_settings(self) -> dict[str, Any]:
        """Return the remaining entries. Raise `SettingsError` for one that is not a setting."""
        for key in self.entries:
            if key.replace("-", "_") not in SETTINGS:
                table_keys = ", ".join(self.known_keys[len(SETTINGS) :])
                hint = (
                    suggest_spelling(key, self.known_keys)
                    or f"The keys are {table_keys} and the settings."
                )
                raise SettingsError(f"There is no key '{key}'.", hint=hint)
        return self.entries


def read_sheet(
    entries: Mapping[str, Any],
    directory: Path,
    project_directory: Path | None,
    course_style: Style,
    overrides: Mapping[str, Any],
) -> Sheet:
    """Parse a sheet. Settings apply in order: `course_style`, sheet, problem, `overrides`.

    Paths start from `directory`, and are confined to `project_directory` unless it is None.
    """
    table = _TableReader(entries)
    title = table.pop_value("title", "", str).strip() or "Problem sheet"
    subtitle, introduction = (table.pop_value(key, "", str) for key in ("subtitle", "introduction"))
    problem_tables = table.pop_value("problem", [], list, dict)
    style = course_style.apply_settings(table.get_settings(), directory, project_directory)
    problem_tables = [problem_tables] if isinstance(problem_tables, dict) else problem_tables
    if not problem_tables or not all(isinstance(problem, dict) for problem in problem_tables):
        hint = "Start each with the line [[problem]], and give it a task and a model."
        raise SettingsError("The sheet has no problems.", hint=hint)
    if len(problem_tables) > MAX_PROBLEMS:
        raise SettingsError(f"A sheet may have {MAX_PROBLEMS} problems, not {len(problem_tables)}.")
    problems = []
    for number, problem_table in enumerate(problem_tables, 1):
        with prefix_errors(f"problem {number}"):
            problem = _read_problem(
                _TableReader(problem_table), directory, project_directory, style
            )
        problems.append(replace(problem, style=problem.style.apply_settings(overrides)))
    return Sheet(title, subtitle, introduction, style.apply_settings(overrides), tuple(problems))


def _read_problem(
    table: _TableReader, directory: Path, project_directory: Path | None, style: Style
) -> Problem:
    """Parse one `[[problem]]` table, whose settings are applied to `style`."""
    name, model = table.pop_value("task", None, str), table.pop_value("model", None, str)
    title, introduction = (
        table.pop_value("title", None, str),
        table.pop_value("introduction", "", str),
    )
    data, values = table.pop_value("data", {}, dict, str), table.pop_value("values", {}, dict)
    simulate = table.pop_value("simulate", True, dict, bool)
    if name is None or model is None:
        hint = """Write, say, task = "mle" and model = 'X_i ~ Poisson(lambda)'."""
        raise SettingsError(f"It has no {'model' if name else 'task'}.", hint=hint)
    task, options = require_task(name), {}
    for option in task.options:
        value = table.pop_value(
            option.name, None, *((str, float, int) if option.metavar else (bool,))
        )
        if value is not None:
            options[option.name.replace("-", "_")] = str(value) if option.metavar else value
    if any(control in model for control in "\a\b\f\v"):
        raise SettingsError("A model with a backslash goes in 'single' quotes.")
    # Text is read as `--data` reads it: it may be numbers, or a file.
    numbers = (
        {} if isinstance(data, str) else {k: v for k, v in data.items() if not isinstance(v, str)}
    )
    texts = (
        [data]
        if isinstance(data, str)
        else [f"{k}={v}" for k, v in data.items() if k not in numbers]
    )
    request = Request.from_arguments(task, model, texts, (), options, directory, project_directory)
    settings = table.get_settings()
    for sheet_setting in {"paper", "preamble", "template", "key"} & settings.keys():
        raise SettingsError(
            f"{sheet_setting} is a setting of the whole sheet.", hint="Move it to the top."
        )
    return Problem(
        replace(request, data={**request.data, **numbers}, values=values),
        style.apply_settings(settings, directory, project_directory),
        title,
        introduction,
        simulate if isinstance(simulate, dict) else {} if simulate else None,
    )
