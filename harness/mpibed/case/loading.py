"""Finds, reads and writes case files. A fault is a `UsageError` that names the file, line and key."""

import json
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import yaml

from mpibed.case.decoding import decode
from mpibed.case.model import Case, Checks, Document, SeriesName
from mpibed.case.tree import Malformed, YamlTree, read_tree
from mpibed.case.validation import validate
from mpibed.cluster import Cluster, resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support import limits
from mpibed.support.errors import Invalid, UsageError
from mpibed.support.output_files import is_kept
from mpibed.support.packages import Packages
from mpibed.support.sections import Section
from mpibed.support.text import notify

_SUFFIXES = (".yaml", ".yml")
_REQUIRED = {"title", "run", "expect"}
_KEYS = set(Document.__struct_fields__)
_PASTED = {"\xa0": "Replace the no-break spaces here with plain ones", "```": "Remove the Markdown fence"}


class _PackagesFile(Section, frozen=True):
    packages: Packages


class _ClusterFile(Section, frozen=True, kw_only=True):
    series: SeriesName = "5.0"
    cluster: ClusterSpec


def load_case(path: str | os.PathLike[str]) -> Case:
    """Read and validate a case file, or raise `UsageError` with the line of its first fault."""
    return parse_case(_read(Path(path)), Path(path))


def parse_case(data: bytes, path: Path) -> Case:
    """Read a case from its bytes. `path` gives its name and its folder, and need not exist."""
    with _located(data, path) as tree:
        return _case(tree, path)


def load_cluster(path: Path) -> tuple[Cluster, SeriesName]:
    """Read the cluster and the series of a case, or of a file that holds only those."""
    with _located(_read(path), path) as tree:
        is_case = not _REQUIRED.isdisjoint(tree.key_lines)
        file = _case(tree, path) if is_case else decode(tree, _ClusterFile)
        return resolve(file.cluster, path.parent), file.series


def cluster_of(description: Mapping[str, Any]) -> Cluster:
    """Read what Python code gives for `cluster:`, by the same rules and with the same messages as a file."""
    text = json.dumps({"cluster": description}, default=str)
    return resolve(decode(read_tree(text.encode()), _ClusterFile).cluster)


def packages_of(description: Mapping[str, Any]) -> Packages:
    """Read what Python code gives for `packages:`, likewise."""
    text = json.dumps({"packages": description}, default=str)
    packages = decode(read_tree(text.encode()), _PackagesFile).packages
    packages.check()
    return packages


def empty_case(path: Path) -> Case:
    return Case(title=path.stem, run="true", expect=Checks(), path=path)


def dump_case(case: Case) -> str:
    """Write a case as YAML, leaving out what has its default value."""
    plain = msgspec.to_builtins(case, enc_hook=str)
    defaults = msgspec.to_builtins(empty_case(case.path), enc_hook=str)
    kept = {
        key: value
        for key, value in plain.items()
        if key != "path" and (key in _REQUIRED or value != defaults.get(key))
    }
    return yaml.dump(kept, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**16)


def load_cases(paths: Sequence[Path]) -> list[Case]:
    """Load every case in these files and folders. The error, if any, covers all the bad ones."""
    cases: dict[str, Case] = {}
    faults = []
    for path in find_cases(paths):
        try:
            case = load_case(path)
        except UsageError as error:
            faults.append(str(error))
            continue
        if (first := cases.setdefault(case.name, case)) is not case:
            faults.append(f"{path}: {first.path} is called '{case.name}' too; rename one of them")
    if len(faults) > 1:
        faults.insert(0, f"{len(faults)} invalid cases:")
    if faults:
        raise UsageError("\n".join(faults))
    return list(cases.values())


def no_case_in(paths: Iterable[Path]) -> str:
    return f"there is no case (*.yaml or *.yml) in {', '.join(map(str, paths))}"


def find_cases(paths: Iterable[Path]) -> list[Path]:
    """List the files named, and the YAML files under the folders named, once each and in a fixed order."""
    found: dict[str, Path] = {}
    for path in paths:
        for file in sorted(_walk(path)) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def resembles_case(path: Path) -> bool:
    """Tell a case, even one that is not valid YAML, from another tool's file."""
    try:
        data = _read(path)
        keys = set(read_tree(data).key_lines)
    except UsageError:
        return False
    except Malformed:
        keys = set(re.findall(r"^(\w+)\s*:", data.decode(errors="replace"), re.MULTILINE))
    # Other tools' files may have `title`, `run` or `expect` too, but most of their keys are not ours.
    return len(_REQUIRED & keys) > 1 and len(keys - _KEYS) < len(keys & _KEYS)


def is_case_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")


def _walk(top: Path) -> Iterator[Path]:
    """Yield the case files under a folder. Links are followed, and each folder is entered once.

    Links wait at the back of the queue, so a folder that also has a real path under `top` is found by that.
    """
    entered = set()
    pending = deque([top])
    while pending:
        folder = pending.popleft()
        if (real := os.path.realpath(folder)) in entered:
            continue
        entered.add(real)
        try:
            for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
                if not path.is_dir():
                    yield from _case_files(path)
                elif is_kept(path):
                    continue
                elif not path.is_symlink():
                    pending.appendleft(path)
                elif not top.resolve().parent.is_relative_to(path.resolve()):
                    pending.append(path)
                else:
                    notify(f"not following {path}: it leads to a folder above {top}")
        except OSError as error:
            raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None


def _case_files(path: Path) -> Iterator[Path]:
    if not path.exists():
        dangling = f"{path} is a link to {os.readlink(path)}, which leads nowhere"
        if is_case_file(path):
            raise UsageError(f"{dangling}. Repair the link, or remove it")
        notify(f"{dangling}; if that was a folder, its cases are left out")
    elif is_case_file(path):
        if not path.is_file():  # reading a pipe might never end
            raise UsageError(f"{path} is named like a case, and is not a regular file. Move it away")
        yield path


def _read(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limits.CASE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _case(tree: YamlTree, path: Path) -> Case:
    case = Case(**msgspec.structs.asdict(decode(tree, Document)), path=path)
    validate(case)
    return case


@contextmanager
def _located(data: bytes, path: Path) -> Iterator[YamlTree]:
    if len(data) > limits.CASE_BYTES:
        limit = f"{limits.CASE_BYTES // limits.MIB} MiB"
        raise UsageError(f"{path}: larger than the limit of {limit}; bring large files in with `copy`")
    try:
        tree = read_tree(data)
    except Malformed as error:
        raise _refusal(data, path, error.line, error) from None
    try:
        yield tree
    except Invalid as error:
        first = tree.line_of(error.keys)
        below = enumerate(data.splitlines()[first - 1 :], first)
        line = next((number for number, text in below if error.culprit.encode() in text), first)
        raise _refusal(data, path, line, error) from None


def _refusal(data: bytes, path: Path, line: int, error: Exception) -> UsageError:
    # Text that was pasted from a web page may hold faults that are hard to see. The parser may notice one a
    # line late, so the line before is searched too.
    near = b"\n".join(data.splitlines()[max(0, line - 2) : line])
    hints = [f". {hint}" for mark, hint in _PASTED.items() if mark.encode() in near]
    return UsageError(f"{path}:{line}: {error}{''.join(hints)}")


class _Dumper(yaml.SafeDumper):
    """Writes scripts and programs as blocks, and short lists on one line."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        style = None
        if "\x85" in text:  # YAML reads this character as a line break, unless it is escaped
            style = '"'
        elif "\n" in text:
            style = "|"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_items(self, items: list[object]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=len(repr(items)) < 80)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
