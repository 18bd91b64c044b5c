"""The program of each rank of a marked test: it runs that one test under pytest, and writes down how it went.

It is copied to the nodes, which may not have mpibed, so it imports only pytest and the standard library. Its
argument is a folder with `plan.json`, which `shipping` writes.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    FOLDER = Path(sys.argv[1])
    PLAN = json.loads((FOLDER / "plan.json").read_text())
    # These go last, so that the target's own mpi4py and NumPy win.
    sys.path += [entry for entry in PLAN["path"] if entry not in sys.path]

import pytest


class Reporter:
    """A plugin for the rank's own pytest."""

    def __init__(self) -> None:
        self._stdout = sys.stdout
        self._standard_options: set[str] = set()
        self._report = {"outcome": "missing", "text": ""}

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> None:
        self._standard_options = set(vars(early_config.known_args_namespace))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        """Hand on the options that the project's conftest adds. pytest's own are for the outer run alone."""
        config.addinivalue_line("markers", "mpibed")
        for name in PLAN["options"].keys() - self._standard_options:
            setattr(config.option, name, PLAN["options"][name])

    def pytest_sessionstart(self) -> None:
        # `main` starts pytest with its output going to /dev/null, and pytest keeps that stream for its own
        # report. The test's prints should be seen, so from here on `sys.stdout` is the real one again.
        sys.stdout = self._stdout

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._note(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.passed and report.when == "call":
            self._report = {"outcome": "passed", "text": ""}
        self._note(report)

    def _note(self, report: Any) -> None:
        if hasattr(report, "wasxfail"):
            self._report = {"outcome": "xfailed", "text": report.wasxfail}
            self.write()  # now, since a fixture's teardown might wait for the other ranks
        elif report.skipped:
            self._report = {"outcome": "skipped", "text": report.longrepr[2].removeprefix("Skipped: ")}
            self.write()
        elif report.failed:
            self._report = {"outcome": "failed", "text": report.longreprtext}
            # Leave at once, so that mpirun ends the job. A fixture's teardown or MPI_Finalize might wait for
            # the other ranks, while those wait for this one.
            self.write()
            sys.stdout.flush()
            os._exit(1)

    def write(self) -> None:
        rank = os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ["PMI_RANK"]
        draft = FOLDER / f"{rank}.draft"  # the rank may be killed at any moment
        draft.write_text(json.dumps(self._report))
        draft.rename(FOLDER / f"{rank}.report")


def main() -> None:
    os.chdir(PLAN["directory"])
    reporter = Reporter()
    with open(os.devnull, "w") as sys.stdout:
        status = pytest.main(PLAN["arguments"], [reporter])
    sys.stdout = sys.__stdout__
    reporter.write()
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        os._exit(1)


if __name__ == "__main__":
    main()
