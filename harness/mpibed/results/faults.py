"""What came of a script's `fault` commands."""

from collections.abc import Iterable

from msgspec import Struct, structs

from mpibed.support.text import masked


class FaultEvent(Struct, frozen=True, kw_only=True):
    """One `fault` command. Events are listed in the order of time, and last those that did not happen."""

    command: str  # such as "link-down n2:eth0", without its --when
    seconds: float | None = None  # after the script's start; None if it did not happen
    when: str | None = None  # the text that it waited for
    line: int | None = None  # of the script
    until: float | None = None  # when a fault of the network was healed or replaced
    killed: str | None = None  # a node such as "n2", or a rank such as "rank:3"
    node: str | None = None  # where that rank ran
    problem: str | None = None  # why it did not happen
    lacking: bool = False  # the problem is this machine's, so the run is a skip

    def masked(self, secrets: Iterable[str]) -> "FaultEvent":
        texts = {name: getattr(self, name) for name in ("command", "when", "problem")}
        return structs.replace(self, **{name: masked(text, secrets) for name, text in texts.items() if text})

    @property
    def complaint(self) -> str:
        where = f"line {self.line} of the script, " if self.line else ""
        return f"{where}`fault {self.command}`{',' if where else ''} did not happen: {self.problem}"
