"""`mpibed doctor`: say what this machine can run, and how to get the rest."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import click

from mpibed import backends
from mpibed.support.errors import TestbedError
from mpibed.support.paths import cache_directory
from mpibed.support.text import one_line

_PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


class _Finding(NamedTuple):
    subject: str
    works: bool
    detail: str


@click.command()
def command() -> None:
    """Say what this machine can run, and how to get the rest."""
    found = [_backend(name) for name in backends.NAMES]
    for finding in (*found, *_tools()):
        click.echo(
            f"{finding.subject:<12}{'ok' if finding.works else 'no':<4}{one_line(finding.detail)}".rstrip()
        )
    first = next((each.subject for each in found if each.works), None)
    click.echo(f"\nThe back end auto starts with {first}." if first else "\nNo back end works here.")


def _backend(name: str) -> _Finding:
    if name == "docker":
        return _docker()
    uses = "the Python runtime, and real releases on one node" if name == "local" else "every target"
    return _tried(name, f"runs {uses}")


def _tried(name: str, detail: str) -> _Finding:
    with closing(backends.create(name)) as backend:
        problem = backend.unavailable()
    return _Finding(name, not problem, problem or detail)


def _docker() -> _Finding:
    """Try a node only if that needs no image to be pulled or built."""
    from mpibed.backends.docker import engine, image

    try:
        with engine.connected() as client:
            detail = f"{engine.require_fit(client)}; nodes are built on {image.base_name()}"
            if image.is_built(client):
                return _tried("docker", detail)
            if not image.local_base(client):
                detail += f", which the first run pulls. Or {image.WITHOUT_REGISTRY}"
    except TestbedError as error:
        return _Finding("docker", False, str(error))
    return _Finding("docker", True, f"{detail}. No node has been tried yet")


def _tools() -> Iterator[_Finding]:
    for program, use in (
        ("gcc", "real releases outside Docker"),
        ("gdb", "stacks when a real release hangs"),
    ):
        path = shutil.which(program)
        yield _Finding(program, bool(path), f"for {use}" if path else f"install it for {use}")
    if _PTRACE_SCOPE.exists() and int(_PTRACE_SCOPE.read_text()) > 1:
        yield _Finding(
            "cma", False, "Yama forbids it. To allow it: sudo sysctl -w kernel.yama.ptrace_scope=1"
        )
    cache = cache_directory()
    writable = os.access(next(each for each in (cache, *cache.parents) if os.path.exists(each)), os.W_OK)
    yield _Finding("cache", writable, str(cache) if writable else f"cannot write {cache}; set MPIBED_CACHE")
