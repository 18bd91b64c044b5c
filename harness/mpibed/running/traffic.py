"""Narrows the NICs' byte counts to the script's last MPI job.

The kernel counts from the start of the nodes. So where a case checks `used`, a small `mpirun` goes in front
of the target's, notes every node's counters, and hands over with its arguments untouched.
"""

import shlex
from collections.abc import Collection
from pathlib import PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.support.errors import TestbedError

Counts = dict[str, dict[str, int]]

_COUNTERS = "/proc/net/dev"
_SENT_COLUMN = 8
_READ_SECONDS = 30

_LAUNCHER = """\
#!/bin/sh
only_informs() {{
    for word; do
        case $word in
        --version | -version | -V | --help | -help | -h) return 0 ;;
        [!-]*) break ;;
        esac
    done
    return 1
}}
if ! only_informs "$@"; then
    for node in {nodes}; do
        PATH={path} ssh "$node" cat {counters} </dev/null >{folder}/"$node" &
    done
    wait
fi
here={folder}/bin
PATH=${{PATH%%"$here":*}}${{PATH#*"$here":}} exec "${{0##*/}}" "$@"
"""


class Meter:
    """Counts the bytes that NICs send. `path` must go on PATH before the target's own directories."""

    def __init__(self, nodes: Nodes, watched: Collection[str]) -> None:
        self._nodes = nodes
        self._folder = nodes.root / "traffic"
        self._at_start: Counts = {}
        self.path: tuple[PurePosixPath, ...] = ()
        if watched and nodes.sent() is not None:
            self._install(sorted(watched))

    def _install(self, watched: list[str]) -> None:
        script = _LAUNCHER.format(
            nodes=" ".join(watched),
            path=shlex.quote(self._nodes.environment(watched[0])["PATH"]),
            counters=_COUNTERS,
            folder=shlex.quote(str(self._folder)),
        )
        self.path = (self._folder / "bin",)
        self._nodes.put({self.path[0] / name: File(script.encode(), True) for name in ("mpirun", "mpiexec")})
        read = self._nodes.run(dict.fromkeys(watched, ("cat", _COUNTERS)), _READ_SECONDS)
        self._at_start = {node: _parse(node, completed.stdout) for node, completed in read.items()}

    def sent(self) -> Counts | None:
        """Return the bytes sent: on a watched node since the last launch, and elsewhere since the start."""
        totals = self._nodes.sent()
        if not (totals and self._at_start):
            return totals
        folder = self._nodes.get(self._folder)
        for node, at_start in self._at_start.items():
            at_launch = _parse(node, (folder / node).read_bytes()) if (folder / node).exists() else {}
            for nic in totals[node].keys() & at_launch.keys() & at_start.keys():
                before_launch = at_launch[nic] - at_start[nic]
                totals[node][nic] = max(0, totals[node][nic] - before_launch)
        return totals


def _parse(node: str, table: bytes) -> dict[str, int]:
    if not table:
        raise TestbedError(f"cannot read the NICs' counters on {node}")
    rows = (line.partition(":") for line in table.decode().splitlines() if ":" in line)
    return {name.strip(): int(counts.split()[_SENT_COLUMN]) for name, _, counts in rows}
