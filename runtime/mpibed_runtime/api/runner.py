"""`python -m mpi4py`: run a program such that an exception in one rank aborts the whole job."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable

from mpibed_runtime.api import environment
from mpibed_runtime.api.state import MPI4PY_VERSION, parse_setting, rc, state

USAGE = """\
usage: python -m mpi4py [options] (SCRIPT | -m MODULE | -c CODE | -) [ARGUMENT...]

options:
  -rc KEY=VALUE[,...]  set mpi4py.rc before the program starts
  --version            print the version of mpi4py's interface
  --prefix             print the directory of the mpi4py package
  --mpi-vendor         print the name and release of the MPI
  --mpi-std-version    print the version of the standard
  --mpi-lib-version    print the library's description of itself
  -h, --help           print this text"""


def _dotted(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


_QUERIES: dict[str, Callable[[], str]] = {
    "-h": lambda: USAGE,
    "--help": lambda: USAGE,
    "--version": lambda: f"mpi4py {MPI4PY_VERSION}",
    "--prefix": lambda: sys.modules["mpi4py"].__path__[0],
    "--mpi-vendor": lambda: f"{environment.VENDOR} {_dotted(environment.get_vendor()[1])}",
    "--mpi-std-version": lambda: f"MPI {_dotted(environment.Get_version())}",
    "--mpi-lib-version": environment.Get_library_version,
}


def _misuse(problem: str) -> SystemExit:
    print(f"python -m mpi4py: {problem}\n{USAGE}", file=sys.stderr)
    return SystemExit(2)


def _take_options(args: list[str]) -> None:
    """Act on the leading options, and remove them."""
    while args and args[0].startswith("-") and args[0] not in ("-", "-m", "-c"):
        option, _, value = args.pop(0).partition("=")
        if option in _QUERIES:
            print(_QUERIES[option]())
            raise SystemExit(0)
        if option not in ("-rc", "--rc"):
            raise _misuse(f"unknown option {option}")
        if not value and args:
            value = args.pop(0)
        for setting in value.split(","):
            name, _, text = setting.partition("=")
            try:
                setattr(rc, name.strip(), parse_setting(text))
            except TypeError as error:
                raise _misuse(str(error)) from None
    if args in ([], ["-m"], ["-c"]):
        raise _misuse("name a program to run")
    if not args[0].startswith("-") and not os.path.exists(args[0]):
        raise _misuse(f"there is no file {args[0]!r}")


def run_command_line(args: list[str] | None = None) -> None:
    """Run a program as `python` itself would, given the same arguments."""
    first, *rest = sys.argv[1:] if args is None else args
    if first == "-m":
        sys.argv[:] = rest
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first in ("-c", "-"):
        source = rest.pop(0) if first == "-c" else sys.stdin.read()
        sys.argv[:] = [first, *rest]
        main = sys.modules["__main__"] = type(sys)("__main__")
        exec(compile(source, "<string>" if first == "-c" else "<stdin>", "exec"), vars(main))
    else:
        sys.argv[:] = [first, *rest]
        sys.path[0] = os.path.dirname(os.path.realpath(first))
        runpy.run_path(first, run_name="__main__")


def set_abort_status(status: object) -> None:
    """Abort the job when this rank exits, unless `status`, a number or an exception, means success."""
    if isinstance(status, SystemExit):
        status = status.code
    elif isinstance(status, KeyboardInterrupt):
        status = 130
    state.abort_status = status if isinstance(status, int) else int(status is not None)


def main() -> None:
    args = sys.argv[1:]
    _take_options(args)
    try:
        run_command_line(args)
    except BaseException as error:
        set_abort_status(error)
        raise
