"""Helpers for the harness's tests: cases from text, runs in this process, and waiting."""

import json
import os
import sys
import time
from pathlib import Path
from textwrap import dedent

from click.testing import CliRunner
from packaging.version import Version

from mpibed import cli
from mpibed.case.loading import parse_case
from mpibed.results import Run
from mpibed.running.cases import run_case

MPIBED = [sys.executable, "-m", "mpibed"]
PATIENCE = 120  # seconds, which only a failing test waits for
PASSING = "title: t\nrun: echo fine\nexpect: {stdout: {lines: [fine]}}\n"
WRAPPED_KILL = (
    """mpirun -n 1 sh -c 'python -c "import os; from mpi4py import MPI; os.kill(os.getpid(), 9)"; exit $?'"""
)
FAILING = "title: t\nrun: echo wrong\nexpect: {stdout: {lines: [fine]}}\n"
SKIPPED = PASSING + "requires: {target: real}\n"
# What the channel is taken to have, in tests that do not ask it.
_OPEN_MPI = (
    "4.0.1 4.0.2 4.0.3 4.0.4 4.0.5 4.1.1 4.1.2 4.1.3 4.1.4 4.1.5 4.1.6 5.0.0 5.0.2 5.0.3 5.0.5 5.0.6 5.0.7"
)
RELEASES = {
    "openmpi": list(map(Version, f"{_OPEN_MPI} 5.0.8 5.0.10 5.0.11".split())),
    "mpich": list(map(Version, ["3.4.3", "4.0.2", "4.0.3", "4.1.0", "4.1.2"])),
}
AMBIGUOUS = PASSING + "symptom: {exit: 0}\n"


def case_of(text, directory=Path()):
    """Read a case, which gets a title, a script and an empty `expect` unless it has its own."""
    text = dedent(text)
    for key, value in (("title", "t"), ("run", "'true'"), ("expect", "{}")):
        if f"\n{key}:" not in f"\n{text}":
            text += f"\n{key}: {value}"
    return parse_case(text.encode(), directory / "case.yaml")


def run_once(case, target="python", backend="local", env=None, **options):
    # `make coverage` follows the runtime's processes through these.
    env = {name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")} | (env or {})
    return run_case(case, target, backend, env=env, **options)


def run_of(text, directory=Path(), target="python", **options):
    """Run a case that is given as YAML. For a script alone, there is the fixture `mpi`."""
    return run_once(case_of(text, directory), target, **options)


def made_up_run(**fields):
    usual = {
        "case": "c",
        "target": "t",
        "predicted": "fixed",
        "outcome": "fixed",
        "status": "pass",
        "exit": 0,
    }
    return Run(**usual | fields)


def invoke(*arguments, input=None):
    """Run the `mpibed` command in this process, which is faster than the fixture `mpibed`."""
    return CliRunner().invoke(cli.mpibed, list(map(str, arguments)), input, catch_exceptions=False)


def write_cases(directory, **cases):
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in cases.items():
        (directory / f"{name}.yaml").write_text(dedent(text))
    return directory


def runs_in(path):
    return json.loads(path.read_text())["runs"]


def wait_for(condition, seconds=PATIENCE):
    deadline, pause = time.monotonic() + seconds, 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
        pause = min(pause * 1.2, 0.1)  # a condition that reads all of /proc would keep a core busy
    return result


def is_alive(pid):
    """A zombie that waits for the system to collect it counts as gone."""
    try:
        os.kill(pid, 0)
        return not Path("/proc/self").exists() or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False
