"""Keeps users' text from being read as Markdown."""

import re

from mpibed.support.text import one_line

# Signs that start markup anywhere in a line, and the parts of a bare address that make it a link.
_MARKUP = re.compile(r"[\\`*_~\[\]<>&|$#!]|:(?! )|(?<=www)\.|@(?=[A-Za-z])", re.IGNORECASE)


def as_text(text: str) -> str:
    # A character reference is text in every dialect, which a backslash escape is not.
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", one_line(text))


def fenced(text: str, language: str | None = None) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language or 'text'}\n{text}\n{fence}"
