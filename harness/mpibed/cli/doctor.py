"""`mpibed doctor`: say what this machine can run, and how to get the rest."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click

from mpibed import backends, targets
from mpibed.support.extensions import Diagnosis
from mpibed.support.paths import cache_directory
from mpibed.support.text import one_line

_PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


@click.command()
def command() -> None:
    """Say what this machine can run, and how to get the rest."""
    of_backends = [_diagnose(name) for name in backends.names()]
    of_targets = [diagnosis for kind in targets.kinds() for diagnosis in kind.doctor()]
    for subject, works, detail in (*of_backends, *of_targets, *_diagnose_host()):
        click.echo(f"{subject:<12}{'ok' if works else 'no':<4}{one_line(detail)}".rstrip())
    first = next((each.subject for each in of_backends if each.works), None)
    click.echo(f"\nThe back end auto starts with {first}." if first else "\nNo back end works here.")


def _diagnose(name: str) -> Diagnosis:
    with closing(backends.create(name)) as backend:
        return backend.doctor()


def _diagnose_host() -> Iterator[Diagnosis]:
    if _PTRACE_SCOPE.exists() and int(_PTRACE_SCOPE.read_text()) > 1:
        yield Diagnosis(
            "cma", False, "Yama forbids it. To allow it: sudo sysctl -w kernel.yama.ptrace_scope=1"
        )
    cache = cache_directory()
    nearest_existing = next(each for each in (cache, *cache.parents) if os.path.exists(each))
    writable = os.access(nearest_existing, os.W_OK)
    yield Diagnosis("cache", writable, str(cache) if writable else f"cannot write {cache}; set MPIBED_CACHE")
