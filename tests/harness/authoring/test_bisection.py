"""The search for the releases that have a bug, and `mpibed bisect`."""

import random
import re
from collections import Counter
from itertools import combinations, cycle

import pytest
from packaging.version import Version

from mpibed.authoring.bisection import Bisection
from mpibed.authoring.races import BLIND_RUNS
from mpibed.support.errors import UsageError
from mpibed.support.releases import in_ranges
from mpibed.targets import resolve
from tests.harness.support import AMBIGUOUS, PASSING, invoke, made_up_run, write_cases

NAMES = ["4.1.4", "4.1.5", "4.1.6", "5.0.0", "5.0.2", "5.0.3", "5.0.5", "5.0.6", "5.0.7", "5.0.8"]
RELEASES = list(map(Version, NAMES))
OUTCOMES = {"R": "reproduced", ".": "fixed", "e": "error", "s": "skipped", "u": "unexpected"}
CASE = """
title: Its bug is in the series 4.1
run: echo $MPIBED_SERIES
symptom: {stdout: {lines: "4.1"}}
expect: {stdout: {lines: "%s"}}
"""


@pytest.fixture
def bisect(tmp_path, monkeypatch):
    """Run the command on made-up outcomes: for each release a letter, or letters for its runs in turn."""

    def run(letters, *options, backend="local"):
        turns = {f"openmpi@{name}": cycle(each) for name, each in zip(NAMES, letters, strict=True)}
        runs = Counter()

        def run_case(case, target, backends, env=None, options=None):
            runs[target.name.partition("@")[2]] += 1
            outcome = OUTCOMES[next(turns[target.name])]
            reason = f"the cause {env}" if outcome == "error" else None
            return made_up_run(target=target.name, outcome=outcome, reason=reason, backend=backend)

        def known(name):
            return [target for target in resolve(name) if target.name in turns]

        monkeypatch.setattr("mpibed.authoring.races.run_case", run_case)
        monkeypatch.setattr("mpibed.targets.resolve", known)
        write_cases(tmp_path, case=CASE % "5.0")
        result = invoke("bisect", tmp_path / "case.yaml", *options)
        result.runs = runs
        return result

    return run


@pytest.mark.parametrize(
    ("letters", "affected"),
    [
        ("...R....R.", '[">=5.0.0,<5.0.2", ">=5.0.7,<5.0.8"]'),
        ("R..RR.....", '[">=4.1.4,<4.1.5", ">=5.0.0,<5.0.3"]'),
        ("..RRR.RRRR", '[">=4.1.6,<5.0.3", ">=5.0.5"]'),
        ("...RsRu...", '["==5.0.0", "==5.0.3"]'),
        ("eeeRR.....", '">=5.0.0,<5.0.3"'),
        (".......RRs", '">=5.0.6,<=5.0.7"'),
    ],
)
def test_the_range_holds_exactly_the_releases_that_showed_the_bug(bisect, letters, affected):
    result = bisect(letters)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, f"affected: {affected}")


def test_the_range_agrees_with_any_outcomes():
    rng = random.Random(4)
    for _ in range(200):
        truth = {release: OUTCOMES[rng.choice("RRR...esu")] for release in RELEASES}
        bisection = Bisection(RELEASES, truth.get)
        bisection.sweep(RELEASES)
        for release, outcome in truth.items():
            assert in_ranges(release, bisection.affected()) == (outcome == "reproduced")


def test_the_ends_and_both_sides_of_a_change_are_confirmed(bisect):
    runs = bisect("....RRRe..").runs
    assert {name for name in NAMES if runs[name] > 1} == {
        "4.1.4",
        "5.0.0",
        "5.0.2",
        "5.0.5",
        "5.0.7",
        "5.0.8",
    }


def test_a_steady_bug_stays_cheap(bisect):
    result = bisect("....RRR...")
    assert result.runs.total() <= 10 + 6 * 3 + 1
    assert "It is steady" in result.output


@pytest.mark.parametrize(
    ("letters", "affected"),
    [
        ([*"...", "RR.", *"......"], '">=5.0.0,<5.0.2"'),
        ([*["R...."] * 3, "....R", "....R", *"....."], '">=4.1.4,<5.0.3"'),
        ([*"......", "." * 17 + "R", *"..."], '">=5.0.5,<5.0.6"'),
        ([*"..", "u.R", "R....", "..e" + "." * 99, *"....."], '">=4.1.6,<5.0.2"'),
        ([*"...", "R....", "...u", *"....."], '"==5.0.0"'),
    ],
)
def test_a_race_is_noticed_without_being_told(bisect, letters, affected):
    said = bisect(letters).output
    assert said.splitlines()[-1] == f"affected: {affected}"
    assert re.search(
        r"It is a race.*95% interval.*\nEach fixed release passed \d+ runs.* 99.*% confidence", said
    )


def test_a_race_of_one_in_five_is_bisected_19_times_in_20():
    rng, right, covered, trials = random.Random(1), 0, 0, 60
    releases = list(range(8))  # numbers compare faster than versions
    for _ in range(trials):
        start, end = sorted(rng.sample(range(len(releases) + 1), 2))
        bad = releases[start:end]

        def run(release, bad=bad):
            return "reproduced" if release in bad and rng.random() < 0.2 else "fixed"

        bisection = Bisection(releases, run)
        bisection.sweep(releases)
        bisection.confirm(least=1, blind=BLIND_RUNS)
        right += bisection.having("reproduced") == bad
        low, high = bisection.rate.interval
        covered += low <= 0.2 <= high
    assert right >= 0.95 * trials
    assert covered >= 0.9 * trials  # a 95% interval, in so few trials


def test_repeat_sets_the_least_green_runs(bisect):
    assert set(bisect("." * 10, "--repeat=2").runs.values()) == {2}
    assert bisect("R" + "." * 9, "--repeat=6").runs["5.0.3"] == 6


@pytest.mark.parametrize(
    ("letters", "status", "runs"), [("....R", 1, 5), (".", 0, 20), ("uR", 1, 2), (".e", 125, 2)]
)
def test_check_does_not_call_a_race_fixed(bisect, letters, status, runs):
    result = bisect([letters] * 10, "--check", "--target=openmpi@5.0.3")
    assert (result.exit_code, result.runs.total()) == (status, runs)


def test_what_is_left_open_is_named(bisect):
    said = bisect("...esRRu..", "--env", "A=b").output
    assert "openmpi@5.0.0: error (the cause {'A': 'b'})" in said
    assert "Appears after 4.1.6 and by 5.0.3; left open: 5.0.0, 5.0.2." in said
    assert "Disappears after 5.0.5 and by 5.0.7; left open: 5.0.6." in said


def test_a_narrowed_search_claims_no_other_release(bisect):
    said = bisect("RRRRRRRRRR", "--target=openmpi@<5", "--target=openmpi@5.0.6").output
    assert said.splitlines()[-2:] == [
        "Not tried: 5.0.0, 5.0.2, 5.0.3, 5.0.5, 5.0.7, 5.0.8.",
        'affected: [">=4.1.4,<=4.1.6", "==5.0.6"]',
    ]


@pytest.mark.parametrize(("letter", "status"), [(".", 1), ("s", 5), ("u", 5), ("e", 3)])
def test_there_is_no_bug_only_if_every_release_is_fixed(bisect, letter, status):
    result = bisect(f"....{letter}.....")
    assert (result.exit_code, "No release" in result.output) == (status, status == 1)
    assert len(result.runs) == len(NAMES)


def test_it_stops_when_no_back_end_works(bisect):
    result = bisect("e" * 10, backend=None)
    assert (result.exit_code, result.runs.total()) == (3, 1)


def test_a_search_finds_any_stretch_around_a_known_release_in_few_runs():
    for start, end in combinations(range(len(RELEASES) + 1), 2):
        bad = RELEASES[start:end]
        bisection = Bisection(RELEASES, lambda release, bad=bad: "reproduced" if release in bad else "fixed")
        bisection.sweep([bad[0]])
        bisection.search()
        assert [each for each in RELEASES if in_ranges(each, bisection.affected(bisection.enclosed()))] == bad
        assert bisection.untried


def test_a_search_tries_the_neighbours_of_what_it_cannot_judge():
    truth = dict(zip(RELEASES, map(OUTCOMES.get, "...sRRe..s"), strict=True))
    bisection = Bisection(RELEASES, truth.get)
    bisection.search()
    assert bisection.affected(bisection.enclosed()) == [">=5.0.2,<=5.0.3"]


def test_the_command_names_the_releases(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE % "5.0")
    targets = [f"--target=python@{release}" for release in ("5.0.0", "4.1.5", "4.1.6")]
    done = mpibed("bisect", "case.yaml", "--backend=local", *targets)
    assert done.returncode == 0, done.stderr
    assert "Already in 4.1.5, the oldest release that could tell." in done.stdout
    assert done.stdout.splitlines()[-1].startswith('affected: ">=4.1.5,<')


def test_two_targets_of_one_release_are_refused(mpibed, tmp_path):
    (tmp_path / "case.yaml").write_text(CASE % "5.0")
    done = mpibed("bisect", "case.yaml", "--target=openmpi@5.0.3", "--target=python@5.0.3")
    assert done.returncode == 2
    assert "openmpi@5.0.3 and python@5.0.3 are both release 5.0.3" in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (CASE % "5.0", "--target=python@5.0", 0),
        (CASE % "5.0", "--target=python@4.1", 1),
        (CASE % "other", "--target=python@5.0", 125),
        (CASE % "5.0", "--target=openmpi:nowhere", 125),
        (CASE % "5.0", "", 125),
        (CASE % "5.0", "--target=python --no-such-option", 125),
        (CASE % "5.0", "--target=python --backend=other", 125),
        (CASE % "5.0", "--target=python --env==", 125),
        (PASSING, "--target=python", 125),
        ("title: [", "--target=python", 125),
    ],
)
def test_check_speaks_to_git(tmp_path, text, options, status):
    write_cases(tmp_path, case=text)
    result = invoke("bisect", tmp_path / "case.yaml", "--backend=local", "--check", *options.split())
    assert result.exit_code == status, result.output


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyError, 125), (OSError, 125), (UsageError, 125), (KeyboardInterrupt, 130)]
)
def test_check_blames_no_commit_for_a_failure_of_its_own(tmp_path, monkeypatch, failure, status):
    def fail(*arguments, **options):
        raise failure

    monkeypatch.setattr("mpibed.authoring.races.run_case", fail)
    write_cases(tmp_path, case=CASE % "5.0")
    assert invoke("bisect", tmp_path / "case.yaml", "--check", "--target=python").exit_code == status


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
