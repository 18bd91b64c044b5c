"""`mpibed targets`: lists what `--target` takes."""

import click

from mpibed import targets


@click.command()
def command() -> None:
    """List the targets: series, defects and real releases."""
    listings = [kind.listing() for kind in targets.kinds(targets.DEFAULT)]
    for number, rows in enumerate(listings):
        width = max(map(len, rows))
        if number:
            click.echo()
        for name, meaning in rows.items():
            click.echo(f"{name:{width}}  {meaning}".rstrip())
