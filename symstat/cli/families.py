"""`symstat families`."""

import click

from symstat.errors import ModelError, suggest_spelling
lazy from symstat.api.family_listing import list_family_entries


@click.command(short_help="List the families, with their densities.")
@click.argument("names", nargs=-1)
def families(names: tuple[str, ...]) -> None:
    """List the families that a model may name, or those in NAMES, with their densities.

    \b
    Example:
      symstat families Gamma
    """
    entries = list_family_entries()
    by_name = {name.lower(): entry for entry in entries for name in entry.names}
    for name in names:
        if name.lower() not in by_name:
            hint = suggest_spelling(name, (entry.names[0] for entry in entries))
            raise ModelError(f"There is no family {name}.", hint=hint or "See symstat families.")
    for entry in [by_name[name.lower()] for name in names] or entries:
        click.echo(entry)
    if not names:
        click.echo("A model may also use a table (Discrete), Truncated, RightCensored, a mixture,")
        click.echo("or any density by its formula, as in 'f(x) = a x^(a - 1), 0 < x < 1'.")
