"""`symstat build` and `symstat sync`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from symstat.cli.common import (
    FORCE_HELP,
    StyledCommand,
    create_format_option,
    create_timeout_option,
)
from symstat.course.options import create_setting_options, extract_settings
from symstat.errors import SettingsError
lazy from symstat.course.building import execute_build, plan_build
lazy from symstat.course.syncing import sync_document


@click.command(
    cls=StyledCommand,
    short_help="Make one document from a sheet of problems.",
    params=[
        create_format_option("By default what the name says, or else tex."),
        create_timeout_option("Stop the build after this time, and exit 2."),
        *create_setting_options(),
    ],
)
@click.argument("sheet", type=Path)
@click.option("-o", "--output", type=Path, metavar="PATH", help="A file, or a directory [output].")
@click.option("--variants", type=int, default=0, metavar="N", help="New data for N students.")
@click.option("--seed", type=int, default=1, help="The same seed gives the same data [1].")
@click.option("--force", is_flag=True, help=FORCE_HELP)
def build(
    sheet: Path,
    output: Path | None,
    format: str | None,
    variants: int,
    seed: int,
    force: bool,
    timeout: float | None,
    **parameters: Any,
) -> None:
    """Make one document from the problems in SHEET, a TOML file; or one for each student.

    \b
    Example:
      symstat build sheet.toml --variants 30 --seed 1 --format pdf
    """
    get_source = click.get_current_context().get_parameter_source
    sources = get_source("seed"), get_source("variants")
    if sources == (ParameterSource.COMMANDLINE, ParameterSource.DEFAULT):
        raise SettingsError("--seed has no effect without --variants.", hint="Add --variants N.")
    settings = extract_settings(parameters)
    plan = plan_build(sheet, output, format, variants, seed, force, settings)
    files = execute_build(plan, progress=True, timeout=timeout)
    names = (
        " and ".join(map(str, files))
        if len(files) < 3
        else f"{len(files)} files in {files[0].parent}"
    )
    click.echo(f"Wrote {names}.", err=True)


@click.command(
    short_help="Fill in the derivations that your notes ask for.",
    params=[create_timeout_option("Stop if one of NOTES takes longer than this, and exit 2.")],
)
@click.argument("notes", nargs=-1, required=True, type=Path)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a block is stale.")
@click.option("--force", is_flag=True, help="Derive every block again, even one edited by hand.")
def sync(notes: Sequence[Path], check: bool, force: bool, timeout: float | None) -> None:
    """Fill or refresh the block under each directive in NOTES, which are .tex, .md or .qmd files,
    and in the files that they include.

    \b
    A directive is a comment on a line of its own:
      % symstat: mle "X_i ~ Poisson(lambda)" --detail brief
      <!-- symstat: mle "X_i ~ Poisson(lambda)" --detail brief -->

    \b
    Example:
      symstat sync notes.tex
    """
    state_messages = {
        "stale": "is stale.",
        "edited": "was edited by hand. --force replaces it; to keep it, delete its directive.",
    }
    has_failed = False
    for path in notes:
        result = sync_document(path, check=check, force=force, timeout=timeout)
        for problem in result.problems:
            click.echo(str(problem), err=True)
        for outcome in result.outcomes:
            if message := state_messages.get(outcome.state):
                location = f"{outcome.file}:{outcome.line}"
                click.echo(f"{location}: The block {outcome.label} {message}", err=True)
            has_failed |= outcome.state not in ("current", "written")
        counts = Counter(outcome.state for outcome in result.outcomes)
        summary = ", ".join(f"{count} {state}" for state, count in counts.items())
        click.echo(f"{path}: {summary or 'no directives; see symstat sync --help'}.", err=True)
    sys.exit(1 if has_failed else 0)
