"""Runs one command on a cluster, in the current directory and with live output: the work of `exec`."""

import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from mpibed.backends import Backends
from mpibed.backends.base import Stream
from mpibed.case.model import Case
from mpibed.cluster import resolve
from mpibed.results import Observation
from mpibed.running.capture import Capture
from mpibed.running.cases import backend_refusal, gather
from mpibed.running.observation import observed
from mpibed.running.staging import stage
from mpibed.support.errors import TestbedError
from mpibed.targets.base import Target

_WAIT_SECONDS = 1


def execute(
    argv: Sequence[str], case: Case, target: Target, backend_name: str, *, record: bool
) -> tuple[int, Observation | None]:
    """Return the command's status and, if `record`, what was seen. `case` gives the cluster and series."""
    began = time.monotonic()
    cluster = resolve(case.cluster, case.directory)
    capture = Capture(bounded=False)
    with closing(Backends(backend_name)) as backends:
        backend = backends.choose(partial(backend_refusal, case, target, cluster))
        with backend.start(cluster, Path.cwd()) as nodes:
            deployment, environment = stage(case, target, backend, nodes, facts=record, passed=None)
            sink = partial(_tee, capture) if record else None
            command = nodes.start(cluster.nodes[0].name, argv, sink, stdin=True)
            with _terminal_interrupts_only_the_command():
                while (status := command.wait(_WAIT_SECONDS)) is None:
                    pass
            if not record:
                return status, None
            evidence = gather(replace(capture.evidence(status), sent=nodes.sent()), nodes, deployment)
    if evidence.faults:
        raise TestbedError("; ".join(evidence.faults))
    seconds = round(time.monotonic() - began, 3)
    blank = Observation(case=case.name, target=target.name, backend=backend.name, attempts=1, seconds=seconds)
    return status, observed(blank, cluster, evidence, environment)


def _tee(capture: Capture, stream: Stream, data: bytes) -> None:
    capture(stream, data)
    file = getattr(sys, stream).buffer
    file.write(data)
    file.flush()


@contextmanager
def _terminal_interrupts_only_the_command() -> Iterator[None]:
    """At a terminal the command gets Ctrl-C itself, and decides whether that ends it."""
    previous = signal.getsignal(signal.SIGINT)
    if os.isatty(0) and os.isatty(1):
        signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
