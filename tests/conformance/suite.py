"""Score the runtime against mpi4py 4.1.2's own test suite, which pip fetches into mpibed's cache.

By default the core groups run on two ranks, and the score must reach the floor. With --matrix the
point-to-point, collective and RMA groups run with 5 ranks on 2 nodes, in each series and under each
pml, and every test must pass.

A test passes when every rank finishes it, none fails it or finds it hollow, and one really runs it.
reference.json has, for each module, how many tests Open MPI 5.0.10 passes on two ranks. beyond.json lists
those that it does not pass and the runtime might; they never count.
"""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from mpibed.support.store import cached
from tests import tables

HERE = Path(__file__).resolve().parent
MPIBED = Path(sys.executable).with_name("mpibed")
VERSION = "4.1.2"
FLOOR = 1470
CORE = ["environment", "p2p", "collectives", "nonblocking", "comm/group/info", "datatypes", "RMA", "topology"]
MATRIX_GROUPS = ["p2p", "collectives", "RMA"]
NIC_KINDS = {"ob1": "ethernet", "ucx": "infiniband", "cm": "efa"}  # on which each pml can run


class Setup(NamedTuple):
    target: str
    cluster: dict
    mpirun: list[str]
    ranks: int


class Outcome(NamedTuple):
    passed: set[str]
    problems: dict[str, str]  # by test: why it neither passed nor was skipped


def two_ranks(target):
    return Setup(target, {}, ["-n", "2"], 2)


def two_nodes(series, pml):
    nics = {"eth0": {}} | ({} if pml == "ob1" else {"hs0": {"kind": NIC_KINDS[pml]}})
    mpirun = ["--host", "n1:3,n2:2", "--mca", "pml", pml]
    if series == "4.1":  # its windows across nodes use osc/pt2pt, which refuses MPI_THREAD_MULTIPLE
        mpirun += ["-x", "MPI4PY_RC_THREAD_LEVEL=serialized"]
    return Setup(f"python@{series}", {"nodes": 2, "nics": nics}, mpirun, 5)


def download(directory):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "mpi4py"]
    if subprocess.run([*pip, "--dest", directory, f"mpi4py=={VERSION}"]).returncode:
        sys.exit(f"pip could not fetch the source package of mpi4py {VERSION}; its message is above")
    with tarfile.open(directory / f"mpi4py-{VERSION}.tar.gz") as archive:
        for member in archive:
            if member.isfile() and Path(member.name).parent == Path(f"mpi4py-{VERSION}", "test"):
                (directory / Path(member.name).name).write_bytes(archive.extractfile(member).read())


def run_module(setup, suite, module, out, seconds):
    """Run one module as one job. `out` gets each rank's report, and the job's output."""
    for stale in out.glob(f"{module}.*"):
        stale.unlink()
    backend = "local" if setup.target.startswith("python") else "auto"
    cluster = out / f"{module}.yaml"
    cluster.write_text(json.dumps({"cluster": setup.cluster}))
    job = ["mpirun", "--timeout", str(seconds), *setup.mpirun, "python", HERE / "rank.py", suite, module, "."]
    options = ["--backend", backend, "--target", setup.target, "--cluster", cluster]
    command = [MPIBED, "exec", *options, "--", *job]
    with open(out / f"{module}.log", "wb") as log:
        status = subprocess.run(command, cwd=out, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode
    reports = [json.loads(path.read_text()) for path in out.glob(f"{module}.*.json")]
    if len(reports) == setup.ranks:
        outcome = judge(reports)
    else:
        outcome = Outcome(set(), {module: "a rank never reported"})
    if status:
        outcome.problems[module] = f"the job exited with {status}; see {out / module}.log"
    return outcome


def judge(reports):
    problems = {}
    for report in reports:
        problems |= dict.fromkeys(report["hollow"], "met NotImplementedError")
        problems |= {test: detail.strip().splitlines()[-1] for test, detail in report["failed"].items()}
        if report["running"]:
            problems[report["running"]] = "did not finish"
    finished = set.intersection(*({*report["passed"], *report["skipped"]} for report in reports))
    really_run = {test for report in reports for test in report["passed"]}
    return Outcome((finished & really_run) - set(problems), problems)


def score(setup, modules, suite, out, args):
    """Print a line for each module, and return the score and the number of problems."""
    out.mkdir(parents=True, exist_ok=True)
    beyond = set(json.loads((HERE / "beyond.json").read_text()))
    total = problems = 0
    by_group = {}
    with ThreadPoolExecutor(args.jobs) as pool:
        outcomes = pool.map(lambda module: run_module(setup, suite, module, out, args.timeout), modules)
        for (module, (group, reference)), outcome in zip(modules.items(), outcomes, strict=True):
            counted = min(len(outcome.passed - beyond), reference)
            for test in beyond:
                outcome.problems.pop(test, None)
            if setup.ranks > 2 and counted < reference and not outcome.problems:
                outcome.problems[module] = f"{reference - counted} tests were skipped"
            print(f"{group:16} {module:24} {counted:4} of {reference}")
            for test, why in outcome.problems.items():
                print(f"    {test}: {why}")
            sys.stdout.flush()
            passed, possible = by_group.get(group, (0, 0))
            by_group[group] = passed + counted, possible + reference
            total, problems = total + counted, problems + len(outcome.problems)
    print(f"{total} of {sum(reference for _, reference in modules.values())}; reports are in {out}")
    if args.only == ["all"] and args.target == "python" and not args.matrix:
        save_table(by_group)
    return total, problems


def save_table(by_group):
    def row(title, groups):
        return title, *(sum(by_group[group][column] for group in groups) for column in (0, 1))

    others = [row(group, [group]) for group in by_group if group not in CORE]
    rows = [row("the eight core groups", CORE), *others, row("all", by_group)]
    tables.save("conformance", ["Tests", "The runtime passes", "Open MPI 5.0.10 passes"], rows)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="groups or modules, or 'all'")
    parser.add_argument("--target", default="python", help="another target to score on two ranks")
    parser.add_argument("--matrix", action="store_true")
    parser.add_argument(
        "--series", nargs="+", choices=["4.1", "5.0"], default=["4.1", "5.0"], help="of the matrix"
    )
    parser.add_argument(
        "--pml", nargs="+", choices=list(NIC_KINDS), default=list(NIC_KINDS), help="of the matrix"
    )
    parser.add_argument("--jobs", type=int, default=1, help="modules to run at once")
    parser.add_argument("--timeout", type=int, default=900, help="seconds for one module")
    parser.add_argument("--out", type=Path, help="where to keep reports and logs")
    return parser, parser.parse_args()


def main():
    parser, args = parse_arguments()
    wanted = set(args.only or (MATRIX_GROUPS if args.matrix else CORE))
    groups = json.loads((HERE / "reference.json").read_text())
    if unknown := wanted - {"all", *groups, *(module for members in groups.values() for module in members)}:
        parser.error(
            f"no group or module is named {', '.join(sorted(unknown))}; the groups are {', '.join(groups)}"
        )
    modules = {
        module: (group, reference)
        for group, members in groups.items()
        for module, reference in members.items()
        if {"all", group, module} & wanted
    }
    suite = cached(f"wheels/mpi4py-{VERSION}-tests", "mpi4py's test suite", download)
    out = (args.out or Path(tempfile.mkdtemp(prefix="mpibed-conformance-"))).resolve()
    if not args.matrix:
        total, problems = score(two_ranks(args.target), modules, suite, out, args)
        return int(bool(problems) if args.only else total < FLOOR)
    problems = 0
    for series in args.series:
        for pml in args.pml:
            print(f"\nseries {series}, pml {pml}, 5 ranks on 2 nodes")
            problems += score(two_nodes(series, pml), modules, suite, out / f"{series}-{pml}", args)[1]
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
