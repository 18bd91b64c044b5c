"""The pytest plugin: one test for each case and target.

Every pytest run on the machine loads this file, and other projects have YAML files of their own. So it
collects them only when asked: by `--mpi-target` or `--mpi-backend`, or by a path on the command line. A file
that is not itself named must also resemble a case. The rest of mpibed is imported only then.
"""

from __future__ import annotations

from pathlib import Path

import pytest

from mpibed.backends import CHOICES


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mpibed", "MPI bug cases")
    group.addoption(
        "--mpi-target",
        action="append",
        default=[],
        metavar="TARGET",
        help="run cases on this target; repeatable (default: python, and python+DEFECT)",
    )
    group.addoption("--mpi-backend", choices=CHOICES, help="what makes the nodes (default: auto)")
    group.addoption(
        "--mpi-env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="pass one of your variables to the nodes, or set one; repeatable",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml") or not _is_asked_for(file_path, parent.session):
        return None
    from mpibed.pytest_plugin.items import CaseFile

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
