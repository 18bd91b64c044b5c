"""Runs a case on a bad and a good target, proposes its checks, and proves them: the work of `--record`."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from mpibed.authoring.bisection import affected_releases
from mpibed.authoring.contrast import is_steady, output_of, propose
from mpibed.backends import Backends
from mpibed.case.model import Case, Checks, Releases
from mpibed.results import Observation, Outcome
from mpibed.running.cases import observe_case, run_case
from mpibed.running.expectations import needs_of
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.families import as_written
from mpibed.targets.base import Target, Traits
from mpibed_runtime.public import defect_names, load_defect

# Runs on each target. Output that is a coin toss would have to fall the same way in the 3 first and the 3
# proving runs of both targets to become a check: a chance of about 1 in 2,000.
_RUNS = 3
_RUNS_IF_OUTPUT_VARIES = 8
_PROVING_RUNS = 3


class NothingRecorded(Exception):
    """The text says why."""


class Recorder:
    def __init__(self, bad: Target, good: Target, backends: Backends, env: Mapping[str, str]) -> None:
        self._bad, self._good = bad, good
        self._backends = backends
        self._env = env

    def record(self, case: Case) -> Case:
        """Return the case with its checks, its defect if it has one, and the releases that are affected."""
        recorded = self.checks(case)
        if _traits(self._bad, case).defects and not recorded.defect:
            recorded = self._with_defect(recorded)
        return replace(recorded, affected=case.affected or self._affected(recorded))

    def checks(self, case: Case) -> Case:
        """Return the case with the checks that tell the two targets apart."""
        bad = _traits(self._bad, case)
        # The case takes the bad target's series. Otherwise `python` would differ in much besides the bug.
        series = "4.1" if bad.family == "openmpi" and bad.release.major <= 4 else "5.0"
        defect = case.defect
        if bad.defects and not bad.counts_as_release:  # the bad target is `python+DEFECT`
            defect = self._bad.name.partition("+")[2]
        blank = replace(case, series=series, symptom=None, expect=Checks(), defect=defect)
        bad_runs, good_runs = self._sample(blank)
        symptom, expect = propose(bad_runs, good_runs, self._subject(blank))
        if not symptom:
            raise NothingRecorded(f"{self._bad.name} and {self._good.name} do not differ steadily")
        recorded = replace(
            blank, symptom=msgspec.convert(symptom, Checks), expect=msgspec.convert(expect, Checks)
        )
        self._prove(recorded)
        return recorded

    def _sample(self, case: Case) -> tuple[list[Observation], list[Observation]]:
        bad, good = (self._observe(case, target, range(_RUNS)) for target in (self._bad, self._good))
        _require_steady_end(bad, good)
        if not all(is_steady(list(map(output_of, runs))) for runs in (bad, good)):
            for runs, target in ((bad, self._bad), (good, self._good)):
                runs += self._observe(case, target, range(_RUNS, _RUNS_IF_OUTPUT_VARIES))
            _require_steady_end(bad, good)
        return bad, good

    def _observe(self, case: Case, target: Target, attempts: range) -> list[Observation]:
        try:
            return [observe_case(case, target, self._backends, each, env=self._env) for each in attempts]
        except (Skip, TestbedError) as error:
            raise NothingRecorded(f"on {target.name}: {error}") from None

    def _subject(self, case: Case) -> str:
        """Return the text that tells which facts the case is about.

        Two series differ in many facts that have nothing to do with the bug, so between them it is empty.
        """
        bad, good = (_traits(target, case) for target in (self._bad, self._good))
        same_series = bad.family == good.family and bad.release.release[:2] == good.release.release[:2]
        return "\n".join([case.run, *case.files.values()]) if same_series else ""

    def _prove(self, case: Case) -> None:
        for target, wanted in [(self._bad, "reproduced"), (self._good, "fixed")] * _PROVING_RUNS:
            run = run_case(replace(case, repeat=1), target, self._backends, env=self._env)
            if run.outcome != wanted:
                reason = f" ({run.reason})" if run.reason else ""
                raise NothingRecorded(
                    f"the checks that fitted the first runs gave {run.outcome} on {target.name}{reason}"
                )

    def _outcome(self, case: Case, target: Target) -> Outcome:
        return run_case(case, target, self._backends, env=self._env).outcome

    def _with_defect(self, case: Case) -> Case:
        """Name the one of a modelled release's defects that shows the symptom."""
        if self._outcome(case, self._bad.with_defect(None)) == "reproduced":
            return case  # the series itself shows it, so any defect would seem to
        for name in map(str, _traits(self._bad, case).defects):
            with_defect = replace(case, defect=name)
            if self._outcome(with_defect, self._bad.with_defect(name)) == "reproduced":
                return with_defect
        return case

    def _affected(self, case: Case) -> Releases:
        bad = _traits(self._bad, case)
        if bad.kind == "real":
            proved: dict[str, Outcome] = {self._bad.name: "reproduced", self._good.name: "fixed"}
            ranges = affected_releases(bad.family, lambda target: self._outcome(case, target), proved)
        elif bad.counts_as_release:
            ranges = [f"=={bad.release}"]
            if case.defect and case.defect in defect_names():
                ranges = list(load_defect(case.defect).affected) or ranges
        else:
            ranges = []
        return as_written({bad.family: ranges}) if ranges else None


def _require_steady_end(bad: list[Observation], good: list[Observation]) -> None:
    """A case that fails for a reason of its own must not get that failure as its `expect`."""
    name, status = good[0].target, good[0].exit
    if any(run.hang for run in good) or not is_steady([run.exit for run in good]):
        raise NothingRecorded(f"the case hangs, or does not always end in the same way, on {name}")
    if status and all(run.exit == status for run in bad):
        raise NothingRecorded(f"the case exits with {status} on both targets:\n{good[0].stderr[-1000:]}")
    if status and all(run.exit == 0 for run in bad):
        raise NothingRecorded(
            f"the case succeeds on {bad[0].target} and exits with {status} on {name}. Name the bad target "
            "first. If the bug is that it succeeds, write `symptom` and `expect` yourself"
        )


def _traits(target: Target, case: Case) -> Traits:
    return target.traits(needs_of(case))
