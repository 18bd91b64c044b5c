"""The hints of a communicator or a window, and who acts on them (opal/util/info_subscriber.c).

A component that understands a key subscribes to it. Its callback takes the requested value and
returns the one in force, or None to refuse it. With several callbacks on one key, each gets the
answer of the one before, and the last answer counts.
"""

from collections.abc import Callable
from typing import Literal

from mpibed_runtime.core.info import Entry, Info, is_true
from mpibed_runtime.mca.step import step
from mpibed_runtime.series.info import InfoProfile

Callback = Callable[[str], str | None]
Call = Literal["set_info", "dup_with_info", "split_type"]


def as_boolean(value: str) -> str:
    """The callback of a hint that accepts any value as true or false."""
    return "true" if is_true(value) else "false"


class Hints:
    def __init__(self, profile: InfoProfile) -> None:
        self.profile = profile
        self.stored = Info()
        self._callbacks: dict[str, list[Callback]] = {}
        # What the program typed, for a series that shows this in place of the value in force.
        self.requested: dict[str, str] = {}

    def get(self, key: str) -> str | None:
        """Read a hint as the library does: internal entries count too."""
        return self.stored.get(key)

    def subscribe(self, key: str, default: str, callback: Callback = as_boolean) -> None:
        """Act on a key from now on. The callback runs at once, with the stored value or the default."""
        self._callbacks.setdefault(key, []).append(callback)
        requested = self.stored.get(key)
        answer = self.inform(key, default if requested is None else requested)
        if answer is None:
            self.stored.delete(key)
            return
        self.stored.set(key, answer)
        if requested is not None:
            self.requested.setdefault(key, requested)

    def inform(self, key: str, value: str) -> str | None:
        """Offer a value to the key's subscribers. None: there are none, or they refuse it."""
        answer: str | None = None
        for callback in self._callbacks.get(key, ()):
            answer = callback(value)
            if answer is None:
                break
            value = answer
        return answer

    def apply(self, info: Info) -> None:
        """MPI_Comm_set_info: offer each key to its subscribers. Other stored keys stay."""
        take_info(self, info, "set_info")

    def copy(self, info: Info) -> None:
        """Take every entry as it is, without asking subscribers. None counts as used yet."""
        for key, value in info.items():
            self.stored.entries[key] = Entry(value, referenced=False)

    def public(self) -> Info:
        """MPI_Comm_get_info: return a new info object with the hints that a program may see."""
        if self.profile.hides_ignored_keys:
            return self.stored.dup()
        return Info((key, self.requested.get(key, value)) for key, value in self.stored.items())


@step
def take_info(hints: Hints, info: Info, call: Call) -> None:
    """Take in the info that a program gave. At creation this comes before the pml and coll see it."""
    if call != "set_info" and hints.profile.copies_at_creation:
        hints.copy(info)
        return
    for key, requested in info.items():
        answer = hints.inform(key, requested)
        if answer is not None:
            hints.stored.set(key, answer)
            hints.requested[key] = requested
        elif hints.profile.hides_ignored_keys:
            # A component that is selected later may still want it.
            hints.stored.set(key, requested, internal=True)
        else:
            hints.stored.delete(key)
