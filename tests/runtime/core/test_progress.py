"""How a wait passes its time."""

import os

import pytest

from mpibed_runtime.core import progress
from mpibed_runtime.core.progress import Progress

MANY = 1_000_000


class Diary:
    """A poller, and a clock on which each yield takes `yield_seconds`. It has news once it sleeps."""

    def __init__(self, monkeypatch, ranks, yield_seconds=0.0):
        self.entries, self.now, self.asleep = [], 0.0, False
        self._yield_seconds = yield_seconds
        monkeypatch.setattr(os, "sched_yield", self._yield)
        monkeypatch.setattr(progress._thread, "_count", lambda: 0)  # an xdist worker has other threads
        monkeypatch.setattr(progress, "monotonic", lambda: self.now)
        self.loop = Progress()
        self.loop.configure(ranks, yield_when_idle=False)
        self.loop.add_poller(self)

    def poll(self):
        self.entries.append("sleep" if self.asleep else "poll")
        return self.asleep

    def set_asleep(self, asleep):
        self.asleep = asleep

    def wait(self):
        self.entries = []
        with self.loop.lock:
            self.loop.advance(())
        return self.entries

    def _yield(self):
        self.entries.append("yield")
        self.now += self._yield_seconds


def test_a_rank_with_a_core_of_its_own_spins_then_yields_then_sleeps(monkeypatch):
    entries = Diary(monkeypatch, ranks=1).wait()
    assert entries[:3] == ["poll"] * 3
    assert entries[-3:] == ["poll", "yield", "sleep"]


@pytest.mark.parametrize("ranks", [os.cpu_count() + 1, MANY])
def test_ranks_that_outnumber_the_cores_never_spin_without_yielding(monkeypatch, ranks):
    diary = Diary(monkeypatch, ranks)
    *awake, last = diary.wait()
    assert (awake, last) == (["poll", "yield"] * (len(awake) // 2), "sleep")
    diary.loop.test()
    assert diary.entries[-1] == "yield"


def test_after_a_slow_yield_waits_go_straight_to_sleep_for_a_time(monkeypatch):
    diary = Diary(monkeypatch, MANY, yield_seconds=0.01)
    assert diary.wait() == ["poll", "yield", "poll", "sleep"]
    assert diary.wait() == ["poll", "sleep"]
    diary.now += 10
    assert "yield" in diary.wait()
