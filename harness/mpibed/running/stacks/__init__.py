"""The stacks of crashes and hangs, on any target and with no debugger.

Every process of a script gets the library of `images/stacks`, which leaves a record when a signal ends the
process or when it is asked. `records` reads those, `choosing` picks the ones that matter, `symbols` names
their addresses, `assembling` and `sanitizer` make stacks of them, and `merging` joins ranks that are alike.
"""

from collections.abc import Iterator
from dataclasses import replace

from mpibed.backends.base import Backend, File, Nodes
from mpibed.results.evidence import Evidence
from mpibed.results.stacks import Stack, describe, masked_stack
from mpibed.running.compilers import compiler_variables
from mpibed.running.options import Options
from mpibed.running.stacks import choosing, sanitizer
from mpibed.running.stacks.assembling import stacks_of
from mpibed.running.stacks.library import can_preload, folder_of, on_nodes, put_libraries
from mpibed.running.stacks.merging import folded, merged
from mpibed.running.stacks.records import Record, read_records
from mpibed.running.stacks.symbols import look_up
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.text import one_line, plural
from mpibed.targets.base import Deployment
from mpibed.verdict.faults import without_asked_kills
from mpibed_runtime.public import OUTPUT_VARIABLE

_NO_RECORD = "It may be linked statically, block or handle the signal, or have lost LD_PRELOAD"
_NOT_SANITIZED = (
    "--sanitize address reached none of the programs that ran. Build them with the MPI's wrappers, such as "
    "mpicc, and leave OMPI_CC and MPICH_CC as they are"
)
_WITHOUT_LINES = "{} has no source lines. Build it with -g, as the MPI's wrappers do, and do not strip it."


class StackWatch:
    """Watches the processes of one attempt. They need `variables`."""

    def __init__(
        self, nodes: Nodes, backend: Backend, deployment: Deployment, options: Options, *, compiles: bool
    ) -> None:
        self._nodes = nodes
        self._options = options
        self._compiles = compiles
        self._folder = folder_of(nodes)
        self._real = deployment.build is not None
        self._names = [node.name for node in nodes.cluster.nodes]
        # Where nodes have no network of their own, they share one table of processes too.
        self._distinct = self._names if backend.real_network else self._names[:1]
        self.unavailable = ""
        self.crashed: list[Record] = []
        self.variables = compiler_variables(nodes, deployment, options.sanitize) if compiles else {}
        if options.keep:
            self.variables[OUTPUT_VARIABLE] = str(self._folder / "output")
            nodes.put({self._folder / name / ".empty": File(b"") for name in ("cores", "output")})
        self._preload(backend)
        if options.sanitize and self.unavailable:
            raise Skip(f"--sanitize reports its findings as stacks, and {self.unavailable}")

    def _preload(self, backend: Backend) -> None:
        if not can_preload(on_host=backend.host_files):
            self.unavailable = "stacks need Linux. Use the back end docker"
            return
        libraries = ["stacks.so", *(["output.so"] if self._options.keep else [])]
        try:
            preloaded = ":".join(map(str, put_libraries(self._nodes, libraries, ["records", "binaries"])))
        except TestbedError as error:  # the runtime needs no compiler, and must go on without one
            self.unavailable = f"stacks need gcc: {one_line(str(error))}"
        else:
            self.variables |= {"LD_PRELOAD": preloaded, "MPIBED_STACKS": str(self._folder)}

    def with_stacks(self, evidence: Evidence) -> Evidence:
        """Add the stacks. This stops the nodes' processes for good, so gather all other evidence first."""
        try:
            return self._with_stacks(evidence)
        except TestbedError:
            if not evidence.faults:
                raise
            return evidence  # it has the cause of which this error is only a consequence

    def _with_stacks(self, evidence: Evidence) -> Evidence:
        hung = evidence.hang or evidence.stopped_by_timeout
        if self.unavailable:
            missing = self.unavailable if hung or without_asked_kills(evidence).signals else ""
            return replace(evidence, missing_stacks=missing, stack_notes=tuple(_notes([], missing)))
        silent = self._ask() if evidence.timed_out and evidence.hang else 0
        records, sanitized = self._read()
        self.crashed = list(choosing.crashes(records, evidence))
        if self._options.keep and self.crashed:
            on_nodes(self._nodes, "dump_cores", dict.fromkeys(self._distinct, self._folder))
        stuck = choosing.stuck(records) if hung else []
        stacks = self._stacks(records, stuck)
        if stuck and evidence.job and not evidence.timed_out:  # the launcher's SIGKILL may have come first
            silent = len(evidence.job.ranks.keys() - {record.rank or 0 for record in stuck})
        missing = _missing(without_asked_kills(evidence), stacks, silent)
        of_hang = describe(
            masked_stack(each, evidence.secrets) for each in merged(stacks) if each.kind == "hang"
        )
        if self._options.sanitize and not sanitized:
            evidence = self._unsanitized(evidence)
        return replace(
            evidence,
            stacks=tuple(stacks),
            missing_stacks=missing,
            stack_notes=(*evidence.stack_notes, *_notes(stacks, missing)),
            sanitizing=bool(self._options.sanitize),
            hang_report=evidence.hang_report or (of_hang if evidence.hang else ""),
            has_internal_frames=self._real,
        )

    def _unsanitized(self, evidence: Evidence) -> Evidence:
        """A compiled program that ran without the sanitizer must not pass for clean."""
        if self._compiles and any(launch.started_ranks for launch in evidence.launches):
            return replace(evidence, lacking=(*evidence.lacking, _NOT_SANITIZED))
        return replace(evidence, stack_notes=("The sanitizer checked nothing: no compiled program ran.",))

    def _ask(self) -> int:
        self._nodes.put({self._folder / "asked": File(b"")})
        answers = on_nodes(self._nodes, "ask", dict.fromkeys(self._distinct, self._folder))
        return sum(filter(None, answers.values()))

    def _read(self) -> tuple[list[Record], bool]:
        folder = self._nodes.get(self._folder / "records")
        if (folder / "lock").exists():
            on_nodes(self._nodes, "wait", {self._names[0]: self._folder})
            folder = self._nodes.get(self._folder / "records")
        return read_records(folder, self._names), (folder / "sanitized").exists()

    def _stacks(self, records: list[Record], stuck: list[Record]) -> list[Stack]:
        home = self._nodes.home
        findings = [record for record in records if record.kind == "sanitizer"]
        for record in findings:
            sanitizer.add_stacks(record)
        shown = [*findings, *self.crashed, *stuck]
        symbols = look_up(shown, self._nodes) if shown else {}
        stacks = [sanitizer.finding(record, symbols, home) for record in findings]
        stacks += (each for record in self.crashed for each in stacks_of(record, symbols, home, hang=False))
        by_rank = sorted(stuck, key=lambda record: record.rank or 0)
        stacks += (each for record in by_rank for each in stacks_of(record, symbols, home, hang=True))
        return list(map(folded, stacks))


def _missing(evidence: Evidence, stacks: list[Stack], silent: int) -> str:
    """Say why a rank that crashed or hung has no stack, if there is such a one."""
    if signals := evidence.signals - {stack.cause for stack in stacks}:
        why = "No process can catch that signal" if min(signals) == "SIGKILL" else _NO_RECORD
        return f"the rank that died of {min(signals)} left no stack. {why}"
    if silent:
        why = _NO_RECORD if evidence.timed_out else "It had ended, or the launcher killed it first"
        return f"{plural(silent, 'rank')} gave no stack at the hang. {why}"
    if evidence.hang and not any(stack.kind == "hang" for stack in stacks):
        if evidence.timed_out:
            return "no rank was there to give a stack at the timeout"
        return "the job was ended before its ranks gave their stacks. Let it run into the case's `timeout`"
    return ""


def _notes(stacks: list[Stack], missing: str) -> Iterator[str]:
    if missing:
        yield f"{missing[0].upper()}{missing[1:]}."
    own = [frame for stack in stacks for frame in stack.frames if frame.own and frame.binary]
    with_lines = {frame.binary for frame in own if frame.line}
    yield from map(_WITHOUT_LINES.format, sorted({frame.binary for frame in own} - with_lines))
