"""The detector against a simulated job whose reports arrive late."""

import random
from collections import deque

import pytest

from mpibed_runtime.launch.hangs.deadlock import Detector


def simulate(rng, size):
    """Run random events until the detector speaks. Each delivery may make its receiver send more."""
    counts = [[0, 0] for _ in range(size)]
    busy = [True] * size
    waves = [0] * size
    in_flight = []
    up, down = [deque() for _ in range(size)], [deque() for _ in range(size)]
    detector = Detector(size, lambda wave: [queue.append(wave) for queue in down])
    budget = rng.randrange(12)
    for _ in range(20_000):
        rank, event = rng.randrange(size), rng.choice(["work", "deliver", "report", "probe"])
        if event == "work" and busy[rank] and budget and rng.random() < 0.5:
            budget -= 1
            counts[rank][0] += 1
            in_flight.append(rng.randrange(size))
        elif event == "work" and busy[rank]:
            up[rank].append((tuple(counts[rank]), waves[rank]))
            busy[rank], waves[rank] = False, 0
        elif event == "deliver" and rank in in_flight and rng.random() < 0.2:
            in_flight.remove(rank)
            counts[rank][1] += 1
            busy[rank] = True
        elif event == "report" and up[rank] and rng.random() < 0.3:
            detector.blocked(rank, *up[rank].popleft(), "where")
        elif event == "probe" and down[rank]:
            waves[rank] = down[rank].popleft()
            if not busy[rank]:  # a probe wakes a blocked rank only to make it report again
                up[rank].append((tuple(counts[rank]), waves[rank]))
                waves[rank] = 0
        if detector.stuck:
            return not any(busy) and not in_flight
    return None


@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_it_speaks_exactly_when_nothing_can_move(size):
    assert {simulate(random.Random(seed), size) for seed in range(300)} == {True}


def test_a_completed_fence_voids_earlier_reports():
    waves = []
    detector = Detector(1, waves.append)
    detector.blocked(0, (0, 0), 0, None)
    detector.released(range(2))
    detector.blocked(0, (0, 0), waves[-1], "where")
    assert not detector.stuck
    detector.blocked(0, (0, 0), waves[-1], "where")
    assert detector.stuck == {0: "where"}


def test_a_rank_that_wakes_takes_its_answer_back():
    waves = []
    detector = Detector(2, waves.append)
    for rank in (0, 1):
        detector.blocked(rank, (0, 0), 0, None)
    detector.blocked(0, (0, 0), waves[-1], "where")
    detector.resumed(0)
    detector.blocked(1, (0, 0), waves[-1], "where")
    assert not detector.stuck
