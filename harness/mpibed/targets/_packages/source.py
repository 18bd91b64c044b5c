"""Builds h5py or mpi4py from PyPI's source, where conda-forge has no build for the target's MPI.

The nodes have no network, so pip works on the host, with the Python of the case's conda packages.
"""

import hashlib
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from mpibed.backends.base import Nodes
from mpibed.backends.base.wheels import PipError, pip_install
from mpibed.support.errors import Skip, TestbedError
from mpibed.support.store import cached
from mpibed.support.text import notify
from mpibed.targets._packages import wheels
from mpibed.targets._packages.request import BINDINGS, name_of

_LAST_LINES = 30
# The user's settings for another MPI or another HDF5 would steer the build.
_WITHHELD = (
    "OMPI_",
    "OPAL_",
    "MPICH_",
    "MPI4PY_",
    "MPICC",
    "MPICFG",
    "HDF5_",
    "H5PY_",
    "PYTHON",
    "LDFLAGS",
    "CPPFLAGS",
)


class HostCompiler(NamedTuple):
    """The target's `mpicc`, as the host runs it."""

    mpicc: Path
    environment: Mapping[str, str]


def build_bindings(
    bindings: Sequence[Requirement], conda: Path, build_id: str, compiler: HostCompiler | None, nodes: Nodes
) -> Path:
    """Return a directory for PYTHONPATH. `conda` is the prefix with the libraries and the Python."""
    what = ", ".join(map(str, bindings))
    if compiler is None or not _host_suits(nodes):
        raise Skip(
            f"conda-forge has no {what} for this MPI, and the host cannot build one for these nodes. "
            "That takes Linux with gcc, the nodes' processor, a C library no newer than theirs, "
            "and a target that is no image"
        )
    solution = sorted(each.name for each in conda.glob("conda-meta/*.json"))
    digest = hashlib.sha256(repr((what, build_id, conda.name, solution)).encode()).hexdigest()[:12]

    def build(directory: Path) -> None:
        notify(
            f"conda-forge has no {what} for this MPI, so it is built from source; this takes minutes, once"
        )
        for binding in bindings:
            _build(binding, directory, conda, compiler)
        wheels.finish(directory)

    return cached(
        f"{conda.parent.name}/{conda.name.partition('-')[0]}-{digest}-{nodes.python.machine}",
        what,
        build,
        wheels.damage,
    )


def _host_suits(nodes: Nodes) -> bool:
    if sys.platform != "linux" or platform.machine() != nodes.python.machine or not shutil.which("gcc"):
        return False
    kind, version = platform.libc_ver()
    return kind == "glibc" and Version(version) <= glibc_of(nodes)


def glibc_of(nodes: Nodes) -> Version:
    """Return 0 for another C library."""
    answer = nodes.set_up(
        "find the C library", ["sh", "-c", "getconf GNU_LIBC_VERSION 2>/dev/null || echo 0"]
    )
    return Version(answer.split()[-1])


def _build(binding: Requirement, directory: Path, conda: Path, compiler: HostCompiler) -> None:
    name, python = name_of(binding), str(conda / "bin/python")
    with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
        tools = Path(scratch, "tools")
        # The compiler is named through PATH, because setuptools splits a command at spaces.
        Path(scratch, "mpicc").write_text('#!/bin/sh\nexec "$MPIBED_MPICC" "$@"\n')
        Path(scratch, "mpicc").chmod(0o755)
        environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith(_WITHHELD)},
            **compiler.environment,
            "MPIBED_MPICC": str(compiler.mpicc),
            "PATH": f"{scratch}:{os.environ.get('PATH', os.defpath)}",
            "MPICC": "mpicc",
            "CC": "mpicc",
            "LDSHARED": "mpicc -shared",
            "CFLAGS": "-O0 -g1 -fPIC",
            "HDF5_MPI": "ON",
            "HDF5_DIR": str(conda),
            "H5PY_SETUP_REQUIRES": "0",
            "PYTHONPATH": f"{directory}:{tools}",
        }
        # pip's own cache may hold a wheel that was built for another MPI.
        options = [f"--no-binary={name}", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
        try:
            pip_install(tools, ["--only-binary=:all:", "--no-compile"], BINDINGS[name].tools, python)
            pip_install(directory, options, [str(binding)], python, environment)
        except PipError as error:
            ending = "\n".join(str(error).splitlines()[-_LAST_LINES:])
            raise TestbedError(f"packages: pip cannot build {binding} for this MPI:\n{ending}") from None
