"""Reads YAML into a tree that keeps each scalar as it was typed, and the line of everything.

What `5.10`, `no` or `010` means is left to `decoding`, which knows types. Limits apply while the parser's
events stream in, so a hostile file is refused before it is expanded.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from mpibed.support import limits

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}

_SYNTAX_ADVICE = (
    "Indent with spaces and not tabs, and quote text that holds ': ' or starts with a sign such as > * [ or {"
)
_ESCAPE_ADVICE = "In double quotes a backslash starts an escape; put the text in single quotes"


class Malformed(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True)
class YamlTree:
    value: str | list[YamlTree] | dict[str, YamlTree]
    line: int
    plain: bool = False  # a scalar without quotes
    key_lines: dict[str, int] = field(default_factory=dict)

    @property
    def null(self) -> bool:
        return self.plain and self.value in _NULLS

    def line_of(self, keys: tuple[str | int, ...]) -> int:
        """Return the line of the last of these nested keys that the file has."""
        tree, line = self, self.line
        for key in keys:
            if isinstance(tree.value, dict) and isinstance(key, str) and key in tree.value:
                tree, line = tree.value[key], tree.key_lines[key]
            elif isinstance(tree.value, list) and isinstance(key, int):
                tree = tree.value[key]
                line = tree.line
            else:
                break
        return line


def read_tree(data: bytes) -> YamlTree:
    """Parse the one document in `data`, or raise `Malformed`."""
    try:
        return _Builder(yaml.parse(data, _Loader)).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" {error.context} (line {error.context_mark.line + 1})" if error.context_mark else ""
        advice = _ESCAPE_ADVICE if "escape" in f"{error.problem}{error.context}" else _SYNTAX_ADVICE
        raise Malformed(line, f"not valid YAML: {error.problem}{context}. {advice}") from None
    except yaml.reader.ReaderError as error:
        problem = f"this is not UTF-8 ({error.reason}). Save the file as plain text in UTF-8"
        if error.reason.endswith("characters are not allowed") and error.character:
            problem = (
                f"YAML does not allow the control character U+{error.character:04X}, as in a terminal's "
                "colours. Take it out"
            )
        raise Malformed(data.count(b"\n", 0, error.position) + 1, problem) from None


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self._events = events
        # Each anchor's tree, with the values and bytes that every use of it adds to the totals below.
        self._anchors: dict[str, tuple[YamlTree, int, int]] = {}
        self._values = 0
        self._bytes = 0

    def document(self) -> YamlTree:
        found = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            tree = self._build(event, depth=0)
            if tree.null:
                continue
            if found:
                raise Malformed(tree.line, "a second YAML document starts here; a file holds one case")
            found = tree
        if found is None:
            raise Malformed(1, "the file is empty; a case needs `title`, `run` and `expect`")
        return found

    def _build(self, event: yaml.NodeEvent, depth: int) -> YamlTree:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > limits.NESTING:
            raise Malformed(line, f"nested past the limit of {limits.NESTING} levels")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), line)
        tag = getattr(event, "tag", None)
        if tag and tag not in _CORE_TAGS:
            raise Malformed(line, f"YAML reads '{tag}' as a tag, and a case has none; quote the text")
        values, size = self._values, self._bytes
        if isinstance(event, yaml.ScalarEvent):
            tree = YamlTree(event.value, line, plain=not event.style and not tag)
            self._count(1, len(event.value), line)
        else:
            self._count(1, 0, line)
            items = self._items(depth + 1)
            is_list = isinstance(event, yaml.SequenceStartEvent)
            tree = YamlTree(list(items), line) if is_list else _mapping(items, line)
        if event.anchor:
            self._anchors[event.anchor] = (tree, self._values - values, self._bytes - size)
        return tree

    def _items(self, depth: int) -> Iterator[YamlTree]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._build(event, depth)

    def _alias(self, name: str, line: int) -> YamlTree:
        if name not in self._anchors:
            raise Malformed(
                line, f"the alias *{name} has no finished anchor before it; quote it if it is text"
            )
        tree, values, size = self._anchors[name]
        self._count(values, size, line)
        return tree

    def _count(self, values: int, size: int, line: int) -> None:
        self._values += values
        self._bytes += size
        if self._values > limits.VALUES or self._bytes > limits.EXPANDED_BYTES:
            raise Malformed(
                line,
                f"past the limit of {limits.VALUES:,} values or {limits.EXPANDED_BYTES // limits.MIB} MiB "
                "of text, counting each use of an alias",
            )


def _mapping(items: Iterator[YamlTree], line: int) -> YamlTree:
    entries: dict[str, YamlTree] = {}
    lines: dict[str, int] = {}
    merged = None
    for key, value in zip(items, items, strict=True):  # the one iterator gives keys and values in turn
        if not isinstance(key.value, str):
            raise Malformed(key.line, "a key must be plain text; quote it")
        if key.value in entries:
            raise Malformed(
                key.line, f"the key '{key.value}' is repeated; line {lines[key.value]} has it too"
            )
        entries[key.value], lines[key.value] = value, key.line
        if key.plain and key.value == "<<":
            merged = value
    if merged:
        del entries["<<"]
        for source in merged.value if isinstance(merged.value, list) else [merged]:
            if not isinstance(source.value, dict):
                raise Malformed(lines["<<"], "'<<' merges a mapping, or a list of them")
            for name, value in source.value.items():
                entries.setdefault(name, value)
                lines.setdefault(name, source.key_lines[name])
    return YamlTree(entries, line, key_lines=lines)
