"""Gives the addresses of records their functions, files and lines. The binaries are read on the nodes."""

import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.results.stacks import Frame
from mpibed.running.stacks.library import folder_of, on_nodes
from mpibed.running.stacks.records import Binary, Location, Record

Symbols = dict[Location, list[Frame]]

# Python itself, and what it calls compiled code through.
INTERPRETER = re.compile(r"/((lib)?python[\d.]*[dmt]?(\.so[\d.]*)?|libffi[^/]*|lib-dynload/[^/]*)$")


def look_up(records: Iterable[Record], nodes: Nodes) -> Symbols:
    """Resolve each address once, on the first node that had its binary. `binary` is left a whole path."""
    wanted: dict[Binary, tuple[str, dict[int, None]]] = {}
    for record in records:
        for thread in record.threads.values():
            for (binary, offset), _ in thread.native:
                if binary:
                    wanted.setdefault(binary, (record.node, {}))[1][offset] = None
    by_node: dict[str, dict[Binary, list[int]]] = {}
    for binary, (node, offsets) in wanted.items():
        by_node.setdefault(node, {})[binary] = list(offsets)
    folder = folder_of(nodes)
    requests = {node: folder / f"{node}.json" for node in by_node}
    nodes.put({requests[node]: _request(binaries, folder) for node, binaries in by_node.items()})
    symbols: Symbols = {}
    for node, answers in on_nodes(nodes, "resolve", requests).items():
        for (binary, own_offsets), answer in zip(by_node[node].items(), answers or [], strict=False):
            for offset, (address, frames) in zip(own_offsets, answer or [], strict=False):
                symbols[Location(binary, offset)] = [
                    Frame(function=function, file=file, line=line, binary=binary.path, address=address)
                    for function, file, line in frames
                ]
    return symbols


def _request(binaries: dict[Binary, list[int]], folder: PurePosixPath) -> File:
    entries = [
        {
            "paths": [binary.path, str(folder / "binaries" / str(binary.inode))],
            "identity": [binary.inode, binary.modified],
            "offsets": offsets,
            "lines": not (
                INTERPRETER.search(binary.path) or "/libasan." in binary.path
            ),  # slow, and of no use
        }
        for binary, offsets in binaries.items()
    ]
    return File(json.dumps(entries).encode())
