"""Makes, by a seed, the choices that MPI leaves to timing. Without `MPIBED_SEED` it is never imported.

The choices are: which sender an ANY_SOURCE receive or probe gets, which requests Waitany and its kin report,
and whether a Test or an Iprobe succeeds yet. All else in MPI gives the same result in any timing.

A choice is put off until the whole job is at rest (see `turns`). By then every message that could be chosen
has arrived, however slow its sender was. So what there is to choose from depends on the earlier choices
alone, and a seed replays on a loaded machine too. Model checkers for MPI, such as ISP, delay matches so.

A rank that stays outside MPI may be waiting for the very choice that waits for it. So patience is limited,
and halves each time that it runs out. A choice that is made then is still legal, but may not replay.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from time import monotonic
from typing import TYPE_CHECKING
from weakref import WeakSet

from mpibed_runtime.core.progress import PROGRESS
from mpibed_runtime.core.request import ANY_SOURCE, COMPLETED, PROC_NULL, Envelope, Request
from mpibed_runtime.launch.hangs.activity import FINISHED, POLLED
from mpibed_runtime.pml.base import NO_PROC, Pml
from mpibed_runtime.pml.matching import HeldQueues, IncomingMessage, Receive
from mpibed_runtime.pml.turns import Turns
from mpibed_runtime.trace import TRACE_VARIABLE

if TYPE_CHECKING:
    from mpibed_runtime.core.communicator import Communicator
    from mpibed_runtime.core.progress import Events

_PATIENCE_SECONDS = 3.0
_MOST_LOAD = 4  # patience grows with the tasks per core, up to this factor
_LOOK_MILLISECONDS = (0, *[1] * 20, *[5] * 16)  # between looks at the other ranks
_MISS = 0.25  # the chance that a poll does not see a message yet


class _Call:
    """A call that waits for its turn. One with no `possible` is a poll, which can always return nothing."""

    def __init__(self, possible: Callable[[], object] | None) -> None:
        self.possible = possible
        self.granted = False

    def grant(self) -> None:
        self.granted = True


class SeededChooser:
    """Takes over the receives and probes of a pml that has no communicator yet."""

    def __init__(self, pml: Pml, seed: str) -> None:
        pmix = pml.process.pmix
        folder = os.environ.get(TRACE_VARIABLE) or pmix.shm_dir
        path = os.path.join(folder, f"turns.{pmix.job_name}.{pmix.job_id}")
        self._turns = Turns(path, pmix.world_rank, pmix.size, seed)
        self._random = Random(f"{seed}/rank {pmix.rank}")
        self._protocol = pml.protocol
        self._queues: defaultdict[int, HeldQueues] = defaultdict(HeldQueues)
        self._calls: list[_Call] = []
        self._reported: WeakSet[Envelope] = WeakSet()  # what a poll has seen, it sees from then on
        self._patience = _PATIENCE_SECONDS * min(
            max(os.getloadavg()[0] / (os.cpu_count() or 1), 1), _MOST_LOAD
        )
        self._waited = (-1, 0.0)  # for which turn this rank waits, and since when
        self._receive_nothing = partial(pml.imrecv, message=NO_PROC)
        vars(pml.protocol).update(queues=self._queues)
        vars(pml).update(irecv=self._irecv, _probe=self._probe)

    def close(self) -> None:
        self._turns.close()

    # The calls that have a choice.

    def _irecv(self, buffer: memoryview | None, source: int, tag: int, comm: Communicator) -> Request:
        if source == PROC_NULL:
            return self._receive_nothing(buffer)
        receive = Receive(buffer, source, tag, comm)
        with PROGRESS.lock:
            comm.pml_state.posted.append(receive)
            self._match_if_certain(comm.pml_state, receive)
            PROGRESS.wake()
        return receive

    def _probe(
        self, source: int, tag: int, comm: Communicator, block: bool, take: bool
    ) -> IncomingMessage | None:
        if source == PROC_NULL:
            return NO_PROC
        queues: HeldQueues = comm.pml_state
        found = partial(queues.messages_for, None, source, tag)
        waiting = Receive(None, source, tag, comm)
        waiting.kind = "probe"
        with PROGRESS.lock:
            while True:
                self._await(found if block else None, (waiting,), None if source == ANY_SOURCE else found)
                if found() or not block:  # with several threads, another may have taken it
                    break
            messages = found()
            if not block and (self._misses(messages) or not messages):
                return None
            message = self._random.choice(messages)
            self._reported.add(message)
            if take:
                self._protocol.take(queues, message)
            return message

    def pause(self) -> None:
        with PROGRESS.lock:
            self._await(None, (COMPLETED,))

    def test_all(self, requests: Sequence[Request]) -> bool:
        def done() -> bool:
            return all(request.done for request in requests)

        with PROGRESS.lock:
            self._await(None, requests, done)
            new = [request for request in requests if _is_receive(request) and request not in self._reported]
            if self._misses(new) or not done():
                return False
            self._reported.update(new)
            return True

    def some(self, requests: Sequence[Request], block: bool) -> list[int]:
        def done() -> list[int]:
            return [index for index, request in enumerate(requests) if request.done]

        with PROGRESS.lock:
            self._await(done if block else None, requests, done if len(requests) == 1 else None)
            ready = done()
            received = [requests[index] for index in ready if _is_receive(requests[index])]
            if not ready or (not block and len(received) == len(ready) and self._misses(received)):
                return []
            # Waitany takes the first of these, so each request has the same chance to be that.
            first, *later = ready[self._random.randrange(len(ready)) :]
            chosen = [first, *(index for index in later if self._random.getrandbits(1))]
            self._reported.update(requests[index] for index in chosen)
            return chosen

    def _misses(self, arrived: Sequence[Envelope]) -> bool:
        """Say whether a poll finds that these are still on their way."""
        is_new = bool(arrived) and not any(each in self._reported for each in arrived)
        return is_new and self._random.random() < _MISS

    def _await(
        self,
        possible: Callable[[], object] | None,
        waiting: Sequence[Request],
        certain: Callable[[], object] | None = None,
    ) -> None:
        """Wait until a call has its turn, or its result is `certain` and needs none."""
        PROGRESS.counts[POLLED] += possible is None
        call = _Call(possible)
        self._calls.append(call)
        PROGRESS.wake()
        try:
            PROGRESS.wait_until(lambda: call.granted or (certain and certain()), waiting)
        finally:
            self._calls.remove(call)

    # Choosing.

    def rest(self, sleep: Callable[[int | None], Events], milliseconds: int | None) -> Events | None:
        if self._match_all_certain():
            return None
        choosing = any(True for _ in self._choices())
        if not choosing:
            self._waited = (-1, 0.0)
        # A wait for no request is one for the launcher, whose answer is no fragment and comes by itself.
        if PROGRESS.finalizing or all(PROGRESS.waits.values()):
            self._turns.rest(PROGRESS.sent, PROGRESS.received, choosing=choosing)
        has_turn = False
        try:
            if not choosing:
                return sleep(milliseconds)
            for pause in _LOOK_MILLISECONDS:
                if events := sleep(pause):
                    return events
                if has_turn := self._turns.is_mine() or self._is_out_of_patience():
                    break
        finally:
            self._turns.stir(chose=has_turn)
        self._choose(has_turn)
        return None

    def _choose(self, has_turn: bool) -> None:
        choices = list(self._choices())
        if has_turn and choices:
            self._waited = (-1, 0.0)
            self._random.choice(choices)()
        elif len(choices) > sum(call.possible is None for call in self._calls):
            PROGRESS.counts[FINISHED] += 1  # a rank that only waits for its turn to go on does not hang

    def _is_out_of_patience(self) -> bool:
        if self._waited[0] != self._turns.taken:
            self._waited = (self._turns.taken, monotonic())
        if monotonic() - self._waited[1] < self._patience:
            return False
        self._patience /= 2
        return True

    def _choices(self) -> Iterator[Callable[[], None]]:
        """Yield what this rank could do, in an order that does not depend on when messages came."""
        for queues in self._with_messages():
            for receive in queues.posted:
                if receive.peer == ANY_SOURCE:
                    for message in queues.messages_for(receive, ANY_SOURCE, receive.tag):
                        yield partial(self._match, queues, receive, message)
        for call in self._calls:
            if not call.granted and (call.possible is None or call.possible()):
                yield call.grant

    def _with_messages(self) -> list[HeldQueues]:
        return [queues for _, queues in sorted(self._queues.items()) if queues.unexpected and queues.posted]

    def _match_all_certain(self) -> bool:
        """Match the receives that were held up behind one from ANY_SOURCE, and say whether there were any."""
        matched = False
        for queues in self._with_messages():
            for receive in list(queues.posted):
                matched |= self._match_if_certain(queues, receive)
        return matched

    def _match_if_certain(self, queues: HeldQueues, receive: Receive) -> bool:
        if receive.peer is None or receive.peer == ANY_SOURCE:
            return False
        for message in queues.messages_for(receive, receive.peer, receive.tag):
            self._match(queues, receive, message)
            return True
        return False

    def _match(self, queues: HeldQueues, receive: Receive, message: IncomingMessage) -> None:
        queues.posted.remove(receive)
        self._protocol.take(queues, message)
        self._protocol.accept(message, receive)


def _is_receive(request: Request) -> bool:
    """Only the arrival of a message can be late. Programs rely on the rest being done at once."""
    return isinstance(request, Receive) and request.source != PROC_NULL and not request.cancelled
