"""What tests may need of the host, and macOS lacks. A test that needs such a thing skips, with the reason.

    @skip_without("/proc")
    def test_something(): ...

    pytest.param(..., marks=skip_without("timeout"))

For back ends, see `backends.availability`.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from functools import cache, partial

import pytest

from mpibed.backends.base import host_path


def _is_linux():
    return sys.platform == "linux"


def _on_nodes(program):
    """Find a program as a script on the back end `local` does."""
    return shutil.which(program, path=host_path())


def _has_bash_4():
    return subprocess.run([_on_nodes("bash"), "-c", "((BASH_VERSINFO >= 4))"]).returncode == 0


# For each need, how to tell that it is met, and what to say if it is not.
_NEEDS = {
    "/proc": (lambda: os.path.exists("/proc/self/stat"), "processes and their CPU times are read from /proc"),
    "/dev/full": (lambda: os.path.exists("/dev/full"), "there is no /dev/full"),
    "timeout": (lambda: _on_nodes("timeout"), "GNU coreutils' `timeout` is not installed"),
    **{
        tool: (partial(_on_nodes, tool), f"{tool} is not installed")
        for tool in ("gfortran", "g++", "cmake", "addr2line")
    },
    "ELF": (_is_linux, "only Linux's programs are examined and loaded"),
    "bash 4": (_has_bash_4, "bash before 4.0 has no command_not_found_handle"),
    "waitid": (lambda: hasattr(os, "waitid"), "a rank cannot tell that it has a child without os.waitid"),
    "F_SETSIG": (lambda: hasattr(fcntl, "F_SETSIG"), "only Linux lets a pipe choose its signal"),
    "single copy": (_is_linux, "smsc needs Linux's process_vm_readv"),
    "127.0.0.0/8": (_is_linux, "only Linux answers on loopback addresses other than 127.0.0.1"),
    "ulimit -v": (_is_linux, "only Linux enforces a limit on the address space"),
    "subreaper": (_is_linux, "only Linux lets the keeper adopt a process that has left its session"),
    "preloading": (lambda: _is_linux() and shutil.which("gcc"), "the preload libraries need Linux and gcc"),
}


@cache
def has(need):
    is_met, _ = _NEEDS[need]
    return bool(is_met())


def skip_without(need):
    _, reason = _NEEDS[need]
    return pytest.mark.skipif(not has(need), reason=reason)


def skip_rest_without(need):
    """Skip from inside a test, whose first part needs no such thing."""
    if not has(need):
        pytest.skip(_NEEDS[need][1])
