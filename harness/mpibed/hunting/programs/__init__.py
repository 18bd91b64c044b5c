"""Hunts with generated MPI programs.

`families` write trials from `choices`, as the `code` that `driver` runs by the thousand. `schedule` says
which family runs in which of the `configurations`. A failure goes through `shrinking`, and `reproducer`
makes a case of it. `causes` keeps a known failure from being chased again.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mpibed.hunting.base import Finding, Ground, Rig, Tally
from mpibed.hunting.programs import reproducer
from mpibed.hunting.programs.causes import Causes, words_of
from mpibed.hunting.programs.choices import Decisions, Illegal, RandomChoices, Steering
from mpibed.hunting.programs.code import Program
from mpibed.hunting.programs.configurations import Configuration, settings_in, thresholds_in
from mpibed.hunting.programs.driver import Driver, Failure
from mpibed.hunting.programs.elements import KIND_SIZES, PREDEFINED
from mpibed.hunting.programs.encoding import encode
from mpibed.hunting.programs.families import FAMILIES
from mpibed.hunting.programs.schedule import Batch, Schedule
from mpibed.hunting.programs.shrinking import PATIENCE, Shrinker
from mpibed.hunting.programs.subject import START, Subject, write_trial
from mpibed.hunting.programs.trial import Abilities
from mpibed.support.errors import Skip, TestbedError

_MOST_JOBS = 6  # for one batch
_MOST_CHASED = 4  # likewise
_MOST_DRAWS = 20  # for each trial
_MAKES_A_WINDOW = ("MPI_Win_create", "MPI_Win_allocate")
_HEADINGS = {
    "constructor": "constructors",
    "element": "datatypes",
    "op": "operations",
    "communicator": "communicators",
    "topology": "topologies",
    "window": "windows",
    "synchronization": "synchronization",
    "threshold": "thresholds",
}


class _Generated(NamedTuple):
    subject: Subject
    code: bytes
    covers: frozenset[tuple[str, str]]


class ProgramGround(Ground):
    def __init__(self, families: Sequence[str] = tuple(FAMILIES)) -> None:
        self._families = families
        self._causes = Causes()
        self._lock = threading.Lock()
        self._is_ready = False
        self._excuses_start = False

    def _get_ready(self, rig: Rig) -> None:
        with self._lock:
            if self._is_ready:
                return
            driver = self._driver = Driver(rig)
            thresholds = thresholds_in(driver.listing)
            self._abilities = Abilities(driver.declared, _working_elements(rig, driver), thresholds)
            self._schedule = Schedule(
                self._families,
                settings_in(driver.listing),
                thresholds,
                can_sanitize=driver.can_sanitize,
                is_runtime=rig.traits.kind == "python",
            )
            self._is_ready = True

    def hunt(self, rig: Rig, seed: str, turn: int, tally: Tally) -> Iterator[Finding]:
        self._get_ready(rig)
        batch = self._schedule.batch(seed, turn)
        try:
            yield from self._run(rig, batch, list(generate(batch, self._abilities, f"{seed} {turn}")), tally)
        except (Skip, TestbedError) as error:
            tally.remark(f"a batch was given up: {error}")

    def _run(self, rig: Rig, batch: Batch, waiting: list[_Generated], tally: Tally) -> Iterator[Finding]:
        configuration, chased = batch.configuration, 0
        for _ in range(_MOST_JOBS):
            if not (waiting := [each for each in waiting if not self._causes.explains(each.subject)]):
                return
            configuration = configuration._replace(excuses_start=self._excuses_start)
            job = self._driver.run(rig, configuration, [each.code for each in waiting], PATIENCE)
            if job.at_start:
                if not self._causes.knows(reproducer.place_of_crash(job.at_start) or ""):
                    yield from self._chase(rig, Subject(START, {}, configuration), job.at_start, tally)
                if configuration.sanitized and not configuration.excuses_start:
                    self._excuses_start = True
                    continue
            done, waiting = waiting[: job.reached], waiting[job.reached :]
            if job.trouble:
                tally.remark(f"{job.trouble}, with {configuration.forced or 'default settings'}")
            if not done:
                return
            tally.count(len(done), {*_covered_by(configuration)}.union(*(each.covers for each in done)))
            for failure in job.failures:
                subject = done[failure.trial].subject._replace(configuration=configuration)
                if function := self._declined(subject, failure):
                    tally.remark(
                        f"the target declined {function}, with {configuration.forced or 'default settings'}"
                    )
                    waiting = [each for each in waiting if ("functions", function) not in each.covers]
                elif self._causes.explains(subject) or self._causes.knows(
                    reproducer.place_of_crash(failure) or ""
                ):
                    operation = subject.decisions.get("operation")
                    waiting = [
                        each
                        for each in waiting
                        if failure.is_in_data or each.subject.decisions.get("operation") != operation
                    ]
                elif chased < _MOST_CHASED and not (chased and rig.is_late):
                    chased += 1
                    yield from self._chase(rig, subject, failure, tally)
                else:
                    tally.remark("a failure was passed over, since its batch had too many")
            if rig.is_late:
                return

    def _declined(self, subject: Subject, failure: Failure) -> str | None:
        """An MPI may say that it does not support something, and no component need take a window."""
        if failure.what != "error":
            return None
        function = subject.trial(self._abilities).program.calls[failure.call].function
        return function if failure.numbers[0] or function.startswith(_MAKES_A_WINDOW) else None

    def _chase(self, rig: Rig, original: Subject, failure: Failure, tally: Tally) -> Iterator[Finding]:
        shrinker = Shrinker(rig, self._driver, self._abilities, original, failure)
        if not shrinker.confirm() or self._declined(shrinker.subject, shrinker.failure):
            function = reproducer.culprit(original.trial(self._abilities), failure)
            tally.remark(f"a failure of {function} ({failure.what}) did not show again in a fresh job")
            return
        shrinker.shrink()
        subject, failure = shrinker.subject, shrinker.failure
        trial = subject.trial(self._abilities)
        self._causes.learn(original, subject)
        title, name = reproducer.describe(subject, trial, failure)
        words = words_of(subject.decisions)
        cause = reproducer.place_of_crash(failure) or " ".join([name, subject.configuration.forced, *words])
        if self._declined(subject, failure):
            return
        if not self._causes.is_new(cause):
            self._causes.widen(subject)
            return
        family = rig.traits.family
        for whole in (False, True):
            case = reproducer.case_of(subject, trial, failure, family, whole=whole)
            if rig.run(case).outcome == "reproduced":
                plain = subject._replace(configuration=subject.configuration._replace(variables=()))
                other = reproducer.case_of(
                    plain, trial, failure, "openmpi" if family == "mpich" else "mpich", whole=whole
                )
                yield Finding(
                    cause,
                    name,
                    case,
                    "The program is correct, and its check follows from the standard.",
                    other,
                )
                return
        tally.remark(f"this showed in the driver, and not in a program of its own: {title}")


def generate(batch: Batch, abilities: Abilities, seed: str) -> Iterator[_Generated]:
    steering, made = Steering(seed, batch.kept_to), 0
    for _ in range(batch.trials * _MOST_DRAWS):
        choices = RandomChoices(steering)
        try:
            program = write_trial(batch.family, choices, abilities, batch.configuration).program
        except Illegal:
            continue
        subject = Subject(batch.family, choices.decisions, batch.configuration)
        yield _Generated(subject, encode(program), _covers(choices.made, program))
        if (made := made + 1) == batch.trials:
            return


def _covers(made: Decisions, program: Program) -> frozenset[tuple[str, str]]:
    functions = (("functions", call.function) for call in program.calls if call.function.startswith("MPI_"))
    words = ((_HEADINGS.get(name.rpartition(".")[2]), value) for name, value in made.items())
    return frozenset(
        [
            *functions,
            *((heading, str(value)) for heading, value in words if heading and value not in ("none", 0)),
        ]
    )


def _covered_by(configuration: Configuration) -> Iterator[tuple[str, str]]:
    yield "ranks and nodes", f"{configuration.ranks} on {configuration.nodes}"
    yield "heap checks", "sanitizer" if configuration.sanitized else "C library"
    if configuration.forced:
        yield "forced settings", configuration.forced


def _working_elements(rig: Rig, driver: Driver) -> tuple[str, ...]:
    """Return the predefined types that have the oracle's size. A build may lack those of Fortran or C++."""
    waiting, working = [name for name in PREDEFINED if name in driver.declared], []
    while waiting:
        job = driver.run(rig, Configuration(1), list(map(_size_check, waiting)), PATIENCE)
        if not job.reached:
            raise TestbedError(f"{rig.target.name} cannot run a job of one rank. Try it with `mpibed exec`")
        failed = {each.trial for each in job.failures}
        working += [name for index, name in enumerate(waiting[: job.reached]) if index not in failed]
        waiting = waiting[job.reached :]
    return tuple(working)


def _size_check(name: str) -> bytes:
    program = Program(1)
    size = sum(KIND_SIZES[kind] for _, kind in PREDEFINED[name].elements)
    program.call("same", program.make("size", "int", "MPI_Type_size", name), size)
    return encode(program)
