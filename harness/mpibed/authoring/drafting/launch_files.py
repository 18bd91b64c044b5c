"""Brings in the files that a launch reads: hostfiles, rankfiles, parameters and application files."""

import re

from mpibed.authoring.drafting import layout
from mpibed.authoring.drafting.portable import home_relative, local_name
from mpibed.authoring.drafting.sketch import Sketch
from mpibed.authoring.reading import listings
from mpibed.authoring.reading.interfaces import Host
from mpibed.authoring.reading.thread import Line
from mpibed.authoring.script import ReportedCommand, commands, replacement
from mpibed.cluster.spec import numbered_nodes
from mpibed.support import limits
from mpibed.support.errors import UsageError
from mpibed_runtime.public import Option

_FILE_OPTIONS = {"hostfile": "hostfile", "default-hostfile": "hostfile", "rankfile": "rankfile"}
_FILE_OPTIONS |= {"tune": "conf", "app": "app"}
_MCA_PREFIX = re.compile(r"^(OMPI|PRTE|PMIX)_MCA_")
_ANNOUNCED = re.compile(r"(?i)(host|machine|node)s? ?(file|list)")
_TOLD = re.compile(r"(?i)host ?file\D{0,40}\b([1-9]\d?) (?:nodes|hosts)\D{0,40}slots ?= ?([1-9]\d{0,2})\b")

Shown = tuple[str, Line]


def bring(sketch: Sketch, listed: list[Host]) -> None:
    """Put each file that the command names in the case, from the thread or as a stand-in."""
    edits = []
    for launch in (each for each in commands(sketch.script) if each.is_launch or each.name == "prte"):
        for option in launch.options:
            kind, name = _file_of(option)
            if not name:
                continue
            local = local_name(name) or kind
            if local not in sketch.files:
                sketch.files[local] = _text(sketch, local, kind, launch, listed)
                _check_size(local, kind, sketch.files[local])
                sketch.host_files += [local] * (kind in ("hostfile", "rankfile"))
            if home_relative(name) != local:
                word = launch.words_of(option)[-1]
                edits.append(replacement(word, word.text.replace(name, local)))
    sketch.edit(edits)
    if parameters := shown(sketch, "mca-params.conf") or shown(sketch, "openmpi-mca-params.conf"):
        sketch.files[".openmpi/mca-params.conf"] = parameters[0]
        sketch.notes.origin(("files", ".openmpi/mca-params.conf"), "The parameters", parameters[1])


def shown(sketch: Sketch, name: str) -> Shown | None:
    """Give the file that the thread shows under this name, in whichever folder, nearest to the command."""
    report = sketch.report
    here = report.position(sketch.attempt.piece)
    named = [each for each in report.of_kind("file") if each.name.rpartition("/")[2] == name]
    nearest = min(
        named,
        key=lambda each: (report.position(each) > here, abs(report.position(each) - here)),
        default=None,
    )
    return (nearest.text, nearest.line) if nearest else None


def settings(sketch: Sketch) -> dict[str, str]:
    """Collect the MCA variables, without their prefix, and the other variables that the case sets."""
    texts = [text for name, text in sketch.files.items() if name.endswith(".conf")]
    pairs = re.findall(r"(?m)^(\w+)[ \t]*=[ \t]*(\S+)", "\n".join(texts))
    for command in commands(sketch.script):
        pairs += [word.text.split("=", 1) for word in command.assignments]
        for option in command.options if command.is_launch else ():
            if option.name == "x" and option.complete and "=" in option.values[0]:
                pairs.append(option.values[0].split("=", 1))
            elif option.name.endswith("mca") and option.complete:
                pairs.append(option.values)
    return {_MCA_PREFIX.sub("", name): value for name, value in pairs}


def _text(sketch: Sketch, name: str, kind: str, launch: ReportedCommand, listed: list[Host]) -> str:
    if found := shown(sketch, name) or _unnamed(sketch, name, kind):
        sketch.notes.origin(("files", name), "The file", found[1])
        return found[0]
    for line in sketch.attempt.piece.post.lines if kind == "hostfile" else ():
        if told := _TOLD.search(line.text[:500]):
            sketch.notes.origin(("files", name), "Written as it is described", line)
            return layout.hostfile(
                dict.fromkeys(numbered_nodes(int(told[1])), int(told[2])), sketch.build.family
            )
    if kind == "hostfile" and sketch.allocated:
        sketch.notes.origin(("files", name), "Written for the job's nodes")
        return sketch.allocated
    sketch.notes.doubt(
        "files", f"The thread does not show {name}, so this one is made up: put the real one in `files`."
    )
    hosts = list(layout.hosts_of(launch, sketch.host_texts))
    if not hosts and len(listed) > 1 and all(host.name for host in listed):
        hosts = [str(host.name) for host in listed]
    return layout.stand_in(kind, launch, hosts, sketch.build.family)


def _unnamed(sketch: Sketch, name: str, kind: str) -> Shown | None:
    """Find a file by its content, or by the words that introduce it."""
    report = sketch.report
    pattern = {"hostfile": listings.HOST_LINE, "rankfile": listings.RANK_LINE}.get(kind)
    for post in report.voice(sketch.attempt.piece.post):
        for piece in report.of_kind("output", "prose", "file", post=post):
            lines = [line for line in piece.lines if line.text.strip()]
            lead = report.lead_in(piece) if piece.kind != "file" and len(lines) <= limits.NODES else ""
            if piece.kind == "prose" and lines[0].text.rstrip().endswith(":"):
                lead, lines = lines[0].text, lines[1:]
            is_announced = re.search(rf"\b{re.escape(name)}\b", lead) or (pattern and _ANNOUNCED.search(lead))
            found = listings.kind_of("\n".join(line.text for line in lines))
            is_output = piece in sketch.attempt.outputs and piece.block == sketch.attempt.piece.block
            fits = found == kind or (is_announced and found == "hosts" and kind == "hostfile")
            if not (fits or (is_announced and not pattern and piece.fenced)) or is_output:
                marked = (line for line in lines if "=" in line.text[:200])
                lines = [line for line in marked if pattern and pattern.fullmatch(line.text[:2000].strip())]
            if lines:
                return "".join(f"{line.text.strip()}\n" for line in lines), lines[0]
    return None


def _file_of(option: Option) -> tuple[str, str]:
    """Give the kind and the name of the file that an option names; the name is empty if there is none."""
    value = option.values[-1] if option.complete and option.values else ""
    if option.name == "map-by" and (match := re.search(r"file=([^:]+)", value, re.IGNORECASE)):
        return "hostfile" if value.lower().startswith("seq") else "rankfile", match[1]
    if value and option.name.endswith("mca") and option.values[0].endswith(("file", "_filename")):
        return "hostfile" if option.values[0].endswith("hostfile") else "file", value
    return (_FILE_OPTIONS[option.name], value) if option.name in _FILE_OPTIONS else ("", "")


def _check_size(name: str, kind: str, text: str) -> None:
    """Refuse a file for mpirun that would be slow to read. An application file is all commands."""
    limit = f"the limit of {limits.COMMAND_BYTES // 1024} KiB; keep what shows the bug"
    if kind == "app" and len(text) > limits.COMMAND_BYTES:
        raise UsageError(f"the commands in {name} pass {limit}")
    if any(len(line) > limits.COMMAND_BYTES for line in text.splitlines()):
        raise UsageError(f"{name} has a line past {limit}")
