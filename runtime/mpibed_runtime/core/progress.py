"""The one event loop of a rank. `PROGRESS` and `Process.progress` are the same object.

Nothing moves in the background. A thread that waits or tests drives the loop, which asks the pollers
(shared memory) and the descriptors (sockets, pipes) for work and runs their callbacks.

A wait spins briefly, then yields the CPU for a while, then sleeps in the kernel. It never spins without
yielding when the job has more ranks than the machine has cores. Yielding to a busy process costs a
whole time slice, whereas a sleeper is woken at once; so after a slow yield, waits skip that stage for a time.

`lock` is re-entrant and guards all message state. Callbacks run with it held and must not wait. A sleeping
thread releases it. The first thread to sleep is the leader, and waits on the descriptors. Any others are
followers, which the leader wakes once it has handled an event.
"""

from __future__ import annotations

import _thread
import os
import select
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Protocol

from mpibed_runtime.launch.hangs.activity import POLLED, private_counts

if TYPE_CHECKING:
    from .request import Request

SEED_VARIABLE = "MPIBED_SEED"

Events = list[tuple[int, int]]  # descriptors, each with its mask

# A rank that has slept this long with no event tells its watcher that it is blocked.
_IDLE_MILLISECONDS = 100
# With many ranks on a core, a normal wait lasts until each has had its turn. The limit grows to match.
_IDLE_MILLISECONDS_PER_RANK_ON_A_CORE = 4
# After a yield that takes this long, waits do not yield for a multiple of the time lost, up to a limit.
_SLOW_YIELD_SECONDS = 0.001
_YIELD_PAUSE_FACTOR = 20
_MAX_YIELD_PAUSE_SECONDS = 0.1
_QUIET_DESCRIPTOR_PERIOD = 32  # turns of the loop between looks at descriptors that carry no messages


class Poller(Protocol):
    """A source of events that has no descriptor of its own."""

    def poll(self) -> bool:
        """Handle what has arrived, without blocking, and say whether there was anything."""

    def set_asleep(self, asleep: bool) -> None:
        """While asleep, have every new event make some watched descriptor readable."""


class IdleListener(Protocol):
    """Told when the whole process stops and goes on. Both calls come from a waiting thread's own stack."""

    def only_a_message_can_wake(self) -> bool:
        """Say whether nothing else in the process, or started by it, may yet end the wait."""

    def blocked(self) -> None:
        """Every thread has been waiting for a while, with no event."""

    def resumed(self) -> None:
        """Some event has ended the sleep that `blocked` reported."""


class Chooser(Protocol):
    """Decides what timing otherwise would. Only a seeded job has one: see `pml.seeded`."""

    def rest(self, sleep: Callable[[int | None], Events], milliseconds: int | None) -> Events | None:
        """Sleep in the leader's place. Return None to have every wait check its condition again."""

    def pause(self) -> None:
        """Poll for nothing in particular."""

    def test_all(self, requests: Sequence[Request]) -> bool:
        """Poll, and say whether the requests are to be reported as done."""

    def some(self, requests: Sequence[Request], block: bool) -> list[int]:
        """Give the indexes of the requests to report as done, in order."""

    def close(self) -> None: ...


class Progress:
    """Descriptors, pollers and the threads that wait for them.

    `sent` and `received` count fragments, control ones too. When their sums over a job are equal,
    nothing is in flight. `waits` maps each sleeping thread's id to the requests that it waits for.
    """

    def __init__(self) -> None:
        self.lock = _thread.RLock()
        self.sent = 0
        self.received = 0
        #: Counts of completed operations and of polls. `launch.hangs.activity` reads them from outside.
        self.counts = private_counts()
        #: From the start of MPI_Finalize a peer may close its connections.
        self.finalizing = False
        #: Whether threads that Python did not start, and does not count, may call MPI.
        self.foreign_threads = False
        self.watcher: IdleListener | None = None
        self.chooser: Chooser | None = None
        self.waits: dict[int, Sequence[Request]] = {}
        self._pollers: list[Poller] = []
        self._descriptors = select.poll()
        self._readers: dict[int, Callable[[], object]] = {}
        self._writers: dict[int, Callable[[], object]] = {}
        self._busy: set[int] = set()
        self._turn = 0
        self._spins = 0
        self._yields = 0
        self._no_yields_until = 0.0
        self._idle_milliseconds = _IDLE_MILLISECONDS
        self._leader_asleep = False
        self._followers: list[_thread.LockType] = []
        self._wake_descriptor = -1
        self._blocked = False

    def configure(self, ranks: int, yield_when_idle: bool) -> None:
        """Decide how long waits spin and yield. Call it in the rank itself, after any fork.

        `ranks` is the size of the whole job, because its nodes all run on this one machine.
        """
        self.finalizing = False
        if self._wake_descriptor < 0:
            self._open_wake_pipe()
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        crowded = _IDLE_MILLISECONDS_PER_RANK_ON_A_CORE * ranks // cores
        self._idle_milliseconds = max(_IDLE_MILLISECONDS, crowded)
        if ranks <= cores:
            self._spins = 0 if yield_when_idle else 40
            self._yields = 2000
        else:
            self._spins = 0
            self._yields = 100 if ranks <= 8 * cores else 2

    def leave_choices_to(self, chooser: Chooser) -> None:
        """Call it after `configure`. Waits then sleep at once, because choices are made at rest."""
        if self.chooser:
            self.chooser.close()
        self.chooser = chooser
        self._spins = self._yields = 0

    def add_poller(self, poller: Poller) -> None:
        # Make a new list, since a callback may get here while the loop is going through the old one.
        self._pollers = [*self._pollers, poller]

    def remove_poller(self, poller: Poller) -> None:
        self._pollers = [other for other in self._pollers if other is not poller]

    def add_reader(self, descriptor: int, callback: Callable[[], object], busy: bool = False) -> None:
        """Call back whenever `descriptor` is readable or closed. A `busy` one is checked at every turn."""
        self._readers[descriptor] = callback
        if busy:
            self._busy.add(descriptor)
        self._register(descriptor)

    def remove_reader(self, descriptor: int) -> None:
        self._busy.discard(descriptor)
        if self._readers.pop(descriptor, None):
            self._register(descriptor)

    def add_writer(self, descriptor: int, callback: Callable[[], object]) -> None:
        """Call back whenever `descriptor` is writable or has failed."""
        self._writers[descriptor] = callback
        self._register(descriptor)

    def remove_writer(self, descriptor: int) -> None:
        if self._writers.pop(descriptor, None):
            self._register(descriptor)

    def poll(self) -> bool:
        """Handle whatever is ready, without blocking, and say whether there was anything."""
        with self.lock:
            moved = self._run_pollers()
            if not self._leader_asleep and self._dispatch(self._descriptors.poll(0)):
                moved = True
            if moved and self.waits:
                self.wake()
        return moved

    def poll_unless_nested(self) -> None:
        """Poll, unless this thread holds `lock` and so may be inside a callback."""
        if not self.lock._is_owned():  # type: ignore[attr-defined]
            self.poll()

    def test(self) -> None:
        """Poll for MPI_Test and the like. Programs call those in a loop, so yield if ranks share cores."""
        self.counts[POLLED] += 1
        if self.chooser:
            self.chooser.pause()
        elif not self.poll() and not self._spins:
            os.sched_yield()

    def wait_until(self, ready: Callable[[], object], waiting: Sequence[Request] = ()) -> None:
        """Drive the loop until `ready()`, which is asked after each event. `waiting` is for hang reports."""
        with self.lock:
            while not ready():
                self.advance(waiting)

    def advance(self, waiting: Sequence[Request]) -> None:
        """Block until something may have changed. The caller holds `lock`, and checks its condition again."""
        # Spinning keeps the lock, so spin only if the process has no other thread.
        if not (_thread._count() or self.foreign_threads):
            spins = self._spins
            for turn in range(spins + self._yields):
                self._turn += 1
                moved = False
                if self._busy or not self._turn % _QUIET_DESCRIPTOR_PERIOD:
                    events = self._descriptors.poll(0)
                    if events:
                        moved = self._dispatch(events)
                for poller in self._pollers:
                    moved |= poller.poll()
                if moved:
                    return
                if turn >= spins and not self._yield():
                    break
        self._sleep(waiting)

    def wake(self) -> None:
        """Make the sleeping threads check their conditions again. The caller holds `lock`."""
        if self._leader_asleep:
            with suppress(BlockingIOError):
                os.write(self._wake_descriptor, b"\0")

    def _yield(self) -> bool:
        """Give up the CPU for a moment, unless that has lately proved slow."""
        start = monotonic()
        if start < self._no_yields_until:
            return False
        os.sched_yield()
        lost = monotonic() - start
        if lost > _SLOW_YIELD_SECONDS:
            self._no_yields_until = start + min(_YIELD_PAUSE_FACTOR * lost, _MAX_YIELD_PAUSE_SECONDS)
        return True

    def _register(self, descriptor: int) -> None:
        mask = 0
        if descriptor in self._readers:
            mask |= select.POLLIN
        if descriptor in self._writers:
            mask |= select.POLLOUT
        if mask:
            self._descriptors.register(descriptor, mask)
        else:
            self._descriptors.unregister(descriptor)
        self.wake()

    def _run_pollers(self) -> bool:
        moved = False
        for poller in self._pollers:
            moved |= poller.poll()
        return moved

    def _dispatch(self, events: Events) -> bool:
        # The tests use != so that an error or a hang-up reaches both callbacks.
        for descriptor, mask in events:
            if mask != select.POLLIN and (writer := self._writers.get(descriptor)):
                writer()
            if mask != select.POLLOUT and (reader := self._readers.get(descriptor)):
                reader()
        return bool(events)

    def _sleep(self, waiting: Sequence[Request]) -> None:
        thread = _thread.get_ident()
        self.waits[thread] = waiting
        try:
            if self._leader_asleep:
                self._follow()
            else:
                self._lead()
        finally:
            del self.waits[thread]

    def _follow(self) -> None:
        """Sleep until the leader wakes this thread."""
        gate = _thread.allocate_lock()
        gate.acquire()
        self._followers.append(gate)
        # `lock` may be held several times over. This releases it fully, as `threading.Condition` does.
        held = self.lock._release_save()  # type: ignore[attr-defined]
        try:
            gate.acquire()
        finally:
            self.lock._acquire_restore(held)  # type: ignore[attr-defined]

    def _lead(self) -> None:
        """Sleep on the descriptors until there is an event, telling the watcher if that takes long."""
        for poller in self._pollers:
            poller.set_asleep(True)
        try:
            while not self._run_pollers():
                limit = None if self._blocked else self._idle_milliseconds
                sleep = self._poll_unlocked
                events = self.chooser.rest(sleep, limit) if self.chooser else sleep(limit)
                if events is None or self._dispatch(events):
                    break
                if not self._blocked and self.watcher and self.watcher.only_a_message_can_wake():
                    self._blocked = True
                    self.watcher.blocked()
        finally:
            for poller in self._pollers:
                poller.set_asleep(False)
            while self._followers:
                self._followers.pop().release()
            if self._blocked and self.watcher:
                self._blocked = False
                self.watcher.resumed()

    def _poll_unlocked(self, milliseconds: int | None) -> Events:
        self._leader_asleep = True
        held = self.lock._release_save()  # type: ignore[attr-defined]
        try:
            return self._descriptors.poll(milliseconds)
        finally:
            self.lock._acquire_restore(held)  # type: ignore[attr-defined]
            self._leader_asleep = False

    def _open_wake_pipe(self) -> None:
        read_end, self._wake_descriptor = os.pipe()
        os.set_blocking(read_end, False)
        os.set_blocking(self._wake_descriptor, False)
        self.add_reader(read_end, lambda: os.read(read_end, 4096))


# It holds no descriptor until it is configured, so ranks can inherit it from the daemon that forks them.
PROGRESS = Progress()
