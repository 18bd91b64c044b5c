"""The pytest plugin: case files as tests, the fixture `testbed`, and the marker `mpibed`.

`cases` makes a test of each case and target. `marked` runs a marked test's body on every rank: `shipping`
brings the project to the nodes, and `on_rank` is each rank's program. `session` has what all tests share.

Every pytest run on the machine loads this file, so the rest of mpibed is imported only when it is used. Other
projects have YAML files of their own, so those are collected only when asked for: by `--mpi-target` or
`--mpi-backend`, or by a path on the command line. A file that is not itself named must also resemble a case.
"""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from mpibed.backends import choices
from mpibed.support.errors import Skip
from mpibed.support.output_files import is_kept

if TYPE_CHECKING:
    from mpibed.running.testbed import Testbed

_MARKER = (
    "mpibed(ranks=None, cluster=None, timeout=60, options=''): run the test's body on that many MPI ranks. "
    "Without `ranks`, `cluster` shapes the fixture `testbed`"
)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mpibed", "MPI on emulated nodes")
    group.addoption(
        "--mpi-target",
        action="append",
        default=[],
        metavar="TARGET",
        help="run on this target; repeatable (default: python, and python+DEFECT)",
    )
    group.addoption("--mpi-backend", choices=choices(), help="what makes the nodes (default: auto)")
    group.addoption(
        "--mpi-env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="pass one of your variables to the nodes, or set one; repeatable",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", _MARKER)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return is_kept(collection_path) or None


@pytest.fixture
def testbed(request: pytest.FixtureRequest) -> Testbed:
    """An `mpibed.Testbed` that follows --mpi-target, --mpi-backend, --mpi-env and the marker's `cluster`."""
    from mpibed.pytest_plugin.session import settings_of, testbed_for

    return testbed_for(request.config, settings_of(request.node), getattr(request, "param", None))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "testbed" in metafunc.fixturenames and metafunc.config.getoption("mpi_target"):
        from mpibed.pytest_plugin.session import chosen_targets

        targets = chosen_targets(metafunc.config)
        metafunc.parametrize("testbed", targets, ids=[target.name for target in targets], indirect=True)


@pytest.hookimpl(tryfirst=True)  # before `-k` and `-m` select
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    if any(item.get_closest_marker("mpibed") for item in items):
        from mpibed.pytest_plugin.marked import on_ranks

        items[:] = [each for item in items for each in on_ranks(item)]
    for item in items:
        # `-k` cannot spell the `@` of a target's name, so `-k openmpi-5.0.3` finds it too.
        if "@" in item.name and item.config.getoption("mpi_target"):
            item.extra_keyword_matches.add(item.name.replace("@", "-"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup() -> Generator[None, None, None]:
    yield from _skipping()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    yield from _skipping()


def _skipping() -> Generator[None, None, None]:
    """Turn mpibed's `Skip`, from a test or from one of its fixtures, into pytest's."""
    try:
        yield
    except Skip as skip:
        raise pytest.skip.Exception(str(skip), _use_item_location=True) from None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml") or not _is_asked_for(file_path, parent.session):
        return None
    from mpibed.pytest_plugin.cases import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def _is_asked_for(path: Path, session: pytest.Session) -> bool:
    config = session.config
    if session.isinitpath(path):
        return True
    if path.name.startswith("."):
        return False
    by_option = config.getoption("mpi_target") or config.getoption("mpi_backend")
    by_folder = config.args_source == config.ArgsSource.ARGS and any(map(session.isinitpath, path.parents))
    if not by_option and not by_folder:
        return False
    from mpibed.case.loading import resembles_case

    return resembles_case(path)
