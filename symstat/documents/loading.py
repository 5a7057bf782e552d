"""Reading the files of one document, inside its project directory."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol

from symstat.documents.files import DocumentText, ScannedFile, scan_file
from symstat.documents.includes import Include, SearchPath
from symstat.documents.latex import VERBATIM_ENVIRONMENTS, find_verbatim_declarations
from symstat.errors import SymstatError
from symstat.storage.project import is_inside_project, require_inside_project

type ProblemKind = Literal["outside", "unreadable", "circular", "unclosed"]


@dataclass(frozen=True)
class Problem:
    """A part of a document that was not read."""

    kind: ProblemKind
    file: str
    line: int
    message: str
    is_in_preamble: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class IncludeError(Exception):
    """An include that cannot be followed."""

    def __init__(self, kind: ProblemKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Project(Protocol):
    """The directories of a document. They are looked up only if it has an include."""

    @property
    def directory(self) -> Path: ...

    @property
    def main_directory(self) -> Path: ...


class FileLoader:
    """Finds, reads and scans files. Without a `project`, it follows no include."""

    def __init__(self, project: Project | None = None) -> None:
        self.project = project
        self.verbatim_environments = set(VERBATIM_ENVIRONMENTS)
        self.input_paths: list[Path] = []  # every existing file that an include named
        self._contents: dict[Path, DocumentText] = {}

    @cached_property
    def search_path(self) -> SearchPath:
        """The search path of the top-level file."""
        return SearchPath(self.project.main_directory if self.project else Path())

    def scan_file(self, content: DocumentText) -> ScannedFile:
        """Scan `content`, and record the verbatim environments that it declares."""
        file = scan_file(content, self.verbatim_environments)
        self.verbatim_environments |= find_verbatim_declarations(file.masked_text)
        return file

    def load_include(
        self, include: Include, including_file: Path | None, search_path: SearchPath
    ) -> DocumentText:
        """Read the file that `include` names, or raise `IncludeError`."""
        if self.project is None or including_file is None:
            message = f"The included file {include.name} is not read: the text has no directory."
            raise IncludeError("unreadable", message)
        candidates = search_path.list_candidates(include, including_file, self.project.directory)
        path = next(filter(os.path.isfile, candidates), None)
        self.input_paths += filter(None, [path])
        try:
            require_inside_project(path or candidates[0], self.project.directory)
        except SymstatError as error:
            raise IncludeError("outside", _describe_error(error)) from None
        if path is None:
            raise IncludeError("unreadable", f"The included file {include.name} was not found.")
        try:
            return self._read_file(path, include)
        except SymstatError as error:
            raise IncludeError("unreadable", _describe_error(error)) from None

    def load_package(self, name: str, including_file: Path | None) -> DocumentText | None:
        """Read a `.sty` or `.cls` file of the project. Return None for any other package."""
        if self.project is None or including_file is None:
            return None
        for path in (self.project.main_directory / name, including_file.parent / name):
            if os.path.isfile(path) and is_inside_project(path, self.project.directory):
                self.input_paths.append(path)
                try:
                    return self._read_file(path, Include(name, "latex"))
                except SymstatError:
                    return None
        return None

    def _read_file(self, path: Path, include: Include) -> DocumentText:
        if path not in self._contents:
            self._contents[path] = DocumentText.from_path(path, include.language)
        return self._contents[path]


def _describe_error(error: SymstatError) -> str:
    return " ".join(filter(None, [error.message, error.hint]))
