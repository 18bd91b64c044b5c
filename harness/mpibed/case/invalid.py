"""A fault in a case, located by its keys. Loading adds the file and the line."""

from mpibed.errors import UsageError

Keys = tuple[str | int, ...]


class Invalid(UsageError):
    def __init__(self, keys: Keys, message: str) -> None:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{shortened(key)}" for key in keys)
        super().__init__(f"{where[1:]}: {message}" if keys else message)
        self.keys = keys


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
