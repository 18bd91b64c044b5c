"""Cases as pytest collectors, and runs as tests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from mpibed.case.loading import load_case
from mpibed.pytest_plugin.session import backends_of, chosen_targets, passed_environment
from mpibed.reports.terminal import details
from mpibed.running.cases import run_case
from mpibed.running.planning import Planned, plan
from mpibed.support.errors import MpibedError
from mpibed.support.text import one_line, printable


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            env = passed_environment(self.config)
            planned = plan([load_case(self.path)], chosen_targets(self.config))
        except MpibedError as error:
            raise self.CollectError(printable(str(error))) from None
        for each in planned:
            yield CaseItem.from_parent(self, name=one_line(each.label), planned=each, env=env)


class CaseItem(pytest.Item):
    def __init__(self, *, planned: Planned, env: dict[str, str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._planned = planned
        self._env = env

    def setup(self) -> None:
        """The case runs here, because pytest reports only a failure of setup as an error."""
        self._run = run_case(*self._planned, backends_of(self.config), env=self._env)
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
