"""The case format. These classes mirror the YAML key for key, and the JSON Schema is made from them.

They are immutable: derive a variant with `msgspec.structs.replace`. `mpibed.case.loading` reads and
writes them, and `mpibed.cluster.resolve` turns `Case.cluster` into concrete nodes.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, field, structs

from mpibed.cluster.spec import ClusterSpec
from mpibed.support import limits
from mpibed.support.families import ByFamily
from mpibed.support.packages import Packages
from mpibed.support.sections import Count, Section, Texts

SeriesName = Literal["4.1", "5.0"]
Releases = Texts | ByFamily | None


class Requires(Section, frozen=True, kw_only=True):
    """Where one of these is not met, the run is skipped."""

    release: Annotated[Releases, Meta(description="A range of releases, such as '>=4.1'.")] = None
    components: Annotated[list[str], Meta(description="Such as coll/han.")] = []
    target: Literal["real", "python"] | None = None
    network: Annotated[bool, Meta(description="Needs real interfaces, which `local` lacks.")] = False


class TextCheck(Section, frozen=True, kw_only=True):
    """Checks on output. Each takes one text or a list."""

    contains: Texts = []
    lacks: Texts = []
    matches: Annotated[Texts, Meta(description="Regular expressions; ^ and $ match at each line.")] = []
    lines: Annotated[Texts | None, Meta(description="Exactly these lines, in any order.")] = None


class Members(Section, frozen=True, kw_only=True):
    """A check on some members of a list."""

    contains: Texts = []
    lacks: Texts = []


class CommCheck(Section, frozen=True, kw_only=True):
    """The collective components of one communicator."""

    enabled: list[str] | Members | UnsetType = UNSET
    failed: list[str] | Members | UnsetType = UNSET
    coll: dict[str, str] | UnsetType = UNSET


class RankCheck(Section, frozen=True, kw_only=True):
    """Facts that a rank must have. Null means that there is none, or that selection never ran."""

    rank: Count | UnsetType = UNSET
    host: str | UnsetType = UNSET
    cpus: str | list[Count] | Members | UnsetType = UNSET
    pml: str | UnsetType | None = UNSET
    mtl: str | UnsetType | None = UNSET
    smsc: str | UnsetType | None = UNSET
    nic: str | UnsetType | None = UNSET
    btl: dict[str, list[str] | Members] | UnsetType = UNSET
    comms: dict[str, CommCheck] | UnsetType = UNSET
    windows: list[str] | Members | UnsetType = UNSET


def leaves(check: object, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    """Yield each innermost check on a rank with its path, such as `("comms", "world", "enabled")`."""
    if isinstance(check, RankCheck | CommCheck):
        check = {key: value for key, value in structs.asdict(check).items() if value is not UNSET}
    if isinstance(check, dict) and (check or not path):
        for key, value in check.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, check


class NicCheck(Section, frozen=True, kw_only=True):
    """How one NIC was used."""

    ranks: Annotated[Count | None, Meta(description="How many ranks chose it.")] = None
    used: Annotated[bool | None, Meta(description="Whether it sent over 1 MiB.")] = None


class Checks(Section, frozen=True, kw_only=True):
    """What a run looks like. All checks must hold."""

    exit: Annotated[int, Meta(ge=0, le=255)] | Literal["nonzero"] | None = None
    signal: Annotated[str | None, Meta(description="A signal that ended a rank, such as SIGSEGV.")] = None
    hang: Annotated[bool | None, Meta(description="The run deadlocks or passes its timeout.")] = None
    frames: Annotated[Members | None, Meta(description="Functions on the stack of a crash or hang.")] = None
    stdout: TextCheck | None = None
    stderr: TextCheck | None = None
    output: TextCheck | None = None
    ranks: Annotated[dict[str, RankCheck], Meta(description="`all`, `3` or `4-7` -> facts.")] = {}
    nics: Annotated[dict[str, dict[str, NicCheck]], Meta(description="Node -> NIC -> checks.")] = {}


class Document(Section, frozen=True, kw_only=True):
    """An MPI bug: what to run, on which nodes, and what to see with and without the bug."""

    title: str
    issue: Annotated[str | None, Meta(description="Where the bug was reported.")] = None
    affected: Annotated[Releases, Meta(description="Releases with the bug: '>=5.0.0,<5.0.3'.")] = None
    series: Annotated[SeriesName, Meta(description="The profile that the target `python` uses.")] = "5.0"
    defect: Annotated[str | None, Meta(description="A built-in defect, or ./my_defect.py.")] = None
    requires: Requires = field(default_factory=Requires)
    cluster: ClusterSpec = field(default_factory=ClusterSpec)
    files: Annotated[dict[str, str], Meta(description="Name -> text, put in the working directory.")] = {}
    copy: Annotated[list[str], Meta(description="Files or folders near the case to put there too.")] = []
    packages: Packages = field(default_factory=Packages)
    run: Annotated[str, Meta(description="A bash script, run on the first node.")]
    timeout: Annotated[float, Meta(gt=0, le=limits.TIMEOUT, description="Seconds per attempt.")] = 30
    repeat: Annotated[int, Meta(ge=1, le=limits.REPEAT, description="Attempts, for races.")] = 1
    matrix: Annotated[dict[str, Texts], Meta(description="Variable -> values. Each combination runs.")] = {}
    symptom: Checks | None = None
    expect: Checks


class Case(Document, frozen=True, kw_only=True):
    """A document and the file that it came from, which gives its name and anchors its relative paths."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def directory(self) -> Path:
        return self.path.parent


def case_schema() -> dict[str, Any]:
    """Return the JSON Schema of a case, for editors."""
    schema = msgspec.json.schema(Document)
    definitions = _loosened(schema["$defs"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop(Document.__name__),
        "title": "mpibed case",
        "dependentRequired": {"defect": ["symptom"], "affected": ["symptom"]},
        "$defs": definitions,
    }


def _loosened(schema: Any) -> Any:
    """Let text be a number or a boolean too. Editors read `4.1` and `no` so, though mpibed does not."""
    if isinstance(schema, list):
        return [_loosened(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {key: _loosened(value) for key, value in schema.items()}
    if loose.get("type") == "string":
        loose["type"] = ["string", "number", "boolean"]
    if loose.get("title") in ("NicSpec", "NodeSpec"):  # as in `eth0:`, with no value
        loose["type"] = ["object", "null"]
    if "enum" in loose:
        loose["enum"] += [float(value) for value in loose["enum"] if value[0].isdigit()]
    return loose
