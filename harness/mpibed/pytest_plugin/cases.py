"""Cases as pytest collectors, and runs as tests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from mpibed.case.loading import load_case
from mpibed.pytest_plugin.session import backends_of, chosen_targets, passed_environment
from mpibed.reports.terminal import details
from mpibed.results import Run
from mpibed.results.sweeps import is_open, settled, verdict_of
from mpibed.running.cases import run_case
from mpibed.running.planning import Planned, plan, require_apart
from mpibed.support.errors import MpibedError
from mpibed.support.text import one_line, printable


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            env = passed_environment(self.config)
            case = load_case(self.path)
            require_apart(case, env)
            planned = plan([case], chosen_targets(self.config))
        except MpibedError as error:
            raise self.CollectError(printable(str(error))) from None
        sweeps: dict[tuple[str, str], _Sweep] = {}
        for each in planned:
            sweep = sweeps.setdefault(each.sweep, _Sweep(self.config, env))
            sweep.planned.append(each)
            item = CaseItem.from_parent(self, name=one_line(each.label), planned=each, sweep=sweep)
            # `-k` cannot spell `=`, and `NP:1` would find 16 too.
            item.extra_keyword_matches.update(f"[{name}:{value}]" for name, value in each.values.items())
            yield item


class _Sweep:
    """The combinations of a case on one target. The status of one may depend on the others."""

    def __init__(self, config: pytest.Config, env: dict[str, str]) -> None:
        self.planned: list[Planned] = []
        self._config = config
        self._env = env
        self._verdicts: dict[str, Run] = {}  # by label

    def run(self, planned: Planned) -> Run:
        run = self._run(planned)
        for other in self.planned if is_open(run) else ():
            if any(each.outcome == "reproduced" for each in self._verdicts.values()):
                break
            if other.label not in self._verdicts:
                self._run(other)
        return settled(run, [self._verdicts.get(each.label) for each in self.planned])

    def _run(self, planned: Planned) -> Run:
        run = run_case(*planned, backends_of(self._config), env=self._env)
        self._verdicts[planned.label] = verdict_of(run)
        return run


class CaseItem(pytest.Item):
    def __init__(self, *, planned: Planned, sweep: _Sweep, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._planned = planned
        self._sweep = sweep

    def setup(self) -> None:
        """The case runs here, because pytest reports only a failure of setup as an error."""
        self._run = self._sweep.run(self._planned)
        self.user_properties += [("backend", self._run.backend), ("outcome", self._run.outcome)]
        if self._run.status == "skip":
            raise pytest.skip.Exception(one_line(self._run.reason or ""), _use_item_location=True)
        if self._run.status == "error":
            pytest.fail(details(self._run), pytrace=False)

    def runtest(self) -> None:
        if self._run.status == "fail":
            pytest.fail(details(self._run), pytrace=False)

    def teardown(self) -> None:
        vars(self).pop("_run", None)  # pytest keeps every item to the end, and a run can be large

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
