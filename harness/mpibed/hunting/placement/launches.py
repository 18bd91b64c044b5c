"""Runs requests, several to a script, and judges how each went."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from mpibed.hunting.base import Rig
from mpibed.hunting.placement.launcher import Launcher
from mpibed.hunting.placement.promises import UNBOUND, Promise, Rank
from mpibed.hunting.placement.request import Request

_TIMED_OUT = (124, 137)  # of `timeout`, as its first signal or its second ends the launcher
CRASHED = (132, 134, 135, 136, 139)  # SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV
_CRASH_TEXT = re.compile(
    r"Segmentation fault|Floating point exception|Traceback \(most recent|Assertion .* failed|double free"
)
_EVERYTHING = "placed {rank} {size} {program} {host} {cpus}"
_MARK = "== status"
_MOST_OUTPUT = 50_000
_ONE_LAUNCH = f"""\
cd ~/launch{{number}}
( {{script}}) >output 2>&1
status=$?
head -c {_MOST_OUTPUT} output
echo "{_MARK} $status"
rm -f output ~/.openmpi/mca-params.conf
"""


class Outcome(NamedTuple):
    status: int
    ranks: list[Rank]
    output: str

    @property
    def crash_text(self) -> str | None:
        return found[0] if (found := _CRASH_TEXT.search(self.output)) else None

    @property
    def floods(self) -> bool:
        return len(self.output) > _MOST_OUTPUT // 2

    @property
    def is_unmodelled(self) -> bool:
        return "refuses this as not modelled" in self.output


class Cause(NamedTuple):
    kind: str | None  # None if it may show in any way
    features: frozenset[str]

    def explains(self, failure: "Failure") -> bool:
        return self.kind in (None, failure.kind) and self.features <= failure.request.features

    @property
    def words(self) -> list[str]:
        return ["placement", self.kind or "ignored", *sorted(self.features)]


class Failure(NamedTuple):
    kind: str  # "hang", "crash", "refusal", or the subject of the promise
    request: Request
    outcome: Outcome
    promise: Promise  # the one that was broken, or else the first

    @property
    def cause(self) -> Cause:
        """What stands for its bug, once it has been shrunk."""
        if self.request.spelling == "parameter file" and self.kind not in ("hang", "crash"):
            return Cause(None, frozenset(["parameter file"]))  # the same variables worked as options
        return Cause(self.kind, self.request.features)


def judge(launcher: Launcher, request: Request, outcome: Outcome) -> Failure | None:
    promises = list(launcher.promises(request, len(outcome.ranks)))
    if outcome.status in CRASHED or (outcome.status and outcome.crash_text):
        return Failure("crash", request, outcome, promises[0])
    if outcome.status in _TIMED_OUT:
        return Failure("hang", request, outcome, promises[0])
    if outcome.status:
        is_wrong = launcher.must_start(request) and not outcome.is_unmodelled
        return Failure("refusal", request, outcome, promises[0]) if is_wrong else None
    if not outcome.ranks and outcome.output.strip() and not launcher.must_start(request):
        return None  # it said why, and only its status is amiss
    broken = next((promise for promise in promises if not promise.is_kept(outcome.ranks)), None)
    return Failure(broken.subject, request, outcome, broken) if broken else None


def script_of(
    launcher: Launcher, request: Request, template: str, prefix: str = ""
) -> tuple[str, dict[str, str]]:
    """Return the script and the files of one launch, in which each rank prints the template."""
    command = launcher.command(request)
    line = template.format(
        rank=f"${launcher.rank_variable}",
        size=f"${launcher.size_variable}",
        program="$1",
        host="$(hostname)",
        cpus=f"${{MPIBED_BOUND:-{UNBOUND}}}",
    )
    place = (
        f'#!/bin/sh\necho "{line}"\nsleep 0.2  # a launcher can miss the exit of a rank that ends at once\n'
    )
    programs = [
        f"-n {count} ./place" + f" {number}" * ("{program}" in template)
        for number, count in enumerate(request.counts, 1)
    ]
    alone = "./place" + " 1" * ("{program}" in template)
    script = f"{prefix}{shlex.join([launcher.program, *command.options])} {' : '.join(programs) or alone}\n"
    files = {**command.files, "place": place}
    if command.parameters:
        files["mca-params.conf"] = command.parameters
        script = f"mkdir -p ~/.openmpi && cp mca-params.conf ~/.openmpi/\n{script}"
    return script, files


def launch(rig: Rig, launcher: Launcher, requests: Sequence[Request], seconds: float) -> list[Outcome]:
    """Run requests that have the same cluster on fresh nodes, and allow each that many seconds."""
    script = ""
    files: dict[str, str] = {}
    for number, request in enumerate(requests):
        own, own_files = script_of(launcher, request, _EVERYTHING, f"timeout -k 1 {seconds:g} ")
        files |= {f"launch{number}/{name}": text for name, text in own_files.items()}
        script += _ONE_LAUNCH.format(number=number, script=own)
    with rig.attempt(requests[0].cluster, script, files, len(requests) * (seconds + 2) + 30) as attempt:
        parts = re.split(rf"{_MARK} (\d+)\n", attempt.evidence.stdout.replace("\0", ""))
    return [_outcome(int(status), output) for output, status in zip(parts[::2], parts[1::2], strict=False)]


def _outcome(status: int, output: str) -> Outcome:
    lines = re.findall(r"placed (\S*) (\S*) (\S+) (\S+) (\S+)$", output, re.MULTILINE)
    return Outcome(status, [Rank(*line) for line in lines], output)
