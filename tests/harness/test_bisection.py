"""The search for the releases that have a bug, and `mpibed bisect`."""

import random
from itertools import combinations

import pytest
from packaging.version import Version

from mpibed.bisection import search, spans
from mpibed.targets.openmpi import RELEASES
from tests.harness.support import AMBIGUOUS, PASSING, invoke, write_cases


def searched(bad, untestable=()):
    asked = []

    def has_bug(release):
        asked.append(release)
        return None if release in untestable else release in bad

    answers = search(RELEASES, has_bug)
    assert len(asked) == len(set(asked))
    return answers


def test_every_stretch_is_found_exactly_whatever_cannot_be_tried():
    rng = random.Random(4)
    for start, end in combinations(range(len(RELEASES) + 1), 2):
        for untestable in ((), rng.sample(RELEASES, 4)):
            truth = {each: each in RELEASES[start:end] for each in RELEASES if each not in untestable}
            assert spans(searched(RELEASES[start:end], untestable)) == spans(truth)


def test_a_bug_that_each_series_lost_at_its_own_time():
    bad = [Version(each) for each in ("4.1.3", "4.1.4", "5.0.0", "5.0.2")]
    assert [span.range for span in spans(searched(bad))] == [">=4.1.3,<4.1.5", ">=5.0.0,<5.0.3"]


def test_a_series_with_a_change_is_not_tried_in_full():
    answers = searched([release for release in RELEASES if release < Version("5.0.7")])
    assert sum(release.major == 5 for release in answers) == 5


CASE = """
title: Its bug is in the series 4.1
run: echo $MPIBED_SERIES
symptom: {stdout: {lines: "4.1"}}
expect: {stdout: {lines: "%s"}}
"""


def test_the_command_names_the_releases(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE % "5.0")
    targets = [f"--target=python@{release}" for release in ("5.0.3", "4.1.5", "4.1.6")]
    done = mpibed("bisect", "case.yaml", "--backend=local", *targets)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-3:] == [
        "Already in 4.1.5, the oldest release that could tell.",
        "Disappears in 5.0.3; 4.1.6 still has it.",
        'affected: ">=4.1.5,<5.0.3"',
    ]
    assert mpibed("bisect", "case.yaml", "--backend=local", targets[0]).returncode == 1


def test_two_targets_of_one_release_are_refused(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE % "5.0")
    done = mpibed("bisect", "case.yaml", "--target=openmpi@5.0.3", "--target=python@5.0.3")
    assert done.returncode == 2
    assert "openmpi@5.0.3 and python@5.0.3 are both release 5.0.3" in done.stderr


@pytest.mark.parametrize(
    ("target", "expected", "status"),
    [
        ("python@5.0", "5.0", 0),
        ("python@4.1", "5.0", 1),
        ("python@5.0", "other", 125),
        ("openmpi:nowhere", "5.0", 125),
    ],
)
def test_check_speaks_to_git(mpibed, tmp_path, target, expected, status):
    (tmp_path / "case.yaml").write_text(CASE % expected)
    done = mpibed("bisect", "case.yaml", "--backend=local", "--check", "--target", target)
    assert done.returncode == status, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (PASSING, 2, "has no `symptom`"),
        (AMBIGUOUS, 3, "cannot tell them apart"),
        (CASE % "other", 5, "no release was either reproduced or fixed"),
    ],
)
def test_a_search_that_cannot_tell_names_no_release(tmp_path, text, status, said):
    write_cases(tmp_path, case=text)
    result = invoke("bisect", tmp_path / "case.yaml", "--backend=local", "--target=python@5.0.3")
    assert (result.exit_code, said in result.output, "affected" in result.output) == (status, True, False)
