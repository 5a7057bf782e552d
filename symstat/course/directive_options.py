"""Parsing a directive's arguments into a request and a style, without importing SymPy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import click

from symstat.course.options import (
    build_request,
    create_problem_parameters,
    create_setting_options,
    extract_settings,
)
from symstat.documents.includes import INCLUDE_COMMAND, parse_include
from symstat.errors import SettingsError
from symstat.service.request import Request
from symstat.storage.files import read_bytes
from symstat.storage.project import require_inside_project
from symstat.storage.settings import Style
from symstat.storage.writing import compute_checksum
from symstat.tasks.registry import TaskSpec, require_task
from symstat.version import VERSION
lazy from symstat.render.documents import Document, Part, render_text


@dataclass(frozen=True)
class DirectiveOptions:
    arguments: Sequence[str]
    request: Request
    style: Style
    title: str | None
    label: str | None
    directory: Path
    project_directory: Path

    def compute_inputs_checksum(self, label: str) -> str:
        """Return a checksum of all that the block depends on, wherever the project is stored."""
        style = self.style
        templates = sorted(style.template.glob("*.j2")) if style.template else []
        files = [*self.request.files, *filter(None, [style.preamble]), *templates]
        settings = {
            name: value for name, value in asdict(style).items() if not isinstance(value, Path)
        }
        settings.pop("project_directory", None)
        checksums = [compute_checksum(read_bytes(file)) for file in files]
        return compute_checksum(
            repr([VERSION, list(self.arguments), label, settings, checksums]).encode()
        )

    def render_body(self, format: str, label: str) -> str:
        """Derive the problem, and render it as a fragment that includes no outside file."""
        part = Part(self.request.run_task().derivation, self.style, self.title, label=label)
        body = render_text(Document([part], self.style), format)
        for include in map(parse_include, INCLUDE_COMMAND.finditer(body)):  # from the macros
            path = self.directory / include.directory / include.name
            require_inside_project(path, self.project_directory)
        return body


def parse_options(
    arguments: Sequence[str], style: Style, directory: Path, project_directory: Path
) -> DirectiveOptions:
    """Parse `arguments`, whose paths start from `directory` and stay in `project_directory`."""
    name, *task_arguments = arguments or [""]
    task = require_task(name)
    try:
        parameters = _create_command(task).make_context(name, task_arguments).params
    except click.UsageError as error:
        hint = "A directive takes a model in quotes, the task's options, settings and --label."
        raise SettingsError(error.format_message(), hint=hint) from None
    request = build_request(parameters, task, directory, project_directory)
    style = style.apply_settings(extract_settings(parameters), directory, project_directory)
    title, label = parameters["title"], parameters["label"]
    return DirectiveOptions(arguments, request, style, title, label, directory, project_directory)


@cache
def _create_command(task: TaskSpec) -> click.Command:
    """Return the parser for `task`. No option names a file to write, or one to take code from."""
    label = click.Option(["--label"])
    parameters = [
        *create_problem_parameters(task),
        label,
        *create_setting_options(with_paths=False),
    ]
    return click.Command(task.name, params=parameters, add_help_option=False)
