"""A task and its inputs, from a command line, a sheet or a directive. Parsing imports no SymPy."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from symstat.errors import DataError, ModelError, OutputError
from symstat.storage.files import is_same_file, read_text
from symstat.storage.project import require_inside_project
from symstat.storage.settings import Style
from symstat.tasks.registry import TaskSpec
lazy from symstat.model.sources import ColumnReference
lazy from symstat.service.result import Result
lazy from symstat.service.runner import run_task

_EXTENSION_PATTERN = r"\.[A-Za-z]{3,4}"


class DataFile(NamedTuple):
    path: Path
    column_name: str


class RenderedTask(NamedTuple):
    documents: list[bytes]
    answer: dict[str, Any] | None  # the verdict on the user's answer, if there is one


@dataclass(frozen=True)
class Request:
    task: TaskSpec
    model: str
    data: Mapping[str | Path, Any]  # the key of a whole file is its path
    values: Mapping[str, Any]
    options: Mapping[str, Any]
    model_file: Path | None = None

    @classmethod
    def from_arguments(
        cls,
        task: TaskSpec,
        model: str,
        data: Sequence[str],
        values: Sequence[str],
        options: Mapping[str, Any],
        directory: Path = Path(),
        project_directory: Path | None = None,
    ) -> Request:
        """Parse command-line style arguments, whose relative paths start from `directory`.

        Arguments that were written in a file (a sheet or a directive) pass that file's
        `project_directory`, to which the model file and the data files are confined.
        """
        text, file = read_model_text(model, directory, project_directory)
        request = cls(
            task,
            text,
            _parse_data_options(data, directory),
            _parse_assignments(values, "--set"),
            options,
            file,
        )
        if project_directory:
            for path in request.files:
                require_inside_project(path, project_directory)
        return request

    @property
    def files(self) -> list[Path]:
        paths = [source.path for source in self.data.values() if isinstance(source, DataFile)]
        return [self.model_file, *paths] if self.model_file else paths

    @property
    def resolved_data(self) -> dict[str | Path, Any]:
        """`data`, with each `DataFile` converted to a `ColumnReference`."""
        return {
            name: ColumnReference(*source) if isinstance(source, DataFile) else source
            for name, source in self.data.items()
        }

    def run_task(self, answer: str | None = None) -> Result:
        """Run the task in this process, and compare `answer` with its result."""
        data = self.resolved_data
        return run_task(self.task.name, self.model, data, self.values, answer, **self.options)

    def render_documents(
        self, format: str, styles: Sequence[Style], title: str | None, answer: str | None
    ) -> RenderedTask:
        """Run the task and render it in each of `styles`. The result is picklable."""
        result = self.run_task(answer)
        documents = [result.render_document(format, style, title) for style in styles]
        return RenderedTask(documents, result.answer)


def check_output_collisions(outputs: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Raise `OutputError` if any of `outputs` is one of `inputs`, even with `--force`."""
    for output in outputs:
        if any(is_same_file(output, file) for file in inputs):
            raise OutputError(f"{output} is one of the inputs.", hint="Choose another name for -o.")


def read_model_text(
    model: str, directory: Path = Path(), project_directory: Path | None = None
) -> tuple[str, Path | None]:
    """Return the model's text, and its path if `model` names a file."""
    if os.path.isfile(path := directory / model):
        if project_directory:
            require_inside_project(path, project_directory)
        return read_text(path), path
    if re.fullmatch(r"[^~=(]+\.[A-Za-z]{1,8}", model):
        raise ModelError(f"There is no file {model}.")
    return model, None


def _parse_data_options(options: Sequence[str], directory: Path) -> dict[str | Path, Any]:
    """Parse `--data` options. One names a file if that file exists or it has a file extension."""

    def is_file(name: str) -> bool:
        return os.path.isfile(directory / name)

    files: dict[str | Path, Any] = {}
    inline_options = []
    for option in options:
        is_bare = is_file(option) or "=" not in option
        name, _, rest = ("", "", option) if is_bare else option.partition("=")
        path, column_name = rest, ""
        if not is_file(rest) and (match := re.fullmatch(rf"(.+?{_EXTENSION_PATTERN}):(.+)", rest)):
            path, column_name = match.groups()
        if not (is_file(path) or re.search(f"{_EXTENSION_PATTERN}$", path)):
            inline_options.append(option)
            continue
        if column_name and not name:
            raise DataError(
                f"Say which variable {column_name} is.", hint=f"Write --data x={option}."
            )
        if name.strip() in files:
            raise DataError(f"{name} is given twice.")
        data_path = _resolve_descriptor(directory / path)
        files[name.strip() or data_path] = DataFile(data_path, column_name)
    assignments = _parse_assignments(inline_options, "--data")
    if duplicates := sorted(assignments.keys() & files.keys()):
        raise DataError(f"{duplicates[0]} is given twice.")
    return files | assignments


def _resolve_descriptor(path: Path) -> Path:
    """Return the file behind /dev/fd/N, since a worker process does not inherit the descriptor."""
    is_descriptor = path.is_relative_to("/dev/fd") and path.resolve().is_file()
    return path.resolve() if is_descriptor else path


def _parse_assignments(options: Sequence[str], flag: str) -> dict[str, list[str]]:
    """Parse `x=1,0,1` to `{"x": ["1", "0", "1"]}`. The numbers are validated by the model."""
    assignments: dict[str, list[str]] = {}
    for option in options:
        name, equals, numbers = (part.strip() for part in option.partition("="))
        if not (name and equals):
            raise DataError(f"'{option}' is not NAME=NUMBERS.", hint=f"Write, say, {flag} x=1,0,1.")
        if name in assignments:
            raise DataError(f"{name} is given twice.")
        assignments[name] = re.split(r"\s*,\s*|\s+", numbers.strip("[]() "))
    return assignments
