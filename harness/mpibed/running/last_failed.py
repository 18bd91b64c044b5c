"""Remembers which runs failed, for `--lf`. Each case that has such a run has a small file in the cache."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from mpibed.results import Run
from mpibed.running.planning import Planned
from mpibed.support.combinations import label
from mpibed.support.errors import MpibedError
from mpibed.support.output_files import write_whole
from mpibed.support.store import location

_KEPT_SECONDS = 30 * 24 * 60 * 60


def failed_before(planned: Sequence[Planned]) -> list[Planned]:
    failed = {path: _read(_memory(path)) for path in {each.case.path for each in planned}}
    return [each for each in planned if _digest(each.label) in failed[each.case.path]]


def remember(planned: Iterable[Planned], runs: Iterable[Run]) -> None:
    """A run is remembered until it has run again without failing."""
    paths = {each.case.name: each.case.path for each in planned}
    troubled: dict[str, dict[str, bool]] = {}
    for run in runs:
        troubled.setdefault(run.case, {})[_digest(label(run.case, run.target, run.matrix))] = run.troubled
    for case, now in troubled.items():
        memory = _memory(paths[case])
        failed = sorted(key for key in {*_read(memory), *now} if now.get(key, True))
        with suppress(OSError, MpibedError):  # a cache that is read-only must not cost the results
            if failed:
                memory.parent.mkdir(parents=True, exist_ok=True)
                write_whole(memory, msgspec.json.encode(failed).decode())
            else:
                memory.unlink(missing_ok=True)
    with suppress(OSError):  # the case of an old file may well be gone
        for memory in location("last-failed").iterdir():
            if time.time() - memory.stat().st_mtime > _KEPT_SECONDS:
                memory.unlink()


def _memory(case: Path) -> Path:
    return location(f"last-failed/{_digest(os.path.realpath(case))}.json")


def _read(memory: Path) -> set[str]:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(memory.read_bytes(), type=set[str])
    return set()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
