"""A wheel holds all that the checkout has, and runs the bundled cases away from it."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.harness.support import runs_in

ROOT = Path(__file__).parent.parent
PLACES = {
    "harness/mpibed": "mpibed",
    "runtime/mpibed_runtime": "mpibed_runtime",
    "cases": "mpibed/bundled/cases",
    "images": "mpibed/bundled/images",
}


def expected_files():
    return {
        f"{place}/{path.relative_to(ROOT / source)}"
        for source, place in PLACES.items()
        for path in (ROOT / source).rglob("*")
        if path.is_file()
        and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(ROOT).parts)
    }


@pytest.mark.releases  # pip fetches the build back end
def test_a_wheel_is_complete_and_runs_from_a_path_with_spaces(tmp_path):
    pip, target = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "my packages"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert names - metadata == expected_files()
    assert any(name.endswith("/licenses/LICENSE") for name in metadata)

    subprocess.run([*pip, "install", "--no-deps", "--target", target, wheel], check=True)
    done = subprocess.run(
        [target / "bin/mpibed", "run", "-k", "han-low-module", "--json", "r.json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(target)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    runs = runs_in(tmp_path / "r.json")
    assert [run["outcome"] for run in runs] == ["fixed", "reproduced"]
    assert "my packages/mpibed/bundled/cases" in runs[0]["rerun"]


def test_no_two_of_our_files_differ_only_in_case():
    names = expected_files()
    assert len({name.casefold() for name in names}) == len(names)


def test_make_passes_over_a_python_that_is_too_old(tmp_path):
    (tmp_path / "python3").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "python3").chmod(0o755)
    make = [shutil.which("make"), "-f", ROOT / "Makefile", "-C", tmp_path, ".venv/ready"]
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    done = subprocess.run(make, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert "needs Python 3.11 or newer" in done.stderr
    (tmp_path / "python3.13").symlink_to(sys.executable)
    done = subprocess.run([*make, "-n"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert "python3.13 -m venv" in done.stdout
