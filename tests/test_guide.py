import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from mpibed.case.loading import load_case


def commands_of(page):
    text = (Path(__file__).parents[1] / "docs/use" / page).read_text()
    return "".join(block for _, block in re.findall(r"^(`{3,})sh\n(.*?)^\1$", text, re.MULTILINE | re.DOTALL))


def output_of(script, directory):
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=directory,
        env=os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("mpi", ["python@", pytest.param("openmpi@", marks=pytest.mark.releases)])
def test_the_commands_of_the_guide(tmp_path, mpi):
    # Recording on a modelled release names the built-in defect, which the guide's own must replace.
    script = commands_of("guide.md").replace(
        "echo 'defect:", "sed -i.old /^defect:/d small.yaml; echo 'defect:"
    )
    output = output_of(script.replace("openmpi@", mpi), tmp_path)
    assert f"info-copy on {mpi}5.0.5: reproduced" in output
    assert "small on python+./unmarked_copy.py: reproduced" in output
    assert "noisy on python: passed" in output
    small = load_case(tmp_path / "small.yaml")
    assert "btl" not in small.run
    assert small.cluster.nodes == ["alpha"]


@pytest.mark.releases
def test_a_real_segfault_goes_from_red_to_its_line_a_sweep_and_an_export(tmp_path):
    output = output_of(commands_of("debugging.md"), tmp_path)
    assert "reduce on mpich@4.1.1: reproduced" in output
    assert "main at reduce.c:12" in output
    assert re.search(r"mpich@4.1.1 +fixed +reproduced +fixed +reproduced\n", output)
    assert "n2\nreduce\nreduce.c\n" in output
    assert "main at reduce.c:12" in (tmp_path / "reproducer/ISSUE.md").read_text()
    assert list((tmp_path / "kept").rglob("reduce.c"))
