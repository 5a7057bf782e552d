"""The project directory, to which the paths written in a file are confined."""

import os
from pathlib import Path

from symstat.errors import SettingsError

PROJECT_MARKERS = ("symstat.toml", ".git", "_quarto.yml", "_bookdown.yml")


def find_marked_directory(directory: Path) -> Path | None:
    """Return the nearest of `directory` and its ancestors that has one of `PROJECT_MARKERS`."""
    start = Path(os.path.realpath(directory))
    for candidate in (start, *start.parents):
        if any(os.path.exists(candidate / marker) for marker in PROJECT_MARKERS):
            return candidate
    return None


def find_project_directory(directory: Path) -> Path:
    """Return the project of a sheet or a setting in `directory`: the marked one, else itself.

    A LaTeX file may also belong to a main file that includes it; see `documents.project`.
    """
    return find_marked_directory(directory) or Path(os.path.realpath(directory))


def is_inside_project(path: Path, project_directory: Path) -> bool:
    """Return whether `path` is under `project_directory` once its links are resolved."""
    return Path(os.path.realpath(path)).is_relative_to(project_directory)


def require_inside_project(path: Path, project_directory: Path) -> Path:
    """Return `path`, or raise `SettingsError` if it resolves outside `project_directory`."""
    if "\0" in str(path):
        raise SettingsError(f"No file can have the name {str(path)!r}.")
    if not is_inside_project(path, project_directory):
        raise SettingsError(
            f"{path} is outside the project directory {project_directory}.",
            hint="To allow it, put a symstat.toml at the course's root, above both files.",
        )
    return path
