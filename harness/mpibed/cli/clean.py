"""`mpibed clean`: remove what killed runs left behind, and the caches."""

import click

from mpibed import backends, targets
from mpibed.cli._completion import complete_targets
from mpibed.support import store
from mpibed.support.errors import TestbedError, UsageError
from mpibed.support.text import notify, printable


@click.command()
@click.argument("names", nargs=-1, metavar="[TARGET]...", shell_complete=complete_targets)
@click.option("--keep-caches", is_flag=True, help="Keep installed releases and the node image.")
def command(names: tuple[str, ...], keep_caches: bool) -> None:
    """Remove what killed runs left behind, and the caches. What a live run or another user has stays.

    With targets, remove only what was installed for those.
    """
    if names and keep_caches:
        raise UsageError("a target's install is one of the caches. Give targets or --keep-caches, not both")
    removed = (each.name for each in targets.resolve_all(names) if each.remove())
    found = False
    for each in removed if names else _everything(keep_caches):
        click.echo(f"removed {printable(each)}")
        found = True
    if not found:
        click.echo("nothing to remove")


def _everything(keep_caches: bool) -> list[str]:
    removed = [each for name in backends.names() for each in backends.create(name).clean(keep_caches)]
    return removed if keep_caches else removed + _host_cache()


def _host_cache() -> list[str]:
    try:
        folders = store.remove_all()
    except OSError as error:
        raise TestbedError(f"cannot remove the cache: {error}") from None
    if folders is None:
        notify("keeping the installed releases, which a run is using")
    return [f"directory {folder}" for folder in folders or ()]
