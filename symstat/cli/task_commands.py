"""A command for each task."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from symstat.cli.common import (
    FORCE_HELP,
    StyledCommand,
    create_format_option,
    create_timeout_option,
)
from symstat.course.options import (
    build_request,
    create_problem_parameters,
    create_setting_options,
    create_single_option,
    extract_settings,
)
from symstat.errors import OutputError
from symstat.render.inputs import list_input_files
from symstat.service.request import check_output_collisions
from symstat.storage.formats import (
    BINARY_FORMATS,
    confine_generated_paths,
    list_output_files,
    resolve_format,
)
from symstat.storage.settings import Style
from symstat.storage.writing import write_documents
from symstat.tasks.registry import TaskSpec
lazy from symstat.render.diagnostics import format_answer_text
lazy from symstat.service.workers import run_with_timeout


def create_task_command(task: TaskSpec) -> click.Command:
    answer_help = "Compare your own answer; exit 1 if it is wrong."
    output_help = "Write a .tex, .pdf, .html, .md, .docx, .json or .txt file."
    return StyledCommand(
        task.name,
        callback=partial(_run_task_command, task),
        short_help=task.summary,
        help=f"{task.summary}\n\nMODEL is the model's text, or a file that holds it.\n\n"
        f"\b\nExample:\n  symstat {task.name} {task.example}",
        params=[
            *create_problem_parameters(task),
            create_single_option(["--answer"], metavar="FORMULA", help=answer_help),
            create_single_option(["-o", "--output"], type=Path, metavar="FILE", help=output_help),
            create_format_option(
                "By default, text on the screen, and for a file what its name says."
            ),
            click.Option(["--force"], is_flag=True, help=FORCE_HELP),
            create_timeout_option("Stop the derivation after this time, and exit 2."),
            *create_setting_options(),
        ],
    )


def _run_task_command(
    task: TaskSpec,
    answer: str | None,
    output: Path | None,
    format: str | None,
    force: bool,
    timeout: float | None,
    title: str | None,
    **parameters: Any,
) -> None:
    if format in BINARY_FORMATS and output is None:
        raise OutputError(f"A {format} file needs a name.", hint=f"Add -o handout.{format}.")
    format = resolve_format(output, format) if output else format or "text"
    request = build_request(parameters, task)
    style = Style.from_directory(Path()).apply_settings(extract_settings(parameters))
    file_styles = dict(list_output_files(output, style, format) if output else [])
    confine_generated_paths(file_styles, output)
    check_output_collisions(list(file_styles), [*request.files, *list_input_files(style)])
    styles = list(file_styles.values()) or [style]
    call = partial(request.render_documents, format, styles, title, answer)
    rendered = run_with_timeout(call, timeout, "The derivation")
    if output is None:
        click.echo(rendered.documents[0], nl=False)
    else:
        write_documents(dict(zip(file_styles, rendered.documents, strict=True)), format, force)
    for key_path in list(file_styles)[1:]:
        click.echo(f"The key is in {key_path}.", err=True)
    if rendered.answer:
        # The verdict must not corrupt a document on standard output.
        is_document = output is None and format != "text"
        separator = "\n" if output is None else ""
        text = separator + format_answer_text(rendered.answer)
        click.echo(text.encode(), nl=False, err=is_document)
        sys.exit({"correct": 0, "wrong": 1}.get(rendered.answer["verdict"], 2))
