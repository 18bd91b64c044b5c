"""The ISSUE.md of an export: a bug report that is ready to paste."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from mpibed.authoring.export.cluster import service_of
from mpibed.backends.base import File
from mpibed.case.model import Case
from mpibed.cluster import Cluster, Node
from mpibed.reports import builds
from mpibed.reports.markup import as_text, fenced
from mpibed.results import CheckResult, Run
from mpibed.results.stacks import describe
from mpibed.support.families import TITLES, by_family
from mpibed.support.paths import cache_directory
from mpibed.support.text import excerpt, plural, printable

# GitHub takes 65,536 characters in an issue.
_SOURCE_CHARACTERS = 20_000
_OUTPUT_CHARACTERS = 6000
_LISTED_NODES = 8
_PLAIN_LINK = re.compile(r"https://[A-Za-z0-9./-]+")
_LANGUAGES = {
    ".c": "c",
    ".h": "c",
    ".cpp": "cpp",
    ".cc": "cpp",
    ".f90": "fortran",
    ".py": "python",
    ".sh": "sh",
}


def render(
    case: Case,
    run: Run,
    cluster: Cluster,
    sources: Mapping[PurePosixPath, File],
    left_out: Sequence[str] | None,
) -> str:
    """`left_out` is None if the report goes with no export."""
    sections = {
        "Versions": _versions(case, run),
        "Nodes": _nodes(cluster),
        "Program": _sources(sources),
        "Command": _command(case, run),
        "Expected": _checks(run.expect),
        "Actual": _actual(case, run),
        "To run it without a cluster": _how_to_run(cluster, left_out) if left_out is not None else (),
    }
    blocks = [f"# {as_text(case.title)}"]
    if case.issue:
        blocks.append(f"See also {case.issue if _PLAIN_LINK.fullmatch(case.issue) else as_text(case.issue)}")
    for heading, parts in sections.items():
        if content := list(parts):
            blocks += [f"## {heading}", *content]
    return "\n\n".join(blocks) + "\n"


def _versions(case: Case, run: Run) -> Iterator[str]:
    if not run.build:
        yield f"- mpibed's {as_text(run.target)}"
        return
    origin = "from conda-forge" if run.build.packages else "the reporter's own build"
    lines = [f"- {as_text(_without_own_paths(builds.described(run.build)))}, {origin}"]
    lines += [
        f"- Affected releases of {TITLES[family]}: {' or '.join(f'`{each}`' for each in ranges)}"
        for family, ranges in by_family(case.affected).items()
        if ranges
    ]
    yield "\n".join(lines)
    if run.build.packages:
        yield from (
            "<details><summary>Packages</summary>",
            fenced("\n".join(run.build.packages)),
            "</details>",
        )


def _nodes(cluster: Cluster) -> Iterator[str]:
    more = len(cluster.nodes) - _LISTED_NODES
    scheduler = "with Slurm" if cluster.scheduler else "reached by ssh"
    yield f"{plural(len(cluster.nodes), 'emulated Linux node')}, {scheduler}:"
    yield fenced("\n".join([*map(_node, cluster.nodes[:_LISTED_NODES]), *[f"and {more} more"] * (more > 0)]))


def _node(node: Node) -> str:
    hardware = (
        f"{plural(len(node.topology.numa_nodes), 'NUMA node')}, {plural(len(node.topology.cpus), 'CPU')}"
    )
    lines = [f"{node.name}: {hardware}"]
    for nic in node.nics:
        state = "" if nic.connected else ", reaching no other node"
        lines.append(f"  {nic.name} ({nic.kind}, MTU {nic.mtu}{state}): {', '.join(map(str, nic.addresses))}")
    lines += [f"  {path.replace('/', '.')} = {value}" for path, value in node.sysctls]
    lines += [f"  /dev/shm has {node.shm:,} bytes"] if node.shm else []
    lines += [f"  ports {first}-{last} are blocked" for first, last in node.blocked]
    return printable("\n".join(lines))


def _sources(sources: Mapping[PurePosixPath, File]) -> Iterator[str]:
    room, attached = _SOURCE_CHARACTERS, 0
    for path, file in sources.items():
        text = file.data[: room + 1].decode(errors="replace").replace("\r\n", "\n")
        if len(file.data) > room or "\0" in text:
            attached += 1
            continue
        room -= len(file.data) + len(str(path))
        yield from (
            f"{as_text(str(path))}:",
            fenced(printable(text).rstrip(), _LANGUAGES.get(path.suffix.lower())),
        )
    if attached:
        yield f"The attached folder has {plural(attached, 'more file')}."


def _command(case: Case, run: Run) -> Iterator[str]:
    yield fenced(printable(excerpt(case.run, _OUTPUT_CHARACTERS)).rstrip(), "sh")
    if run.matrix:
        yield f"With {as_text(', '.join(f'{name}={value}' for name, value in run.matrix.items()))}."


def _checks(checks: Sequence[CheckResult]) -> Iterator[str]:
    lines = "\n".join(f"{check.key}: {check.expected}" for check in checks)
    yield fenced(printable(excerpt(lines, _OUTPUT_CHARACTERS)))


def _actual(case: Case, run: Run) -> Iterator[str]:
    ending = "It hangs." if run.hang else f"It exits with status {run.exit}."
    signals = f" A rank gets {', '.join(run.signals)}." if run.signals else ""
    attempts = (
        f" This was attempt {run.attempts}." if run.attempts > 1 and run.outcome == "reproduced" else ""
    )
    missed = case.symptom and run.outcome != "reproduced"
    yield f"{'**The bug did not show in this run.** ' if missed else ''}{ending}{signals}{attempts}"
    wrong = [
        f"{check.key}: {check.observed}"
        for check in run.expect
        if check.key.startswith(("ranks", "nics")) and not check.holds
    ]
    outputs = {
        "Standard output": run.stdout,
        "Standard error": run.stderr,
        "The ranks' choices": "\n".join(wrong),
        "Stacks": describe(run.stacks, []),
    }
    for heading, text in outputs.items():
        if text.strip():
            yield from (
                f"{heading}:",
                fenced(printable(excerpt(_without_own_paths(text), _OUTPUT_CHARACTERS)).rstrip()),
            )


def _without_own_paths(text: str) -> str:
    """A report is public, and these paths have the user's name in them."""
    text = text.replace(f"{cache_directory()}/", "$CACHE/")
    return text.replace(f"{Path.home()}/", "~/") if len(Path.home().parts) > 1 else text


def _how_to_run(cluster: Cluster, left_out: Sequence[str]) -> Iterator[str]:
    first = service_of(cluster.nodes[0].name)
    yield "The attached folder has the sources, `run.sh`, and containers for the nodes. In it:"
    yield fenced(
        f"docker compose up --build --abort-on-container-exit --exit-code-from {first}\n"
        "docker compose down --volumes",
        "sh",
    )
    yield "CPUs and NICs are emulated: MPI reads each node's topology from XML, and data moves over TCP."
    if left_out:
        yield "Not carried over:"
        yield "\n".join(f"- {sentence}" for sentence in left_out)
