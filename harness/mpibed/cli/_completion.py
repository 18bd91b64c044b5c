"""What a shell offers for cases and targets. It must be quick, so it reads no case and asks no server."""

import os
from contextlib import suppress
from itertools import pairwise

import click
from click.shell_completion import BashComplete, CompletionItem

from mpibed import targets
from mpibed.support.text import printable


def complete_cases(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Offer case files, and folders."""
    found = _entries(typed)
    # A shell ends the word after a lone match, so a lone folder comes with what it holds.
    if len(found) == 1 and found[0].endswith("/"):
        found += _entries(found[0])
    return found


def _entries(typed: str) -> list[str]:
    folder, start = os.path.split(typed)
    found = []
    with suppress(OSError), os.scandir(os.path.expanduser(folder) or ".") as entries:
        for entry in entries:
            hidden = entry.name.startswith(".") and not start
            if (
                hidden
                or not entry.name.startswith(start)
                or printable(entry.name).split("\n") != [entry.name]
            ):
                continue
            if entry.is_dir():
                found.append(os.path.join(folder, entry.name, ""))
            elif entry.name.lower().endswith((".yaml", ".yml")):
                found.append(os.path.join(folder, entry.name))
    return sorted(found)


def complete_targets(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for kind in targets.kinds(typed) for name in kind.known_names() if name.startswith(typed)]


class Bash(BashComplete):
    """Bash takes `openmpi@5` for three words, and then replaces only what is from the `@` on."""

    _before_at = 0  # characters of the word that bash will keep

    def get_completion_args(self) -> tuple[list[str], str]:
        before, typed = super().get_completion_args()
        words: list[str] = []
        for previous, word in pairwise(["", *before, typed]):
            if words and "@" in (previous, word):
                self._before_at = len(words[-1]) if word == "@" else self._before_at
                words[-1] += word
            else:
                self._before_at = 0
                words.append(word)
        return words[:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value[self._before_at :]}"
