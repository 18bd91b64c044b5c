"""Entries of the cache are built once, and are whole or absent."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mpibed.support import store
from mpibed.support.errors import TestbedError

STALLED_BUILD = """
import sys
from mpibed.support.store import cached

def build(directory):
    (directory / "half").touch()
    print("building", flush=True)
    sys.stdin.read()

cached("openmpi/entry", "an entry", build)
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


@pytest.fixture
def stalled():
    command = [sys.executable, "-c", STALLED_BUILD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as builder:
        assert builder.stdout.readline() == b"building\n"
        yield builder


def fill(directory):
    (directory / "whole").touch()


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_workers_that_race_build_once(monkeypatch):
    builds, others_wait = [], threading.Semaphore(0)
    monkeypatch.setattr(store, "notify", lambda text: "waiting" in text and others_wait.release())

    def build(directory):
        builds.append(directory)
        assert all(others_wait.acquire(timeout=60) for _ in range(3))
        fill(directory)

    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: store.cached("openmpi/entry", "an entry", build), range(4)))
    assert len(builds) == 1
    assert [names(entry) for entry in entries] == [["whole"]] * 4


def test_a_killed_build_is_never_used_and_is_swept(stalled, cache):
    stalled.kill()
    stalled.wait()
    assert names(store.cached("openmpi/entry", "an entry", fill)) == ["whole"]
    assert names(cache / "openmpi") == ["entry", "entry.lock"]


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space"), TestbedError)]
)
def test_a_failed_build_leaves_nothing(cache, failure, raised):
    def build(directory):
        fill(directory)
        raise failure

    with pytest.raises(raised):
        store.cached("openmpi/entry", "an entry", build)
    assert names(cache / "openmpi") == ["entry.lock"]


def test_removal_spares_a_cache_in_use(stalled, cache):
    (cache / "not-ours").touch()
    assert store.remove_all() is None
    stalled.communicate()
    assert store.remove_all() == [str(cache / "openmpi")]
    assert names(cache) == ["in-use.lock", "not-ours"]
