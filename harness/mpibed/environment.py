"""The variables that the user passes into a run with `--env`."""

import os
import re
from collections.abc import Iterable

from mpibed.errors import UsageError

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def parse_passed(words: Iterable[str]) -> dict[str, str]:
    """Read each `NAME` as the caller's variable, and each `NAME=VALUE` as it is."""
    passed = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not _NAME.fullmatch(name):
            raise UsageError("--env takes NAME or NAME=VALUE, where NAME has letters, digits and '_'")
        if not equals and name not in os.environ:
            raise UsageError(f"--env {name}: you have no such variable. Export it, or write {name}=VALUE")
        passed[name] = value if equals else os.environ[name]
    return passed
