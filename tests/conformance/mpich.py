"""Score the runtime against MPICH's test suite, which apt fetches into mpibed's cache as Debian's source.

The suite's own configure and make build it with each target's wrapper compilers. Each program runs once, as
its first line in the suite's lists says. It passes if it exits with 0 within the time limit and prints
"No Errors". Only the programs that pass on Open MPI 5.0.10 count, and that release's results are kept.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from mpibed.support.store import cached, location
from tests import tables

HERE = Path(__file__).resolve().parent
MPIBED = Path(sys.executable).with_name("mpibed")
REFERENCE = "openmpi@5.0.10"
FLOORS = {"C": 0.90, "Fortran": 0.85}
# The suite leaves out its programs for mpi_f08 unless it is inside MPICH's own tree.
BUILD = """
sed -i '/enable_f08" = "yes" -a/s/ -a .*;/;/' configure
./configure CC=mpicc F77=mpifort FC=mpifort MPICC=mpicc MPIF77=mpifort MPIFC=mpifort MPIEXEC=mpiexec \\
    CFLAGS=-w FFLAGS="$1" FCFLAGS="$1" --enable-strictmpi --enable-fortran=all --disable-cxx \\
    --disable-shared --disable-dependency-tracking --disable-maintainer-mode || exit
make -k -j "$2" || true
"""
FORTRAN_FLAGS = "-w -fallow-argument-mismatch"
# Folders for MPICH's own extensions, and entries that judge a failure, or that need gigabytes.
LEFT_OUT = re.compile(r"\b(impls|faults|ckpoint|ft|cxx|resultTest=\w+|mem=\S+)\b")


def download(directory):
    """Fetch the source package with an apt state of our own, which needs no root."""
    fields = ["--format", "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"]
    query = ["apt-get", "indextargets", *fields, "Created-By: Packages", "Origin: Debian"]
    state = directory / "apt"
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources").write_text("\n".join(set(subprocess.check_output(query, text=True).splitlines())))
    settings = {
        "Etc::SourceList": "sources",
        "Etc::SourceParts": "none",
        "State::Lists": "lists",
        "Cache": "",
    }
    apt = ["apt-get", "-qq", *(f"-oDir::{name}={state / path}" for name, path in settings.items())]
    for command in (["update"], ["source", "--download-only", "mpich"]):
        if subprocess.run([*apt, *command], cwd=state).returncode:
            sys.exit("apt could not fetch the source package of mpich; this needs a Debian host")
    with tarfile.open(next(state.glob("mpich_*.orig.tar.*"))) as archive:
        archive.extractall(state, [each for each in archive if "/test/mpi/" in each.name], filter="data")
    next(state.glob("mpich-*/test/mpi")).rename(directory / "mpi")
    shutil.rmtree(state)


def on_target(target, tree, command, **streams):
    return subprocess.run(
        [MPIBED, "exec", "--target", target, "--", *command], cwd=tree, **streams
    ).returncode


def build(target, tree, jobs):
    suite = cached("wheels/mpich-tests", "MPICH's test suite", download)
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(suite / "mpi", tree)
    print(f"building the suite for {target} in {tree}", flush=True)
    with open(tree / "build.log", "wb") as log:
        command = ["bash", "-c", BUILD, "bash", FORTRAN_FLAGS, str(jobs)]
        if on_target(target, tree, command, stdout=log, stderr=log):
            sys.exit(f"the suite's configure failed; see {log.name}")
    (tree / "built").touch()


def entries(tree, folder=Path()):
    """Map each program, such as "coll/bcast", to its number of ranks and its `key=value` words."""
    found = {}
    for listing in filter(Path.exists, (tree / folder / "testlist", tree / folder / "testlist.dtp")):
        for line in listing.read_text().splitlines():
            match line.partition("#")[0].split():
                case _ if LEFT_OUT.search(line):
                    pass
                case [name] if (tree / folder / name).is_dir():
                    found |= entries(tree, folder / name)
                case [name, *rest]:
                    found.setdefault(str(folder / name), rest or ["2"])
    return found


def run(target, tree, programs, seconds):
    """Run the programs that have no result yet. Give each program's problem, which is empty if it passed."""
    results = tree / "results.json"
    known = json.loads(results.read_text()) if results.exists() else {}
    if wanted := {name: words for name, words in programs.items() if name not in known}:
        (tree / "wanted.json").write_text(json.dumps(wanted))
        on_target(target, tree, ["python", HERE / "mpich_jobs.py", str(seconds)], stdin=subprocess.DEVNULL)
        known = json.loads(results.read_text())
    return {name: known.get(name, "it never ran") for name in programs}


def language(program):
    return "Fortran" if {"f77", "f90", "f08"} & set(program.split("/")) else "C"


def folder_of(program):
    """Group by topic. The errors and threads of C, and each Fortran binding, are one row each."""
    parts = program.split("/")
    return parts[1] if parts[0] == "errors" and language(program) == "Fortran" else parts[0]


def rows_of(problems):
    def row(title, programs):
        return title, sum(not problems[each] for each in programs), len(programs)

    for name in FLOORS:
        programs = [each for each in problems if language(each) == name]
        for folder in sorted(set(map(folder_of, programs))):
            yield row(f"`{folder}`", [each for each in programs if folder_of(each) == folder])
        yield row(f"all in {name}", programs)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="folders or programs, such as f08/io")
    parser.add_argument("--resume", action="store_true", help="keep the runtime's build and its results")
    parser.add_argument("--retry", action="store_true", help="with --resume, run its failures again")
    parser.add_argument("--timeout", type=int, default=30, help="seconds for one program")
    parser.add_argument("--jobs", type=int, default=2, help="compilers to run at once")
    return parser.parse_args()


def main():
    args = parse_arguments()
    real, ours = location(f"wheels/mpich-tests-on-{REFERENCE}"), location("wheels/mpich-tests-on-python")
    if not (real / "built").exists():
        build(REFERENCE, real, args.jobs)
    chosen = tuple(f"{name.rstrip('/')}/" for name in args.only or ())
    programs = {name: words for name, words in entries(real).items() if f"{name}/".startswith(chosen or "")}
    reference = run(REFERENCE, real, programs, args.timeout)
    print(f"{REFERENCE} passes {sum(not each for each in reference.values())} of {len(reference)} programs")
    if not (args.resume and (ours / "built").exists()):
        build("python", ours, args.jobs)
    if args.retry and (results := ours / "results.json").exists():
        known = json.loads(results.read_text())
        results.write_text(json.dumps({k: why for k, why in known.items() if not why or k not in programs}))
    counted = {name: programs[name] for name, problem in reference.items() if not problem}
    problems = run("python", ours, counted, args.timeout)
    for name, problem in problems.items():
        if problem:
            print(f"{name}: {problem}")
    rows = list(rows_of(problems))
    if args.only:
        print(*(f"{title}: {passed} of {count}" for title, passed, count in rows), sep="\n")
        return int(any(problems.values()))
    tables.save("mpich-suite", ["Folder", "The runtime passes", "Open MPI 5.0.10 passes"], rows)
    totals = {title.removeprefix("all in "): passed / count for title, passed, count in rows}
    return int(any(totals[name] < floor for name, floor in FLOORS.items()))


if __name__ == "__main__":
    sys.exit(main())
