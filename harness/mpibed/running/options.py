"""What the user asks of a run besides the case, the target and the back end."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mpibed.backends.base import Stream

Sanitizer = Literal["address"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Goes from the command line through `run_case` to `Testbed.attempt`, and gets narrower on the way."""

    # Where to save what is left on the nodes. `run_case` gets DIR, and gives an attempt a folder of its own
    # inside that, which is not made yet.
    keep: Path | None = None
    sanitize: Sanitizer | None = None
    # Set on every node. Unlike what `--env` passes, these are no secrets.
    variables: Mapping[str, str] = field(default_factory=dict)
    # Gets the script's output as it comes, with nothing masked.
    on_output: Callable[[Stream, bytes], None] | None = None

    def words(self) -> list[str]:
        """Return the options of `mpibed run` without which a rerun could end differently."""
        return ["--sanitize", self.sanitize] if self.sanitize else []


PLAIN = Options()
