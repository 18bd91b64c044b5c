"""Compares what coll/tuned does on the runtime and on real releases, call by call.

    python -m tests.fidelity.coll_algorithms [--ranks N,N...] [RELEASE...]

One program makes the same calls on both. A preloaded library watches the real release: which function of
coll/base it enters, and which messages it gives to the pml. The exit status is 1 if any call differs.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import mpibed
from tests import tables

PROGRAMS = Path(__file__).parent / "programs"
# The functions of coll/base, in the order of the numbers that coll/tuned has for them.
FUNCTIONS = {
    "allgather": "basic_linear bruck recursivedoubling ring neighborexchange two_procs sparbit",
    "allgatherv": "basic_default bruck ring neighborexchange two_procs sparbit",
    "allreduce": "basic_linear nonoverlapping recursivedoubling ring ring_segmented redscat_allgather",
    "alltoall": "basic_linear pairwise bruck linear_sync two_procs",
    "alltoallv": "basic_linear pairwise",
    "barrier": "basic_linear doublering recursivedoubling bruck two_procs tree",
    "bcast": "basic_linear chain pipeline split_bintree bintree binomial knomial scatter_allgather "
    "scatter_allgather_ring",
    "exscan": "linear recursivedoubling",
    "gather": "basic_linear binomial linear_sync",
    "reduce": "basic_linear chain pipeline binary binomial in_order_binary redscat_gather",
    "reduce_scatter": "nonoverlapping basic_recursivehalving ring butterfly",
    "reduce_scatter_block": "basic_linear recursivedoubling recursivehalving butterfly",
    "scan": "linear recursivedoubling",
    "scatter": "basic_linear binomial linear_nb",
}
SCANS = ("scan", "exscan")  # they are tuned's only when they are forced
MOST_BYTES = 4 << 20  # in one rank's buffer
FORCED_RANKS = (2, 7, 12)
SEGMENT_SIZES = (0, 1000)


def watch_list():
    lines = [
        f"WATCH(ompi_coll_base_{operation}_intra_{name}, {number})"
        for operation, names in FUNCTIONS.items()
        for number, name in enumerate(names.split(), 1)
    ]
    return "\n".join(lines).replace("block_intra_basic_linear", "block_basic_linear")


def default_calls(ranks):
    """Yield (operation, bytes of a block, item size, commutes), on both sides of every power of two."""
    sizes = sorted({(1 << bits) - less for bits in range(1, MOST_BYTES.bit_length()) for less in (0, 1)})
    for operation in FUNCTIONS.keys() - SCANS:
        blocks = 1 if operation in ("allreduce", "bcast", "reduce") else ranks
        fitting = [size for size in sizes if size * blocks <= MOST_BYTES]
        for size in [8] if operation in ("barrier", "alltoallv") else fitting:
            yield operation, size, 1, True
            if "reduce" in operation:
                yield operation, size, 1, False


def jobs(release, rank_counts):
    """Yield each job's kind, ranks, MCA variables and calls."""
    for ranks in rank_counts:
        yield "default", ranks, {}, sorted(default_calls(ranks))
    for ranks in FORCED_RANKS:
        lacking = {"two_procs" if ranks > 2 else "", "sparbit" if release.startswith("4") else ""}
        for number in range(1, 10):
            operations = [
                operation
                for operation, names in FUNCTIONS.items()
                if set(names.split()[number - 1 : number]) - lacking
            ]
            variables = {f"{operation}_algorithm": number for operation in operations}
            for operation in {"allreduce", "bcast", "gather", "reduce"}.intersection(operations):
                variables[f"{operation}_algorithm_segmentsize"] = SEGMENT_SIZES[ranks % 2]
            calls = [
                (operation, size, 8 if "reduce" in operation else 1, True)
                for operation in operations
                for size in (8, 200, 40_008)
            ]
            yield "forced", ranks, {"use_dynamic_rules": 1, **variables}, calls


def observe(bed, ranks, variables, calls):
    """Give, for each call, the ranks' algorithms, the number of messages, and a digest of them."""
    options = "".join(f" --mca coll_tuned_{name} {value}" for name, value in variables.items())
    script = f"mpirun -n {ranks} --oversubscribe --bind-to none --mca pml ob1{options} python calls.py"
    if bed.target.name.startswith("openmpi"):
        build = "gcc -shared -fPIC $(mpicc --showme:compile) spy.c -o spy.so -ldl"
        script = f"{build} && LD_PRELOAD=$LD_PRELOAD:$PWD/spy.so {script}"
    files = {name: PROGRAMS / name for name in ("calls.py", "spy.c")}
    result = bed.run(
        script, files=files | {"algorithms.h": watch_list(), "calls.json": json.dumps(calls)}, timeout=900
    )
    if result.exit != 0:
        sys.exit(f"On {bed.target.name}, this failed: {script}\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def compare(release, rank_counts):
    """Print each difference, and give the table's rows."""
    counts = {"default": Counter(), "forced": Counter()}
    with (
        mpibed.Testbed(target=f"python@{release}") as runtime,
        mpibed.Testbed(target=f"openmpi@{release}") as real,
    ):
        for kind, ranks, variables, calls in jobs(release, rank_counts):
            seen = [observe(bed, ranks, variables, calls) for bed in (runtime, real)]
            for call, ours, theirs in zip(calls, *seen, strict=True):
                same_algorithm = ours[0] == theirs[0] != [0]
                counts[kind].update(calls=1, algorithm=same_algorithm, messages=ours[1:] == theirs[1:])
                if not same_algorithm or ours != theirs:
                    print(
                        f"{release}, {kind}, {ranks} ranks, {call}: runtime {ours}, real {theirs}", flush=True
                    )
    return [(release, kind, n["calls"], n["algorithm"], n["messages"]) for kind, n in counts.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("releases", nargs="*", default=["4.1.6", "5.0.10"])
    parser.add_argument("--ranks", default="2,3,4,7,8,15,16,31,32", help="for the default rules")
    arguments = parser.parse_args()
    rank_counts = [int(count) for count in arguments.ranks.split(",")]
    rows = [row for release in arguments.releases for row in compare(release, rank_counts)]
    tables.save("coll-algorithms", ["Release", "Rules", "Calls", "Same algorithm", "Same messages"], rows)
    return int(any(len(set(row[2:])) > 1 for row in rows))


if __name__ == "__main__":
    sys.exit(main())
