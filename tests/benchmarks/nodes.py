"""Measures what nodes cost: a cluster's start on namespaces, and a case on warm Docker against namespaces.

Run it on an idle machine, with a base image for Docker: python -m tests.benchmarks.nodes [ROUNDS]
"""

import statistics
import sys
import time
from contextlib import closing
from pathlib import Path

from mpibed import backends, targets
from mpibed.case.loading import parse_case
from mpibed.cluster import resolve
from mpibed.running.cases import run_case
from tests import tables

START_GOAL_SECONDS = 0.3
RATIO_GOAL = 2

CASE = b"""
title: four ranks on two nodes with two NICs each
cluster: {nodes: 2, nics: {eth0: {}, eth1: {}}}
files:
  prog.py: |
    from mpi4py import MPI
    print(MPI.COMM_WORLD.allreduce(1))
run: mpirun --host n1:2,n2:2 python prog.py
expect: {stdout: {lines: ["4", "4", "4", "4"]}}
"""


def start_seconds(case):
    began = time.perf_counter()
    with backends.create("namespaces").start(resolve(case.cluster)):
        return time.perf_counter() - began


def case_seconds(case, worker):
    began = time.perf_counter()
    run = run_case(case, targets.resolve_one("python"), worker)
    if run.outcome != "fixed":
        sys.exit(f"the case's outcome on {worker.choice} is {run.outcome}: {run.reason}")
    return time.perf_counter() - began


def main(rounds=15):
    case = parse_case(CASE, Path("benchmark.yaml"))
    start = statistics.median(start_seconds(case) for _ in range(rounds))
    with closing(backends.Backends("namespaces")) as first, closing(backends.Backends("docker")) as second:
        cold, *warm = [(case_seconds(case, first), case_seconds(case, second)) for _ in range(rounds + 1)]
    namespaces, docker = map(statistics.median, zip(*warm, strict=True))
    rows = [
        ("start of 2 nodes with 2 NICs each, on `namespaces` (s)", start, START_GOAL_SECONDS),
        ("a 4-rank case on `namespaces` (s)", namespaces, None),
        ("the same on a warm Docker cluster (s)", docker, None),
        ("Docker over `namespaces`", docker / namespaces, RATIO_GOAL),
        ("a worker's first case on Docker (s, one run)", cold[1], None),
    ]
    tables.save("nodes", ["Figure", "Measured", "Goal, at most"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
