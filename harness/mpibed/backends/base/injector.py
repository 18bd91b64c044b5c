"""Carries out a script's `fault` commands, now or when its output has a text.

A command's words come here through its node's agent. This side keeps the faults that are in force, and after
each change tells the agents the whole condition that their networks are to be in.
"""

import os
import re
import shlex
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec

from mpibed.backends.base.agent.wire import Message
from mpibed.backends.base.link import Links
from mpibed.cluster import Cluster, Node
from mpibed.cluster.faults import USAGE, Fault, parse_fault, split_when
from mpibed.results.faults import FaultEvent
from mpibed.support import limits
from mpibed.support.errors import ExitCode, Skip
from mpibed.support.text import printable, shortened

# What `set -x` prints is no output of a job, and it has the text of each --when.
_TRACED = re.compile(rb"^\++ .*", re.MULTILINE)
_LINE_START_BYTES = 16  # enough to tell such a line
_TAIL_BYTES = 4 * limits.WHEN_CHARACTERS
_FAILED = 1


@dataclass
class _Entry:
    event: FaultEvent
    fault: Fault | None = None  # None if its words are wrong

    def note(self, **fields: object) -> None:
        self.event = msgspec.structs.replace(self.event, **fields)


class Injector:
    def __init__(self, cluster: Cluster, links: Links) -> None:
        self._cluster, self._links = cluster, links
        self._began = time.monotonic()
        self._done: list[_Entry] = []
        self._armed: list[tuple[bytes, _Entry]] = []
        self._due: deque[_Entry] = deque()
        self._in_force: list[tuple[Fault, _Entry]] = []  # each fault on a single NIC, or a partition
        self._told: dict[str, Message] = {}
        self._unfinished: dict[object, bytes] = {}  # the last line of each stream, as far as it has come

    def start_clock(self) -> None:
        self._began = time.monotonic()

    def act(self) -> None:
        """Do what has come due. It waits for agents, so it cannot be done while their messages are read."""
        while self._due or self._links.requests:
            if self._due:
                self._inject(self._due.popleft())
                continue
            link, message, data = self._links.requests.popleft()
            if message["op"] == "logged":
                self.read((link.node, message["number"]), data)
            else:
                status, text = self._obey(*map(os.fsdecode, data.split(b"\0")[:-1]))
                link.send("answer", text.encode(), number=message["number"], status=status)

    def events(self) -> list[FaultEvent]:
        self.act()
        events = [entry.event for entry in self._done]
        for _, entry in self._armed:
            problem = f"no later line of the script's output has '{shortened(entry.event.when or '')}'"
            events.append(msgspec.structs.replace(entry.event, problem=problem))
        return sorted(events, key=lambda event: event.seconds is None)

    def stop(self) -> None:
        """Heal, and forget what waits, as every process has been killed."""
        self._armed.clear()
        self._due.clear()
        self._links.requests.clear()
        self._enforce([])

    def read(self, stream: object, data: bytes) -> None:
        """Look for the awaited texts in a piece of the script's output."""
        if not self._armed:
            return
        text = self._unfinished.get(stream, b"") + data.replace(b"\0", b"")
        line = text.rpartition(b"\n")[2]
        if len(line) > _LINE_START_BYTES + _TAIL_BYTES:
            line = line[:_LINE_START_BYTES] + b"\0" + line[-_TAIL_BYTES:]
        self._unfinished[stream] = line
        if any(wanted in text for wanted, _ in self._armed):
            text = _TRACED.sub(b"", text)
            found = [(text.find(wanted), entry) for wanted, entry in self._armed if wanted in text]
            self._due += [entry for _, entry in sorted(found, key=lambda each: each[0])]
            self._armed = [(wanted, entry) for wanted, entry in self._armed if wanted not in text]

    def _obey(self, line: str, *words: str) -> tuple[int, str]:
        """Return a command's status, and what it prints."""
        if {"-h", "--help"} & set(words[:2]):
            return 0, USAGE
        entry = _Entry(FaultEvent(command=_shown(words), line=int(line) if line.isdecimal() else None))
        count = len(self._done) + len(self._armed)
        try:
            if count >= limits.FAULTS:
                raise ValueError(f"a script may have up to {limits.FAULTS:,} faults")
            rest, when = split_when(words)
            entry.note(command=_shown(rest), when=when and printable(when))
            entry.fault = parse_fault(rest, self._cluster)
        except ValueError as error:
            entry.note(problem=printable(str(error)))
            if count <= limits.FAULTS:
                self._done.append(entry)
            return ExitCode.USAGE, f"fault: {entry.event.problem}\n"
        if when:
            if not self._armed:
                self._unfinished.clear()
            self._armed.append((os.fsencode(when), entry))
        else:
            self._inject(entry)
        return (_FAILED, f"fault: {entry.event.problem}\n") if entry.event.problem else (0, "")

    def _inject(self, entry: _Entry) -> None:
        fault = entry.fault
        assert fault
        self._done.append(entry)
        seconds = round(time.monotonic() - self._began, 3)
        try:
            if fault.action != "kill":
                self._change_network(fault, entry, seconds)
            elif fault.node:
                self._links.ask(fault.node, "kill_node")
                entry.note(killed=fault.node)
            else:
                entry.note(killed=f"rank:{fault.rank}", node=self._kill_rank(fault.rank))
        except (LookupError, Skip) as error:
            entry.note(problem=str(error), lacking=isinstance(error, Skip))
        else:
            entry.note(seconds=seconds)

    def _kill_rank(self, rank: int | None) -> str:
        """Kill the oldest process with that rank, which in a job that has spawned is the parent's."""
        replies = self._links.ask_all("ranks")
        running = [each | {"node": node} for node, reply in replies.items() for each in reply["ranks"]]
        ranks = [each for each in running if not each["task"]] or running
        if not (found := [each for each in ranks if each["rank"] == rank]):
            hint = "" if ranks else ". Use --when with a text that the job prints, and keep it running"
            raise LookupError(f"no rank {rank} was running{hint}")
        oldest = min(found, key=lambda each: (each["started"], each["pid"]))
        self._links.ask(oldest["node"], "kill_rank", pid=oldest["pid"])
        return str(oldest["node"])

    def _change_network(self, fault: Fault, entry: _Entry, seconds: float) -> None:
        before = self._in_force
        after = [each for each in before if not self._ends(fault, each[0])]
        if fault.action != "heal":
            parts = [replace(fault, nics=(nic,)) for nic in fault.nics] or [fault]
            after += [(part, entry) for part in parts]
        try:
            self._enforce(after)
        except Skip:
            self._enforce(before)
            raise
        for _, earlier in before:
            if all(earlier is not other for _, other in after):
                earlier.note(until=seconds)

    def _ends(self, new: Fault, old: Fault) -> bool:
        """Whether a fault heals an earlier one, or takes its place."""
        if new.action == "heal" and new.node is None:
            return True
        if old.action == "partition":
            nodes = {node.name: node for node in self._cluster.nodes}
            heals_node = new.action == "heal" and len(new.nics) == len(nodes[new.node or ""].nics)
            return new == old or (heals_node and any(new.node in group for group in old.groups))
        is_same_place = new.node == old.node and old.nics[0] in new.nics
        return is_same_place and (new.action == "heal" or (new.action, new.ports) == (old.action, old.ports))

    def _enforce(self, in_force: list[tuple[Fault, _Entry]]) -> None:
        self._in_force = in_force
        if not (in_force or self._told):
            return
        faults = [fault for fault, _ in in_force]
        wanted = {node.name: _condition(node, faults, self._cluster) for node in self._cluster.nodes}
        changed = {node: each for node, each in wanted.items() if each != self._told.get(node)}
        self._told = wanted
        for reply in self._links.ask_each("condition", changed).values():
            if "lacking" in reply:
                raise Skip(reply["lacking"])


def _shown(words: tuple[str, ...] | list[str]) -> str:
    return shortened(printable(shlex.join(words)), 200)


def _condition(node: Node, faults: list[Fault], cluster: Cluster) -> Message:
    """Describe a node's network for `agent.conditions`."""
    own = [fault for fault in faults if fault.node == node.name]
    return {
        "down": [fault.nics[0] for fault in own if fault.action == "link-down"],
        "lost": [lost for fault in faults for lost in _lost(node, fault, cluster)],
        "blocked": [
            {"nic": fault.nics[0], "ports": fault.ports, "reject": fault.reject}
            for fault in own
            if fault.action == "block"
        ],
        "slow": list(_slow(own)),
    }


def _lost(node: Node, fault: Fault, cluster: Cluster) -> Iterator[Message]:
    """Packets are dropped where they arrive. A drop in the sender would be reported to its socket."""
    if fault.action == "loss" and fault.node == node.name:
        yield {"nic": fault.nics[0], "share": fault.amount}
    elif fault.action == "loss":
        sender = next(each for each in cluster.nodes if each.name == fault.node)
        yield {"mac": next(nic.mac for nic in sender.nics if nic.name in fault.nics), "share": fault.amount}
    elif any(node.name in group for group in fault.groups):
        others = {name for group in fault.groups if node.name not in group for name in group}
        # A node's MAC addresses differ only in their last byte.
        yield from (
            {"mac": each.nics[0].mac[:-3], "share": 1} for each in cluster.nodes if each.name in others
        )


def _slow(own: list[Fault]) -> Iterator[Message]:
    """Only arriving packets are delayed: TCP sends no more while its last ones wait in its own kernel."""
    delays = {fault.nics[0]: fault.amount for fault in own if fault.action == "delay"}
    rates = {fault.nics[0]: fault.amount for fault in own if fault.action == "rate"}
    for nic in delays | rates:
        yield {"nic": nic, "chain": "input", "delay": delays.get(nic, 0), "rate": rates.get(nic)}
    for nic, rate in rates.items():
        yield {"nic": nic, "chain": "output", "delay": 0, "rate": rate}
