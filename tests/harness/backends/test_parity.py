"""The bundled cases give the same outcomes and facts on every back end, and for a user who is not root."""

import json
import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import mpibed as harness
import mpibed_runtime
from mpibed.paths import bundled
from tests.harness.backends.availability import missing, need
from tests.harness.backends.driving import MPIBED

SECONDS = 900
NOBODY = 65534
NEEDED = ("click", "msgspec", "numpy", "packaging", "yaml")


def results(path):
    runs = json.loads(path.read_text())["runs"]
    return {(run["case"], run["target"]): run for run in runs}


def run_bundled(directory, backend, *options):
    need(backend)
    report = directory / "report.json"
    argv = [*MPIBED, "run", bundled("cases"), "--backend", backend, "--json", report, *options]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return results(report)


def essence(run):
    return {key: run[key] for key in ("outcome", "status", "exit", "hang", "ranks")}


def assert_same(runs, reference):
    assert runs.keys() == reference.keys()
    assert {run["outcome"] for run in runs.values()} >= {"fixed", "reproduced"}
    for key, run in runs.items():
        if run["backend"] != "namespaces" and run["outcome"] == "skipped" != reference[key]["outcome"]:
            assert run["backend"] != "docker" and (
                "interfaces" in run["reason"] or "used" in run["reason"]
            ), key
        else:
            assert essence(run) == essence(reference[key]), key


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return run_bundled(tmp_path_factory.mktemp("reference"), "namespaces")


@pytest.mark.parametrize("backend", ["docker", "local"])
def test_two_workers_on_another_back_end_agree_with_namespaces(backend, reference, tmp_path):
    assert_same(run_bundled(tmp_path, backend, "-n", "2"), reference)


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


def test_two_workers_of_an_ordinary_user_agree_on_namespaces(reference, tmp_path):
    if os.geteuid():
        assert_same(run_bundled(tmp_path, "namespaces", "-n", "2"), reference)
        return
    with tempfile.TemporaryDirectory(prefix="mpibed test ", dir="/tmp") as name:
        home = Path(name)
        python = install_for_everyone(home / "env")
        for path in (home, *home.rglob("*")):
            os.lchown(path, NOBODY, NOBODY)
        done = subprocess.run(
            [python, "-m", "mpibed", "run", "env/cases", "--backend=namespaces", "-n2", "--json=report.json"],
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
            env={"HOME": name, "PATH": os.defpath},
            cwd=home,
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert_same(results(home / "report.json"), reference)
