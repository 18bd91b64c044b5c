"""Bundled cases give the same outcomes and facts on every back end, and for a user who is not root."""

import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import mpibed as harness
import mpibed_runtime
from mpibed.support.paths import bundled
from tests.harness.backends.availability import missing, need
from tests.harness.host import skip_rest_without
from tests.harness.support import MPIBED, runs_in

SECONDS = 900
NOBODY = 65534
NEEDED = ("click", "msgspec", "numpy", "packaging", "tree_sitter", "yaml")
# One for each thing that a back end provides. tests/test_cases.py runs all the others, on one back end.
CASES = (
    "coll/han-allreduce-in-place",  # ranks on several nodes
    "coll/ucc-under-han",  # a crash
    "info/han-low-module",  # the facts of communicators
    "io/read-all-nested",  # a C program, and a shared file
    "launch/deadlock-explained",  # a hang
    "launch/exports-reach-other-nodes",  # the environment of a login
    "launch/prted-run-as-root",  # the user of a daemon
    "nic/nic-by-package-rank",  # NICs and bindings
    "osc/osc-ucx-on-omnipath",  # a fabric
    "placement/rankfile-relative-mpmd",  # placement
    "smsc/smsc-without-btl-sm",  # single copy
    "tcp/tcp-include-subnet",  # subnets
)


def run_bundled(program, cases, backend, directory, **options):
    paths = [f"{cases}/{name}.yaml" for name in CASES]
    argv = [*program, "run", *paths, "--backend", backend, "-n2", "--json=report.json"]
    done = subprocess.run(argv, cwd=directory, capture_output=True, text=True, timeout=SECONDS, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    runs = runs_in(directory / "report.json")
    return {(run["case"], run["target"]): run for run in runs}


def essence(run):
    # A race may hang a job at any point, so its ranks have made more communicators or fewer.
    ranks = [rank | {"comms": None} for rank in run["ranks"]] if run["hang"] else run["ranks"]
    return {key: run[key] for key in ("outcome", "status", "exit", "hang")} | {"ranks": ranks}


def assert_same(backend, runs, reference):
    assert runs.keys() == reference.keys()
    assert {run["outcome"] for run in runs.values()} >= {"fixed", "reproduced"}
    for key, run in runs.items():
        if backend == "local" and run["outcome"] == "skipped" != reference[key]["outcome"]:
            assert "interfaces" in run["reason"] or "used" in run["reason"], key
        else:
            assert essence(run) == essence(reference[key]), key


def python_for_everyone():
    """Return an interpreter of this version that another user can run; ours may be in a private home."""
    system = shutil.which("python{}.{}".format(*sys.version_info), path=os.defpath)
    for python in (Path(each).resolve() for each in (sys.executable, system) if each):
        if all(parent.stat().st_mode & stat.S_IXOTH for parent in python.parents):
            return python
    return missing("no other user can run a Python of this version")


def install_for_everyone(directory):
    """Copy mpibed and what a run imports into a new environment, and return its interpreter."""
    subprocess.run([python_for_everyone(), "-m", "venv", "--without-pip", directory], check=True)
    (packages,) = directory.glob("lib/*/site-packages")
    ours = Path(sysconfig.get_path("purelib"))
    sources = [path for name in NEEDED for path in ours.glob(f"{name}*")]
    sources += [Path(module.__file__).parent for module in (harness, mpibed_runtime)]
    subprocess.run(["cp", "-pR", *sources, packages], check=True)
    shutil.copytree(bundled("cases"), directory / "cases")
    return directory / "bin/python"


def run_as_nobody(backend):
    with tempfile.TemporaryDirectory(prefix="mpibed test ", dir="/tmp") as name:
        home = Path(name)
        python = install_for_everyone(home / "env")
        for path in (home, *home.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)
        login = {
            "user": NOBODY,
            "group": NOBODY,
            "extra_groups": [],
            "env": {"HOME": name, "PATH": os.defpath},
        }
        return run_bundled([python, "-m", "mpibed"], "env/cases", backend, home, **login)


def test_two_workers_on_each_back_end_agree(subtests, tmp_path):
    """One test, so that the cases run once per back end however the tests are shared out."""
    reference = None
    for backend in ("namespaces", "docker", "local"):
        with subtests.test(backend):
            need(backend)
            if backend == "namespaces" and os.geteuid() == 0:
                runs = run_as_nobody(backend)
            else:
                runs = run_bundled(MPIBED, bundled("cases"), backend, tmp_path)
            if backend == "local" and reference:  # the reference ran on Linux, whatever the host is
                skip_rest_without("single copy")
            reference = reference or runs
            assert_same(backend, runs, reference)
