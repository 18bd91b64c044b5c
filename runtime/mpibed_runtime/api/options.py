"""`mpi4py.rc`: the settings that a program makes before it imports `mpi4py.MPI`."""

import os
from typing import Any

MPI4PY_VERSION = "4.1.2"  # whose interface this is

_WORDS = dict.fromkeys(("1", "yes", "on", "true"), True) | dict.fromkeys(("0", "no", "off", "false"), False)


class Rc:
    initialize: bool | None = True
    threads = True
    thread_level = "multiple"
    finalize: bool | None = None  # None: if the import initialized MPI
    fast_reduce = True
    recv_mprobe = True
    irecv_bufsz = 32768
    errors = "exception"

    def __init__(self, **settings: Any) -> None:
        self(**settings)

    def __call__(self, **settings: Any) -> None:
        for name, value in settings.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in SETTINGS:
            raise TypeError(f"mpi4py.rc has no setting {name!r}; choose from {', '.join(SETTINGS)}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return "<mpi4py.rc>"


SETTINGS = [name for name in vars(Rc) if not name.startswith("_")]
rc = Rc()


def parse_setting(text: str) -> bool | int | str:
    """Read the value of a setting as it is typed in a variable or on a command line."""
    word = text.strip().lower()
    return _WORDS.get(word, int(word) if word.isdecimal() else word)


def read_environment() -> None:
    """Let `MPI4PY_RC_*` override what the program set."""
    for name in SETTINGS:
        if text := os.environ.get(f"MPI4PY_RC_{name.upper()}"):
            setattr(rc, name, parse_setting(text))
