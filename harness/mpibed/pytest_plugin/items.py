"""Cases as pytest collectors, and runs as tests. Each xdist worker has back ends of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from mpibed.backends import Backends
from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.running.cases import run_case
from mpibed.running.environment import parse_passed
from mpibed.running.planning import Planned, plan
from mpibed.support.errors import MpibedError
from mpibed.support.text import one_line, printable
from mpibed.targets import resolve_all

_BACKENDS = pytest.StashKey[Backends]()


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            env = parse_passed(self.config.getoption("mpi_env"))
            planned = plan([load_case(self.path)], resolve_all(self.config.getoption("mpi_target")))
        except MpibedError as error:
            raise self.CollectError(printable(str(error))) from None
        for each in planned:
            yield CaseItem.from_parent(self, name=one_line(each.label), planned=each, env=env)


class CaseItem(pytest.Item):
    def __init__(self, *, planned: Planned, env: dict[str, str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._planned = planned
        self._env = env
        # `-k` cannot spell the `@` of a target's name, so `-k openmpi-5.0.3` finds it too.
        self.extra_keyword_matches.add(planned.target.name.replace("@", "-"))

    def setup(self) -> None:
        """The case runs here, because pytest reports only a failure of setup as an error."""
        self._run = run_case(*self._planned, _backends(self.config), env=self._env)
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


def _backends(config: pytest.Config) -> Backends:
    if _BACKENDS not in config.stash:
        config.stash[_BACKENDS] = Backends(config.getoption("mpi_backend") or "auto")
        config.add_cleanup(config.stash[_BACKENDS].close)
    return config.stash[_BACKENDS]
