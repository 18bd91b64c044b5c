"""Decisions are merged across ranks without losing any rank's own."""

import random

from mpibed.cluster import resolve
from mpibed.results import Observation
from mpibed.results.evidence import Evidence
from mpibed.running.observation import observed
from mpibed_runtime.public import Decision, Job
from tests.harness.support import case_of


def merged(subjects):
    job = Job(
        decisions={rank: [Decision("btl", each, [], []) for each in own] for rank, own in subjects.items()}
    )
    evidence = Evidence(0, False, "", "", job=job)
    seen = observed(Observation(case="c", target="t"), resolve(case_of("").cluster), evidence, {})
    return [(decision.subject, decision.ranks) for decision in seen.decisions]


def test_alike_decisions_are_told_once_even_at_different_steps():
    expected = [("a", []), ("a", [0, 1]), ("x", [1]), ("b", [0, 1])]
    assert merged({1: "axb", 0: "ab", None: "a"}) == expected


def test_each_rank_s_order_is_kept():
    rng = random.Random(1)
    for _ in range(100):
        subjects = {rank: rng.choices("abcd", k=rng.randrange(7)) for rank in range(4)}
        together = merged(subjects)
        assert {rank: [each for each, ranks in together if rank in ranks] for rank in subjects} == subjects
