"""Keeps text that comes from cases and programs harmless wherever it is shown."""

import re
import sys
from collections.abc import Iterable
from functools import cache

# Control characters, marks that reorder text, and what XML 1.0 or UTF-8 cannot carry.
_HARMFUL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

SHORTEST_SECRET = 4  # masking every "1" or "C" would make the output unreadable
_ELLIPSIS = "..."
_LONGEST_CUT = 200  # no message quotes more of a text than this


def printable(text: str) -> str:
    """Spell out the characters that a terminal or a parser would act on. Tabs and newlines stay."""
    return _HARMFUL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    """Make text printable, and fit for a table cell or a heading."""
    return " ".join(printable(text).split())


def masked(text: str, secrets: Iterable[str]) -> str:
    """Replace each character of the secrets with an asterisk, even of one that `shortened` has cut."""
    for secret in secrets:
        text = text.replace(secret, "*" * len(secret))
        if secret[:SHORTEST_SECRET] in text and _ELLIPSIS in text:
            text = _cut_starts(secret).sub(lambda match: "*" * len(match[0]), text)
    return text


@cache
def _cut_starts(secret: str) -> re.Pattern[str]:
    lengths = range(min(len(secret), _LONGEST_CUT), SHORTEST_SECRET - 1, -1)
    starts = "|".join(re.escape(secret[:length]) for length in lengths)
    return re.compile(f"(?:{starts})(?={re.escape(_ELLIPSIS)})")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def excerpt(text: str, limit: int) -> str:
    """Keep the start and the end of a long output."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out here ...]\n{text[-half:]}"


def notify(message: str) -> None:
    """Tell the user of slow work, such as an install, or of a problem. It goes to standard error."""
    print(f"mpibed: {printable(message)}", file=sys.stderr, flush=True)


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - len(_ELLIPSIS)] + _ELLIPSIS
