"""Options and help formatting shared by the commands."""

import math

import click

from symstat.storage.formats import FORMATS
from symstat.storage.settings import SETTINGS

FORCE_HELP = "Replace a file that symstat did not write, or that was edited since."


def create_format_option(help: str) -> click.Option:
    return click.Option(["--format"], type=click.Choice(list(FORMATS)), help=help)


def create_timeout_option(help: str) -> click.Option:
    """Create `--timeout`, whose value is a positive number of seconds, or None."""
    seconds = click.FloatRange(0, min_open=True)
    return click.Option(
        ["--timeout"], type=seconds, metavar="SECONDS", callback=_reject_nan, help=help
    )


def _reject_nan(
    _context: click.Context, _option: click.Parameter, value: float | None
) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number of seconds.")
    return value


class StyledCommand(click.Command):
    """A command whose help lists the settings in a separate section."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [p for p in self.get_params(ctx) if isinstance(p, click.Option)]
        for title, are_settings in (("Options", False), ("Settings, also in symstat.toml", True)):
            rows = (
                option.get_help_record(ctx)
                for option in options
                if (option.name in SETTINGS) == are_settings
            )
            with formatter.section(title):
                formatter.write_dl([row for row in rows if row])
