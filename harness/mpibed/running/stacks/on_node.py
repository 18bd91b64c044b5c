"""The part of collecting stacks and files that runs on a node, by the node's Python: `on_node.py JOB PATH`.

It imports nothing of mpibed's. Each job is a function here, and prints its result as JSON.
"""

from __future__ import annotations

import fcntl
import glob
import json
import mmap
import os
import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
from bisect import bisect_left
from contextlib import suppress
from typing import Any

_ASKING = 16  # SIGSTKFLT; see images/stacks/stacks.h
_ANSWER_SECONDS = 5  # since the last answer
_GDB_SECONDS = 30
_RANK_VARIABLES = (b"OMPI_COMM_WORLD_RANK=", b"PMI_RANK=", b"PMI_ID=", b"MPIBED_STEP=")

# The layouts are those of elf(5), for 64 bits.
_HEADER = struct.Struct("=32xQQ8xH2xH2x")  # e_phoff, e_shoff, e_phnum, e_shnum
_SEGMENT = struct.Struct("=I4xQQ8xQ16x")  # p_type, p_offset, p_vaddr, p_filesz
_SECTION = struct.Struct("=4xI16xQQI20x")  # sh_type, sh_offset, sh_size, sh_link
_SYMBOL = struct.Struct("=IB3xQQ")  # st_name, st_info, st_value, st_size
_PT_LOAD, _SYMBOL_TABLES, _STT_FUNC, _STB_GLOBAL = 1, (2, 11), 2, 1


def ask(directory: str) -> int:
    """Have each of this run's processes record its stacks and stop. Return how many ranks did not."""
    processes = _processes(directory)
    asked = set(filter(_catches, processes))
    # A process that the script has stopped must go on, to answer.
    for number in (_ASKING, signal.SIGCONT):
        for pid in asked:
            with suppress(ProcessLookupError):
                os.kill(int(pid), number)
    answered: set[str] = set()
    latest = time.monotonic()
    while any(map(_is_alive, asked - answered)) and time.monotonic() < latest + _ANSWER_SECONDS:
        time.sleep(0.02)
        if new := _with_records(directory) - answered:
            answered, latest = answered | new, time.monotonic()
    return sum(is_rank and pid not in answered and _is_alive(pid) for pid, is_rank in processes.items())


def _processes(directory: str) -> dict[str, bool]:
    """Return this run's processes, and whether each was started as a rank. `local` sees all of the host's."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            variables = file.read().split(b"\0")
            if os.fsencode(f"MPIBED_STACKS={directory}") in variables:
                found[pid] = any(each.startswith(_RANK_VARIABLES) for each in variables)
    return found


def _with_records(directory: str) -> set[str]:
    # On `local` a real MPI's processes are given another name for their host.
    host = "*" if "MPIBED_HOSTNAME" in os.environ else glob.escape(os.uname().nodename)
    return {path.split(".")[-3] for path in glob.glob(f"{glob.escape(directory)}/records/{host}.*.stack")}


def _status(pid: str, field: str) -> str:
    with suppress(OSError), open(f"/proc/{pid}/status", errors="replace") as file:
        return next(line.split()[1] for line in file if line.startswith(f"{field}:"))
    return ""


def _catches(pid: str) -> bool:
    return bool(int(_status(pid, "SigCgt") or "0", 16) >> (_ASKING - 1) & 1)


def _is_alive(pid: str) -> bool:
    return _status(pid, "State") not in ("", "Z", "X")


def wait(directory: str) -> None:
    """Return once every record and core file that was begun is whole."""
    with open(f"{directory}/records/lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def resolve(request: str) -> list[Any]:
    """For each binary and offset in it, give the address and its frames, of which inlining makes several."""
    with open(request) as file:
        return [_resolve(**binary) for binary in json.load(file)]


def _resolve(paths: list[str], identity: list[int], offsets: list[int], lines: bool) -> list[Any] | None:
    for path in paths:
        with suppress(OSError, ValueError, struct.error), open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if [status.st_ino, status.st_mtime_ns] != identity:  # it was replaced
                continue
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            addresses = [_address(data, offset) for offset in offsets]
            names = _function_names(data, addresses)
            sources = _source_lines(path, addresses) if lines else {}
            return [[each, _frames(names.get(each, ""), sources.get(each, []))] for each in addresses]
    return None


def _frames(name: str, sources: list[list[Any]]) -> list[list[Any]]:
    if sources and sources[0][2]:
        if sources[-1][0].startswith("__GI_"):  # glibc's name for `abort` and the like, inside itself
            sources[-1][0] = name or sources[-1][0]
        return sources
    # Without lines, addr2line names the nearest symbol, however far. So it only demangles ours.
    return [[sources[-1][0] if sources and name.startswith("_Z") else name, "", None]]


def _address(data: mmap.mmap, offset: int) -> int:
    start, _, count, _ = _HEADER.unpack_from(data)
    for kind, first, address, size in _SEGMENT.iter_unpack(data[start : start + count * _SEGMENT.size]):
        if kind == _PT_LOAD and first <= offset < first + size:
            return int(address + offset - first)
    return offset


def _function_names(data: mmap.mmap, addresses: list[int]) -> dict[int, str]:
    _, start, _, count = _HEADER.unpack_from(data)
    sections = list(_SECTION.iter_unpack(data[start : start + count * _SECTION.size]))
    wanted = sorted(set(addresses))
    candidates: dict[int, list[tuple[bool, bool, int, str]]] = {}
    for _, offset, size, link in (section for section in sections if section[0] in _SYMBOL_TABLES):
        for at, info, value, length in _SYMBOL.iter_unpack(data[offset : offset + size]):
            if info & 15 != _STT_FUNC:
                continue
            for address in wanted[bisect_left(wanted, value) : bisect_left(wanted, value + length)]:
                first = sections[link][1] + at
                name = data[first : data.find(b"\0", first)].decode(errors="replace").partition("@")[0]
                # Of a function's names, the best known has no underscores before it, and is not weak.
                order = (name.startswith("__"), info >> 4 != _STB_GLOBAL, len(name), name)
                candidates.setdefault(address, []).append(order)
    return {address: min(names)[-1] for address, names in candidates.items()}


def _source_lines(path: str, addresses: list[int]) -> dict[int, list[list[Any]]]:
    if not shutil.which("addr2line"):
        return {}
    asked = "".join(f"{address:#x}\n" for address in addresses).encode()
    answer = subprocess.run(["addr2line", "-afiC", "-e", path], input=asked, capture_output=True).stdout
    lines = iter(answer.decode(errors="replace").split("\n")[:-1])
    sources: dict[int, list[list[Any]]] = {}
    frames: list[list[Any]] = []
    for line in lines:
        if line.startswith("0x"):
            frames = sources[int(line, 16)] = []
            continue
        file, _, number = next(lines, "").partition(" (discriminator")[0].rpartition(":")
        place = [os.path.normpath(file), int(number)] if number.isdigit() and int(number) else ["", None]
        frames.append(["" if line == "??" else line, *place])
    return sources


def dump_cores(directory: str) -> None:
    """Have gdb make the core files that the kernel would not; see images/stacks/core.c."""
    for waiting in glob.glob(f"{glob.escape(directory)}/cores/*/*.waiting"):
        folder, name = os.path.split(waiting)
        pid = name.partition(".")[0]
        with suppress(OSError, subprocess.TimeoutExpired):
            if os.path.samefile(f"/proc/{pid}/cwd", folder):  # or it is another node's
                _run_gdb(folder, pid)


def _run_gdb(folder: str, pid: str) -> None:
    room = shutil.disk_usage(folder).free // 2
    steps = ["handle all stop", "shell : >attached", "continue", "generate-core-file core", "kill"]
    subprocess.run(
        [
            "gdb",
            "-nx",
            "-batch",
            "-readnever",
            "-p",
            pid,
            *(word for step in steps for word in ("-ex", step)),
        ],
        cwd=folder,
        capture_output=True,
        timeout=_GDB_SECONDS,
        env={**os.environ, "DEBUGINFOD_URLS": "", "SHELL": "/bin/sh"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )


def pack(directory: str) -> None:
    """Print a folder as a tar archive. A link stays a link, and what cannot be read becomes a named pipe."""
    import tarfile

    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", bufsize=1 << 20) as archive:
        for folder, folders, files in os.walk(directory):
            for path in (os.path.join(folder, name) for name in sorted([*folders, *files])):
                archive.inodes.clear()  # type: ignore[attr-defined]  # each hard link becomes a file
                member = archive.gettarinfo(path, os.path.relpath(path, directory))
                if member and not member.issym() and not os.access(path, os.R_OK | member.isdir() * os.X_OK):
                    member.type, member.size = tarfile.FIFOTYPE, 0
                if member and member.isreg():
                    with open(path, "rb") as file:
                        archive.addfile(member, file)
                elif member:
                    archive.addfile(member)


if __name__ == "__main__" and (result := globals()[sys.argv[1]](sys.argv[2])) is not None:
    json.dump(result, sys.stdout)
