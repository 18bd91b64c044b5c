"""Which threads count as waiting for another thread of their rank."""

import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from mpibed_runtime.rank.threads import count_parked
from tests.harness.support import wait_for


def parked(thread):
    return count_parked(sys._current_frames().keys() - {thread.ident}) == 1


def innermost(thread):
    return sys._current_frames()[thread.ident].f_code.co_name


@contextmanager
def running(wait, end):
    thread = threading.Thread(target=wait)
    thread.start()
    try:
        yield thread
    finally:
        end()
        thread.join()


def test_a_wait_for_an_event_a_queue_or_a_thread_is_parked():
    event, jobs = threading.Event(), queue.Queue()
    with (
        running(jobs.get, lambda: jobs.put(None)) as getter,
        running(event.wait, event.set) as waiter,
        running(waiter.join, event.set) as joiner,
    ):
        wait_for(lambda: all(map(parked, (getter, waiter, joiner))))


def test_a_wait_with_a_time_limit_is_not():
    event = threading.Event()
    with running(lambda: event.wait(600), event.set) as thread:
        wait_for(lambda: event._cond._waiters)
        assert not parked(thread)


@pytest.mark.parametrize("busy_in", ["task", "initializer"])
def test_a_pool_worker_is_parked_only_while_it_has_nothing_to_do(busy_in):
    """`gate.acquire` has no frame, so the worker's own is the innermost while it runs."""
    gate = threading.Lock()
    with ThreadPoolExecutor(1, "pool", gate.acquire if busy_in == "initializer" else None) as pool:
        with gate:
            pool.submit(gate.acquire if busy_in == "task" else int)
            (worker,) = pool._threads
            wait_for(lambda: innermost(worker) in ("run", "_worker", "initialize"))
            assert not parked(worker)
        wait_for(lambda: parked(worker))
