"""Include commands, and the files to which they refer."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from symstat.documents.regions import Language
from symstat.storage.project import is_inside_project

INCLUDE_COMMAND = re.compile(
    r"""\\(?P<command> input | include | subfile | subfileinclude | InputIfFileExists
        | includestandalone ) (?: (?<=standalone) \s* \[[^\]]*\] )?
        \s* \{ (?P<name>[^{}]*+ (?:\{\}[^{}]*+)*) \}
    | \\input [ \t]+ (?P<bare_name> [\w./-]+ )
    | \\(?P<relative>sub)? (?: import | inputfrom | includefrom ) \*?
        \s* \{ (?P<directory>[^{}]*) \} \s* \{ (?P<imported_name>[^{}]*) \}""",
    re.VERBOSE,
)
PACKAGE_COMMAND = re.compile(
    r"""\\(?P<command> usepackage | RequirePackage | documentclass | LoadClass )
        \s* (?:\[[^\]]{0,500}\])? \s* \{ (?P<names>[^{}]*) \}""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Include:
    """A request to read another file."""

    name: str
    language: Language  # of the command, and so of a file whose suffix is unknown
    # "subfile" and "import" put the directory of the included file on its own search path.
    kind: Literal["input", "subfile", "import", "optional"] = "input"
    directory: str = ""  # the first argument of `\import`
    is_relative: bool = False  # whether the innermost import directory is searched


@dataclass(frozen=True)
class SearchPath:
    """The directories from which the relative paths in one file's includes start."""

    main_directory: Path  # where TeX or Quarto runs
    import_directories: tuple[Path, ...] = ()  # innermost first
    input_path: tuple[str, ...] = ()  # LaTeX's `\input@path`, relative to `main_directory`

    def list_candidates(
        self, include: Include, including_file: Path, project_directory: Path
    ) -> list[Path]:
        """Return the paths that `include` may mean, in the order in which they are tried."""
        directories = [*self.import_directories, self.main_directory]
        directories += [*map(self.main_directory.joinpath, self.input_path), including_file.parent]
        if include.kind == "import" and not include.is_relative:
            directories.insert(0, self.main_directory)
        name = os.path.join(include.directory, include.name)
        if include.language == "latex":
            names = [name] if name.endswith(".tex") else [f"{name}.tex", name]
        elif name.startswith("/") and not is_inside_project(Path(name), project_directory):
            return [project_directory / name.lstrip("/"), Path(name)]  # Quarto's project root
        else:
            names = [name]
        return [directory / name for directory in dict.fromkeys(directories) for name in names]

    def enter_file(self, include: Include, path: Path) -> SearchPath:
        """Return the search path inside the file at `path`, which `include` reads."""
        if include.kind not in ("subfile", "import"):
            return self
        depth = len(Path(include.name).parts) if include.kind == "import" else 1
        directory = path.parents[min(depth, len(path.parents)) - 1]
        return replace(self, import_directories=(directory, *self.import_directories))


def parse_include(match: re.Match[str]) -> Include:
    """Convert a match of `INCLUDE_COMMAND`."""
    name = (match["name"] or match["bare_name"] or match["imported_name"] or "").strip()
    name, command = name.replace('"', "").replace("{}", ""), match["command"] or ""
    if match["directory"] is not None:
        directory = match["directory"].strip()
        return Include(name, "latex", "import", directory, is_relative=bool(match["relative"]))
    if command.startswith("subfile"):
        return Include(name, "latex", "subfile")
    is_guarded = (
        rf"\IfFileExists{{{name}" in match.string[max(0, match.start() - 300) : match.end()]
    )
    is_optional = is_guarded or command == "InputIfFileExists"
    return Include(name, "latex", "optional" if is_optional else "input")


def parse_package_names(match: re.Match[str]) -> list[str]:
    """Return the file names that a match of `PACKAGE_COMMAND` loads."""
    suffix = ".cls" if match["command"].lower().endswith("class") else ".sty"
    return [name.strip() + suffix for name in match["names"].split(",")]
