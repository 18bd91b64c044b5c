"""Info objects: ordered keys with text values (opal/util/info.c).

Besides its value, an entry remembers two things that decide whether a program may see it:
whether anyone has read or set it (`referenced`), and whether the library keeps it for itself
(`internal`).
"""

from collections.abc import Iterable

from mpibed_runtime.mca.step import step


class Entry:
    __slots__ = ("internal", "referenced", "value")

    def __init__(self, value: str, *, referenced: bool = True, internal: bool = False) -> None:
        self.value = value
        self.referenced = referenced
        self.internal = internal


class Info:
    """The API checks the length of keys and values before it calls these methods."""

    def __init__(self, items: Iterable[tuple[str, str]] = ()) -> None:
        self.entries = {key: Entry(value) for key, value in items}

    def get(self, key: str) -> str | None:
        """Return the value of a key, which from now on counts as used."""
        entry = self.entries.get(key)
        if entry is None:
            return None
        entry.referenced = True
        return entry.value

    def set(self, key: str, value: str, *, internal: bool = False) -> None:
        self.entries[key] = Entry(value, internal=internal)

    def delete(self, key: str) -> bool:
        """Remove a key, and say whether it was there."""
        return self.entries.pop(key, None) is not None

    def keys(self) -> list[str]:
        return list(self.entries)

    def items(self) -> list[tuple[str, str]]:
        """Return every key with its value, without marking any as used."""
        return [(key, entry.value) for key, entry in self.entries.items()]

    def dup(self) -> "Info":
        """MPI_Info_dup: return a copy of the entries that a program may see."""
        copy = Info()
        for key, entry in self.entries.items():
            if entry.referenced and not entry.internal:
                copy.entries[key] = duplicate_entry(entry)
        return copy


@step
def duplicate_entry(entry: Entry) -> Entry:
    """Copy a public entry. The copy stays `referenced`, because `Info.dup` skips entries that are not."""
    return Entry(entry.value, referenced=entry.referenced)


def is_true(value: str) -> bool:
    """Read a value as a boolean: a number other than zero, or text that starts with yes or true."""
    text = value.lstrip().lower()
    after_digits = text.lstrip("0123456789")
    digits = text.removesuffix(after_digits)
    if digits:
        return int(digits) != 0
    return text.startswith(("yes", "true"))
