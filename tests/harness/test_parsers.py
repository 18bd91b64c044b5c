"""Seeded properties of the small parsers: rank lists, release ranges, `-k` and `--shard`."""

import random
from contextlib import suppress

import pytest
from packaging.version import Version

from mpibed.running.planning import parse_keywords, parse_shard
from mpibed.support.errors import UsageError
from mpibed.support.ranklist import expand_ranks, format_ranks, parse_ranks
from mpibed.support.releases import in_ranges, parse_range

ORDERED = ["4.0.5", "4.1.0rc3", "4.1.0", "4.1.8", "5.0.0rc6", "5.0.0rc13", "5.0.0", "5.0.3", "5.0.10"]


def test_rank_lists_round_trip():
    rng = random.Random(1)
    for _ in range(300):
        ranks = sorted(rng.sample(range(40), rng.randint(1, 30)))
        assert expand_ranks(format_ranks(ranks)) == ranks
    assert expand_ranks("1-7:3, 2") == [1, 2, 4, 7]


def test_ranges_compare_in_plain_version_order():
    rng = random.Random(2)
    signs = [">=", "<=", "==", "!=", ">", "<"]
    for _ in range(500):
        release = rng.randrange(len(ORDERED))
        ranges = [[(rng.choice(signs), rng.randrange(len(ORDERED))) for _ in range(2)] for _ in range(2)]
        texts = [", ".join(f"{sign}{ORDERED[bound]}" for sign, bound in clauses) for clauses in ranges]
        truth = any(all(eval(f"{release}{sign}{bound}") for sign, bound in clauses) for clauses in ranges)
        assert in_ranges(Version(ORDERED[release]), texts) == truth
    assert in_ranges(Version("5.0.3"), "5.0.3")
    assert not in_ranges(Version("5.0.3"), None)


def test_keywords_agree_with_python_s_own_logic():
    rng = random.Random(3)

    def expression(depth):
        if not depth:
            return rng.choice("abc")
        form = rng.choice(["not {}", "({})", "{} and {}", "{} or {}"])
        return form.format(expression(depth - 1), expression(rng.randrange(depth)))

    for _ in range(300):
        text, label = expression(4), "".join(rng.sample("abc", rng.randint(0, 3)))
        assert parse_keywords(text)(label.upper()) == eval(text, {word: word in label for word in "abc"})


@pytest.mark.parametrize("text", ["a b", "a and", "(a", "a)", "or", "(" * 5000])
def test_bad_keywords_are_refused(text):
    with pytest.raises(UsageError, match="cannot read -k"):
        parse_keywords(text)


def test_shards_partition_the_runs():
    runs = list(range(11))
    for count in range(1, 14):
        parts = [runs[parse_shard(f"{index + 1}/{count}")] for index in range(count)]
        assert sorted(run for part in parts for run in part) == runs
        assert max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/0", "1", "a/b", "-1/2"])
def test_bad_shards_are_refused(text):
    with pytest.raises(UsageError, match="--shard takes"):
        parse_shard(text)


@pytest.mark.parametrize("parse", [parse_ranks, parse_range, parse_keywords, parse_shard])
def test_noise_is_read_or_refused(parse):
    rng = random.Random(4)
    pieces = [*"0159-,:/.<>=!() ²\n", "rc", "not ", " or ", "9" * 5000]
    accepted = 0
    for _ in range(2000):
        with suppress(ValueError if parse in (parse_ranks, parse_range) else UsageError):
            parse("".join(rng.choices(pieces, k=rng.randrange(5))))
            accepted += 1
    assert accepted < 2000
