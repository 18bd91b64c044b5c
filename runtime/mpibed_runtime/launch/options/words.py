"""Single words of a command line or a file, read as mpirun reads them."""

from collections.abc import Iterable

_MAX_DIGITS = 9  # so that the number fits a C int


def completed(word: str, choices: Iterable[str]) -> str | None:
    """Return the first choice that starts with a word, in any case."""
    return next((choice for choice in choices if word and choice.startswith(word.lower())), None)


def whole_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS else None
