"""The `symstat` command. SymPy is imported only when a command needs it."""

import errno
import os
import sys
from typing import Any

import click

from symstat.cli.checking import check
from symstat.cli.course import build, sync
from symstat.cli.families import families
from symstat.cli.task_commands import create_task_command
from symstat.errors import SymstatError
from symstat.tasks.registry import TASKS
from symstat.version import VERSION


class _CommandGroup(click.Group):
    """A group that converts errors and Ctrl-C to a message and an exit status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        try:
            # On Windows click would take a model's `~` and `*` for parts of a path.
            return super().main(*args, **kwargs, windows_expand_args=False)
        except SymstatError as error:
            click.echo(f"symstat: {error}", err=True)
        except OSError as error:
            click.echo(f"symstat: {error.strerror}: {error.filename or 'the output'}.", err=True)
            if error.errno == errno.ENOSPC:  # prevent a second failing flush at exit
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nsymstat: Interrupted.", err=True)
            sys.exit(130)


@click.group(
    cls=_CommandGroup,
    commands=[*map(create_task_command, TASKS), check, build, sync, families],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="symstat")
def main() -> None:
    """Verified, step-by-step derivations for mathematical statistics.

    \b
    Example:
      symstat mle "X_i ~ Bernoulli(theta)" -o bernoulli.tex
    """
