"""The rendering settings. Each setting is a key of `symstat.toml`, an option and a Python keyword.

A key is never renamed or removed, so that a stored file stays valid in every later release.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from symstat.errors import SettingsError, prefix_errors, suggest_spelling
from symstat.storage.arguments import parse_path_argument
from symstat.storage.files import read_toml
from symstat.storage.project import require_inside_project

SETTINGS_FILE_NAME = "symstat.toml"


def _make_choice_field(help: str, *choices: str) -> Any:
    """Return a dataclass field that takes one of `choices`, by default the first."""
    return field(default=choices[0], metadata={"kind": str, "help": help, "choices": choices})


def _make_flag_field(help: str, default: bool) -> Any:
    return field(default=default, metadata={"kind": bool, "help": help})


def _make_table_field(help: str) -> Any:
    return field(default_factory=dict, metadata={"kind": dict, "help": help})


def _make_path_field(help: str) -> Any:
    return field(default=None, metadata={"kind": Path, "help": help})


@dataclass(frozen=True)
class Style:
    detail: str = _make_choice_field("How much of the working to show.", "full", "brief", "result")
    worksheet: bool = _make_flag_field("Leave gaps with hints, and write a key.", False)
    questions: bool = _make_flag_field("Only set the problem, and write a key.", False)
    key: bool = _make_flag_field("Give the key in place of the worksheet.", False)
    plots: bool = _make_flag_field("Draw pictures where there are numbers.", True)
    verification: bool = _make_flag_field("Say how the steps were verified.", True)
    math: bool = _make_flag_field("Read $...$ in titles and introductions as LaTeX.", False)
    log: str = _make_choice_field("The natural logarithm.", "log", "ln")
    estimate: str = _make_choice_field("The mark on an estimate.", "hat", "star", "tilde")
    given: str = _make_choice_field(
        "The sign before a density's parameters.", "auto", "semicolon", "mid"
    )
    prior_letter: str = _make_choice_field("The letter of priors and posteriors.", "pi", "p")
    totals: str = _make_choice_field(
        "How the total of a sample is written.", "named", "mean", "sum"
    )
    vectors: str = _make_choice_field("The type of vectors and matrices.", "plain", "bold")
    transpose: str = _make_choice_field("The sign of a transpose.", "top", "t", "prime")
    names: Mapping[str, str] = _make_table_field("Name a statistic: 'sum(x)=t'.")
    macros: Mapping[str, str] = _make_table_field("Respell some LaTeX: '\\operatorname{E}=\\E'.")
    paper: str = _make_choice_field("The size of the page.", "a4", "letter")
    preamble: Path | None = _make_path_field("A file of LaTeX for the preamble.")
    template: Path | None = _make_path_field("A folder of templates that override symstat's.")
    # Not a setting: the project of the last file that supplied settings, if a file did.
    project_directory: Path | None = None

    @classmethod
    def from_directory(cls, directory: Path) -> Style:
        """Return the style of the nearest `symstat.toml` in `directory` or its ancestors."""
        start = directory.resolve()
        for path in (parent / SETTINGS_FILE_NAME for parent in (start, *start.parents)):
            if path.is_file():
                settings = read_toml(require_inside_project(path, path.parent))
                with prefix_errors(str(path)):
                    return cls().apply_settings(
                        settings, path.parent, project_directory=path.parent
                    )
        return cls()

    def apply_settings(
        self,
        settings: Mapping[str, Any],
        directory: Path = Path(),
        project_directory: Path | None = None,
    ) -> Style:
        """Return a copy with `settings` applied. A table is merged into the current one.

        Relative paths start from `directory`. Settings that were read from a file pass that
        file's `project_directory`, to which their paths are confined.
        """
        changes: dict[str, Any] = {"project_directory": project_directory or self.project_directory}
        for key, value in settings.items():
            name = key.replace("-", "_")
            if name not in SETTINGS:
                hint = (
                    suggest_spelling(name, SETTINGS) or f"The settings are {', '.join(SETTINGS)}."
                )
                raise SettingsError(f"There is no setting '{key}'.", hint=hint)
            if name in changes:
                raise SettingsError(f"The setting {name} is given twice, once as '{key}'.")
            if value is not None:
                value = _parse_setting(name, value, directory)
                if isinstance(value, Path) and project_directory:
                    _confine_path_setting(value, project_directory)
                changes[name] = getattr(self, name) | value if isinstance(value, dict) else value
        return replace(self, **changes)

    @property
    def has_key(self) -> bool:
        """Whether an answer key is written with the document."""
        return (self.worksheet or self.questions) and not self.key


SETTINGS = {setting.name: setting.metadata for setting in fields(Style) if setting.metadata}


def _confine_path_setting(path: Path, project_directory: Path) -> None:
    """Raise `SettingsError` if `path`, or a template in it, resolves outside the project."""
    require_inside_project(path, project_directory)
    for template in path.glob("*.j2"):
        require_inside_project(template, project_directory)


def _parse_setting(name: str, value: Any, directory: Path) -> Any:
    """Return `value` as the type of the setting `name`, or raise `SettingsError`."""
    kind, choices = SETTINGS[name]["kind"], SETTINGS[name].get("choices", ())
    if kind is bool and isinstance(value, bool):
        return value
    if kind is str and str(value).lower() in choices:
        return str(value).lower()
    if kind is Path and isinstance(value, str | PathLike):
        return directory / parse_path_argument(name, value)
    if kind is dict and isinstance(value, Mapping):
        texts = [*value.keys(), *value.values()]
        if all(isinstance(text, str) and text.strip() and text.isprintable() for text in texts):
            return dict(value)
    expected = {
        bool: "true or false",
        Path: "a path, in quotes",
        dict: "a table of texts, in 'single' quotes if they hold a backslash",
    }.get(kind, " or ".join(choices))
    raise SettingsError(f"{name} is {value!r}, but must be {expected}.")
