"""`mpibed clean`: remove what killed runs left behind, and the caches."""

import click

from mpibed import backends
from mpibed.support import store
from mpibed.support.errors import TestbedError
from mpibed.support.text import notify, printable


@click.command()
@click.option("--keep-caches", is_flag=True, help="Keep installed releases and the node image.")
def command(keep_caches: bool) -> None:
    """Remove what killed runs left behind, and the caches. What a live run or another user has stays."""
    removed = [each for name in backends.names() for each in backends.create(name).clean(keep_caches)]
    if not keep_caches:
        removed += _host_cache()
    click.echo("\n".join(f"removed {printable(each)}" for each in removed) or "nothing to remove")


def _host_cache() -> list[str]:
    try:
        folders = store.remove_all()
    except OSError as error:
        raise TestbedError(f"cannot remove the cache: {error}") from None
    if folders is None:
        notify("keeping the installed releases, which a run is using")
    return [f"directory {folder}" for folder in folders or ()]
