"""`mpibed clean`: remove what killed runs left behind, and the caches."""

from collections.abc import Iterator

import click

from mpibed.backends import local
from mpibed.support import store
from mpibed.support.errors import TestbedError
from mpibed.support.text import notify, printable


@click.command()
@click.option("--keep-caches", is_flag=True, help="Keep installed releases and the node image.")
def command(keep_caches: bool) -> None:
    """Remove what killed runs left behind, and the caches. What a live run or another user has stays."""
    removed = [*local.sweep(), *_docker(keep_caches), *(() if keep_caches else _host_cache())]
    click.echo("\n".join(f"removed {printable(each)}" for each in removed) or "nothing to remove")


def _docker(keep_caches: bool) -> Iterator[str]:
    from mpibed.backends.docker import engine, owner

    try:
        client = engine.connect()
    except TestbedError as error:
        notify(f"not cleaning Docker: {error}")
        return
    with engine.doing("remove what earlier runs left"):
        yield from owner.sweep(client)
        if not keep_caches and owner.has_live_runs(client):
            notify("keeping the caches in Docker, which a run is using")
        elif not keep_caches:
            yield from owner.remove_caches(client)
    client.close()


def _host_cache() -> list[str]:
    try:
        folders = store.remove_all()
    except OSError as error:
        raise TestbedError(f"cannot remove the cache: {error}") from None
    if folders is None:
        notify("keeping the installed releases, which a run is using")
    return [f"directory {folder}" for folder in folders or ()]
