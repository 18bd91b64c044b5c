"""`mpibed targets`: lists what `--target` takes."""

import click

from mpibed import targets
from mpibed.support.text import printable


@click.command()
def command() -> None:
    """List the targets: series, defects and real releases, with the size of each that is installed."""
    listings = [kind.listing() for kind in targets.kinds(targets.DEFAULT)]
    for number, rows in enumerate(listings):
        width = max(map(len, rows))
        if number:
            click.echo()
        for name, meaning in rows.items():
            click.echo(printable(f"{name:{width}}  {meaning}".rstrip()))
