"""The files that a preamble or a template refers to: packages, inputs and pictures."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from symstat.errors import SettingsError
from symstat.storage.project import find_project_directory, is_inside_project
from symstat.storage.settings import Style


@dataclass(frozen=True)
class Resources:
    """Where a document's resources are searched for, and the projects that must contain them."""

    search_directories: tuple[Path, ...] = ()
    project_directories: tuple[Path, ...] = ()

    @classmethod
    def from_style(cls, style: Style) -> Self:
        """Search the preamble's directory, the template directory, and then the projects."""
        directories = [Path(os.path.realpath(style.preamble)).parent] if style.preamble else []
        directories += [Path(os.path.realpath(style.template))] if style.template else []
        projects = [*filter(None, [style.project_directory])]
        projects += map(find_project_directory, directories)
        return cls(tuple(dict.fromkeys(directories + projects)), tuple(dict.fromkeys(projects)))

    def is_readable(self, path: Path) -> bool:
        """Return whether `path` resolves inside one of the project directories."""
        return any(is_inside_project(path, project) for project in self.project_directories)

    def require_readable(self, path: Path) -> Path:
        """Return `path`, or raise `SettingsError` if it resolves outside the projects."""
        if not self.is_readable(path):
            project = "".join(f" {directory}" for directory in self.project_directories[:1])
            raise SettingsError(
                f"The document reads {path}, which is outside the project directory{project}.",
                hint="To allow it, put a symstat.toml at the course's root, above both files.",
            )
        return path

    def find_file(self, name: str) -> Path | None:
        """Return the first file called `name`, or None. One outside the projects is an error."""
        paths = (directory / name for directory in self.search_directories)
        return next((self.require_readable(path) for path in paths if os.path.isfile(path)), None)
