"""Shrinks a case one step at a time, keeping each step after which it still tells its targets apart.

The checks are never changed, so the result shows the same symptom. It is minimal in that no single step
is left that works.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from pathlib import Path

from msgspec.structs import replace

from mpibed.authoring.script import (
    Edit,
    ReportedCommand,
    command_removal,
    commands,
    edited,
    launches,
    removal,
    replacement,
    spelled_out,
)
from mpibed.case.loading import dump_case
from mpibed.case.model import Case
from mpibed.case.validation import validate
from mpibed.cluster import resolve
from mpibed.cluster.spec import ClusterSpec, NodeSpec, numbered_nodes
from mpibed.support import limits
from mpibed.support.errors import Invalid, UsageError
from mpibed.support.output_files import prepare, present_content, refuse_inputs, write_whole
from mpibed_runtime.public import Option

Step = tuple[str, Case]

_COUNTS = ("np", "host", "hostfile")
_PLACEMENT = ("map-by", "rank-by", "bind-to", "oversubscribe", "use-hwthread-cpus", "cpu-set", "npernode")


def shrink(case: Case, still_works: Callable[[Case], bool], keep: Callable[[Case, str], None]) -> Case:
    """Give the smallest case found. `keep` is told of each smaller one, and of the step that led to it."""
    failed: list[Case] = []
    shrunk = True
    while shrunk:
        shrunk = False
        for kind in _kinds():
            # After a step that works, the list is made anew and the index stays. So untried steps come next,
            # and those that have failed wait for the next round.
            index = 0
            while index < len(steps := list(kind(case))):
                what, candidate = steps[index]
                if candidate not in failed and _is_valid(candidate) and still_works(candidate):
                    keep(candidate, what)
                    case, shrunk = candidate, True
                else:
                    failed.append(candidate)
                    index += 1
    return case


def steps_left(case: Case) -> int:
    """Count the steps that have to fail before a case is known to be the smallest."""
    return sum(1 for kind in _kinds() for _ in kind(case))


def _kinds() -> list[Callable[[Case], Iterator[Step]]]:
    # Options go first: once slots are fewer, an idle --oversubscribe has become a needed one.
    return [_fewer_options, _fewer_variables, _fewer_nodes, _fewer_ranks, _fewer_nics, _plainer]


def moved(case: Case, path: Path) -> Case:
    """Give the case as it must be written at another path, so that it finds the files that it names."""

    def rebased(name: str) -> str:
        file = case.directory / name
        return os.path.relpath(file, path.parent) if os.path.isfile(file) else name

    if path.parent.resolve() == case.directory.resolve():
        return replace(case, path=path)
    if case.copy:
        raise UsageError(f"the case copies files from beside it, so give -o a file in {case.directory}")
    nodes = case.cluster.nodes
    if isinstance(nodes, dict):
        nodes = {name: replace(n, topology=n.topology and rebased(n.topology)) for name, n in nodes.items()}
    case = _with_cluster(case, nodes=nodes, topology=rebased(case.cluster.topology))
    return replace(case, path=path, defect=case.defect and rebased(case.defect))


def _is_valid(case: Case) -> bool:
    try:
        validate(case)
    except Invalid:
        return False
    return True


def _with_edits(case: Case, edits: list[Edit]) -> Case:
    return replace(case, run=edited(case.run, edits))


def _with_cluster(case: Case, **changes: object) -> Case:
    return replace(case, cluster=replace(case.cluster, **changes))


def _value_edits(case: Case, name: str, change: Callable[[str], str]) -> list[Edit]:
    """Change the value of each use of an option; an empty value takes the option out."""
    edits = []
    for launch in launches(case.run):
        for option in launch.options:
            if option.name != name or not option.complete:
                continue
            new = change(option.values[0])
            if new != option.values[0]:
                words = launch.words_of(option)
                kept = words[-1].text.removesuffix(option.values[0])  # as in --host=
                edits.append(replacement(words[-1], kept + new) if new else removal(case.run, words))
    return edits


def _with_ranks_less(case: Case, count: int) -> Case:
    def less(value: str) -> str:
        return str(int(value) - count) if value.isdecimal() and int(value) > count else value

    return _with_edits(case, _value_edits(case, "np", less))


def _host_entries(case: Case) -> list[str]:
    return [entry for value in _values(case, "host") for entry in value.split(",")]


def _values(case: Case, option: str) -> list[str]:
    return [value for launch in launches(case.run) for value in launch.values(option)]


def _fewer_nodes(case: Case) -> Iterator[Step]:
    names = [node.name for node in resolve(case.cluster, case.directory).nodes]
    if len(names) == 1:
        return
    for name in reversed(names):
        rest = [other for other in names if other != name]
        nodes: int | list[str] | dict[str, NodeSpec] = rest
        if isinstance(case.cluster.nodes, dict):
            nodes = {other: case.cluster.nodes[other] for other in rest}
        elif rest == numbered_nodes(len(rest)):
            nodes = len(rest)
        entry = re.compile(rf"{re.escape(name)}(?::(\d+))?")
        line = re.compile(rf"^{re.escape(name)}(?:[ \t]+slots ?= ?(\d+).*|[ \t]*(?:#.*)?)$\n?", re.MULTILINE)
        mentions = [*map(entry.fullmatch, _host_entries(case)), *map(line.search, case.files.values())]

        def without(value: str, entry: re.Pattern[str] = entry) -> str:
            return ",".join(each for each in value.split(",") if not entry.fullmatch(each))

        smaller = _with_edits(_with_cluster(case, nodes=nodes), _value_edits(case, "host", without))
        smaller = replace(smaller, files={file: line.sub("", text) for file, text in case.files.items()})
        yield f"removed the node {name}", smaller
        if slots := sum(int(match[1] or 1) for match in mentions if match):
            yield f"removed the node {name} and its ranks", _with_ranks_less(smaller, slots)


def _fewer_ranks(case: Case) -> Iterator[Step]:
    for count in map(int, filter(str.isdecimal, _values(case, "np"))):
        for less in dict.fromkeys(less for less in (count // 2, 1) if 0 < less < count):
            yield f"{count - less} ranks in place of {count}", _with_ranks_less(case, less)
    entries = [entry for entry in _host_entries(case) if re.fullmatch(r".+:0*([2-9]|[1-9]\d+)", entry)]
    if not entries:
        return
    # All hosts at once first, since many bugs need the same count on each node.
    for chosen in [entries, *([entry] for entry in entries)]:
        slots = {entry: int(entry.rpartition(":")[2]) for entry in chosen}
        halved = {entry: count // 2 for entry, count in slots.items()}
        one_less = {entry: count - 1 for entry, count in slots.items()}
        for fewer in (halved, one_less):
            new = {entry: f"{entry.rpartition(':')[0]}:{count}" for entry, count in fewer.items()}

            def renamed(value: str, new: dict[str, str] = new) -> str:
                return ",".join(new.get(entry, entry) for entry in value.split(","))

            smaller = _with_edits(case, _value_edits(case, "host", renamed))
            what = f"{','.join(new.values())} in place of {','.join(new)}"
            yield what, _with_ranks_less(smaller, sum(slots.values()) - sum(fewer.values()))
            yield what, smaller


def _fewer_options(case: Case) -> Iterator[Step]:
    if (script := spelled_out(case.run)) != case.run:
        yield "spelled out the variables that hold options", replace(case, run=script)
    for launch in launches(case.run):
        singles = [(option,) for option in launch.options if _may_go(launch, option)]
        # One of these may be needed only to undo another.
        pairs = combinations((option for option in launch.options if option.name in _PLACEMENT), 2)
        for options in (*singles, *pairs):
            parts = [launch.words_of(option) for option in options]
            text = " ".join(word.text for words in parts for word in words)
            yield f"removed {text}", _with_edits(case, [removal(case.run, words) for words in parts])


def _may_go(launch: ReportedCommand, option: Option) -> bool:
    """Whether removing an option cannot add ranks. With no count, mpirun starts one on every slot or core."""
    if option.name not in _COUNTS:
        return True
    if option.name != "np":
        return all(segment.values("np") for segment in launch.segments)
    entries = ",".join(launch.values("host")).split(",")
    slots = [re.fullmatch(r"[\w.@-]+(?::(\d{1,9}))?", entry) for entry in entries]
    total = sum(int(match[1] or 1) for match in slots if match)
    return all(slots) and launch.values("np") == [str(total)]


def _fewer_variables(case: Case) -> Iterator[Step]:
    for command in commands(case.run):
        for word in command.assignments:
            alone = not command.words and len(command.assignments) == 1
            edit = command_removal(case.run, command) if alone else removal(case.run, [word])
            yield f"removed {word.text}", _with_edits(case, [edit])
    for name, text in case.files.items():
        if not name.endswith(".conf"):
            continue
        for line in re.finditer(r"^[ \t]*[^#\s].*\n?", text, re.MULTILINE):
            files = {**case.files, name: text[: line.start()] + text[line.end() :]}
            yield f"removed {line[0].strip()} from {name}", replace(case, files=files)


def _fewer_nics(case: Case) -> Iterator[Step]:
    nics = case.cluster.nics or {}
    if nics:
        yield "the default NIC in place of the others", _with_cluster(case, nics=None)
    for name in nics:
        if rest := {other: nic for other, nic in nics.items() if other != name}:
            yield f"removed the NIC {name}", _with_cluster(case, nics=rest)
    nodes = case.cluster.nodes if isinstance(case.cluster.nodes, dict) else {}
    for name, node in nodes.items():
        if node != NodeSpec():
            yield f"made {name} like the other nodes", _with_cluster(case, nodes={**nodes, name: NodeSpec()})
        for nic in node.nics or ():
            rest = {other: spec for other, spec in (node.nics or {}).items() if other != nic}
            smaller = {**nodes, name: replace(node, nics=rest)}
            yield f"removed the NIC {nic} of {name}", _with_cluster(case, nodes=smaller)


def _plainer(case: Case) -> Iterator[Step]:
    for key in ("topology", "smsc", "user"):
        if getattr(case.cluster, key) != (default := getattr(ClusterSpec(), key)):
            yield f"the default {key}", _with_cluster(case, **{key: default})
    for name in case.files:
        files = {other: text for other, text in case.files.items() if other != name}
        yield f"removed the file {name}", replace(case, files=files)


def prepare_shrunk(path: Path, original: Case, inputs: Iterable[Path]) -> None:
    """Refuse an output that would replace anything but an unedited earlier result for the same case."""
    refuse_inputs({"-o": path}, inputs)
    present = present_content(path, limits.CASE_BYTES + 1)
    if present and not _came_from(original, present):
        raise UsageError(
            f"-o would replace {path}, which was not shrunk from {original.path} or has been edited since. "
            "Name another file, or remove this one first"
        )
    prepare(path)


def write_shrunk(case: Case, original: Case) -> None:
    body = dump_case(case)
    write_whole(case.path, f"{_stamp(original, body)}\n{body}")


def _stamp(original: Case, body: str) -> str:
    """Return the file's first line. Its digest no longer fits once the rest has been edited."""
    digest = hashlib.sha256(f"{original.name}/{body}".encode(errors="replace")).hexdigest()
    return f"# Written by `mpibed shrink` ({digest[:8]})"


def _came_from(original: Case, data: bytes) -> bool:
    first, _, body = data.decode(errors="replace").partition("\n")
    return first == _stamp(original, body)
