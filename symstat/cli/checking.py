"""`symstat check`."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from symstat.cli.common import FORCE_HELP, create_timeout_option
from symstat.errors import OutputError
from symstat.service.request import check_output_collisions, read_model_text
from symstat.storage.files import decode_text, read_stream
from symstat.storage.formats import require_matching_extension
from symstat.storage.writing import check_replaceable, write_documents
lazy from symstat.render.diagnostics import infer_report_format, render_reports
lazy from symstat.service import batch

_STANDARD_INPUT = Path("/dev/stdin")


@click.command(
    short_help="Find the first false step in your own algebra.",
    params=[create_timeout_option("Stop checking a file after this time, and go to the next.")],
)
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@click.option("--model", metavar="MODEL", help="The model that the algebra is about, or its file.")
@click.option("--assume", metavar="RANGES", help="Such as '0 < theta < 1; a > 0'.")
@click.option("--strict", is_flag=True, help="Exit 1 also if anything is unchecked or unread.")
@click.option("-o", "--output", metavar="FILE", help="Write a .html, .csv, .json or .txt report.")
@click.option("--format", type=click.Choice(["text", "json", "html", "csv"]))
@click.option("--force", is_flag=True, help=FORCE_HELP)
def check(
    paths: Sequence[Path],
    model: str | None,
    assume: str | None,
    strict: bool,
    output: str | None,
    format: str | None,
    force: bool,
    timeout: float | None,
) -> None:
    """Check the algebra in LaTeX, Markdown, notebooks or plain text, line by line.

    PATHS are files or directories; with none, or with -, standard input is read. The exit status
    is 0 if nothing is wrong, 1 if something is, and 2 if nothing could be checked.

    \b
    Example:
      symstat check notes.tex --model "X_i ~ Bernoulli(theta)"
    """
    format = format or infer_report_format(output)
    model, model_file = read_model_text(model) if model else (None, None)
    batch.validate_premises(model, assume, timeout)  # report an error once, not for every file
    is_single_document = len(paths) < 2 and not any(path.is_dir() for path in paths)
    reads_stdin = list(map(str, paths)) in ([], ["-"])
    files = [] if reads_stdin else batch.find_documents(paths)
    outputs = [Path(output)] if output else []
    stdin_files = [_STANDARD_INPUT] if reads_stdin and _STANDARD_INPUT.is_file() else []
    check_output_collisions(outputs, [*files, *stdin_files, *filter(None, [model_file])])
    if reads_stdin:
        text = decode_text(read_stream(sys.stdin.buffer, "The input"), "The input")
        reports = [batch.check_text("<stdin>", text, model, assume, timeout)]
    else:
        with (
            closing(batch.check_files(files, model, assume, timeout)) as checked,
            click.progressbar(
                checked, len(files), "Checking", file=sys.stderr, hidden=is_single_document
            ) as bar,
        ):
            reports = list(bar)
        _protect_included_files(outputs, [report.pop("included_paths") for report in reports])
    if output is not None:
        require_matching_extension(Path(output), format)
        write_documents(
            {Path(output): render_reports(format, reports, is_single_document)}, format, force
        )
    click.echo(
        render_reports(format if output is None else "text", reports, is_single_document), nl=False
    )
    _exit_with_status(reports, strict)


def _protect_included_files(
    outputs: Sequence[Path], included_paths: Sequence[Sequence[Path] | None]
) -> None:
    """Raise `OutputError` if an output may be a file that a document includes.

    `included_paths` has None for a document that timed out, which may include any of the user's
    files.
    """
    check_output_collisions(outputs, [path for paths in included_paths for path in paths or ()])
    for output in outputs if None in included_paths else ():
        try:
            check_replaceable(output)
        except OutputError:
            message = f"{output} is not replaced: a document whose check stopped may include it."
            raise OutputError(message, hint="Choose another name for -o.") from None


def _exit_with_status(reports: Sequence[dict[str, Any]], strict: bool) -> None:
    counts = sum((Counter(report["counts"]) for report in reports), Counter[str]())
    is_incomplete = counts["unchecked"] or any("warnings" in report for report in reports)
    if counts["wrong"] or (strict and is_incomplete and counts["correct"]):
        sys.exit(1)
    if not counts["correct"]:
        click.echo("symstat: There is no claim here that symstat could check.", err=True)
    sys.exit(2 if not counts["correct"] or any("error" in report for report in reports) else 0)
