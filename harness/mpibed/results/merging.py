"""Joins results files, and finds the shards that are missing from them or do not belong together."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mpibed.results import Results, Shard, read_results
from mpibed.results.budget import Budget, size_of
from mpibed.support import limits

_NAMED_SHARDS = 20


def merge(paths: Sequence[Path]) -> Results:
    files = {os.path.realpath(path): path for path in paths}
    # As in a `Budget`: half of the limit is divided evenly among the files, and the other half is spare.
    spare = limits.RESULTS_BYTES // 2
    share = spare // len(files)
    merged = Results(runs=[])
    places: list[tuple[int, int]] = []  # of each run: which plan, and where in that
    plans: dict[str, int] = {}
    for path in files.values():
        part = read_results(path)
        if len(files) > 1:
            if sum(map(size_of, part.runs)) > share + spare:
                part.runs = list(map(Budget(share + spare, len(part.runs)).fit, part.runs))
            spare = max(0, spare + share - sum(map(size_of, part.runs)))
        # Shards take turns, so this puts the values of a sweep back in the order in which they were written.
        shard = part.shards[0] if len(part.shards) == 1 else Shard(1, 1, str(path))
        plan = plans.setdefault(shard.plan, len(plans))
        places += [(plan, shard.index + number * shard.count) for number in range(len(part.runs))]
        merged.runs += part.runs
        merged.shards += part.shards
        merged.interrupted |= part.interrupted
    placed = sorted(zip(merged.runs, places, strict=True), key=lambda pair: (pair[0].case, pair[1]))
    merged.runs = [run for run, _ in placed]
    merged.shard_faults = list(shard_faults(merged.shards))
    return merged


def shard_faults(shards: Sequence[Shard]) -> Iterator[str]:
    """Several plans may be merged, as long as each is there once and whole."""
    splits: dict[tuple[str, int], Counter[int]] = {}
    for shard in shards:
        splits.setdefault((shard.plan, shard.count), Counter())[shard.index] += 1
    for (plan, count), present in splits.items():
        of_plan = f" of plan {plan}" if len(splits) > 1 else ""
        if absent := count - len(present):
            # `count` may be huge, so look only as far as it takes to find the ones that will be named.
            first = range(1, min(count, len(present) + _NAMED_SHARDS) + 1)
            named = [f"{index}/{count}" for index in first if index not in present][:_NAMED_SHARDS]
            more = f" and {absent - len(named):,} more" if absent > len(named) else ""
            noun, verb = ("Shards", "are") if absent > 1 else ("Shard", "is")
            yield f"{noun} {', '.join(named)}{more}{of_plan} {verb} missing."
        for index, times in sorted(present.items()):
            if times > 1:
                yield f"Shard {index}/{count}{of_plan} is repeated, so its runs count {times} times."
    for plan in dict.fromkeys(plan for plan, _ in splits):
        counts = sorted(count for other, count in splits if other == plan)
        if len(counts) > 1:
            ways = " and into ".join(map(str, counts))
            yield f"The shards do not match: plan {plan} was split into {ways}."
    incomplete_plans = {plan for (plan, count), present in splits.items() if len(present) < count}
    if len(incomplete_plans) > 1:
        yield "The shards do not match: their cases, targets, -k, --backend or --predict differ."
