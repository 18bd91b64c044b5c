import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from mpibed.case.loading import load_case

GUIDE = (Path(__file__).parents[1] / "docs/use/guide.md").read_text()


@pytest.mark.parametrize("mpi", ["python@", pytest.param("openmpi@", marks=pytest.mark.releases)])
def test_the_commands_of_the_guide(tmp_path, mpi):
    blocks = [block for _, block in re.findall(r"^(`{3,})sh\n(.*?)^\1$", GUIDE, re.MULTILINE | re.DOTALL)]
    # Recording on a modelled release names the built-in defect, which the guide's own must replace.
    script = "".join(blocks).replace("echo 'defect:", "sed -i.old /^defect:/d small.yaml; echo 'defect:")
    done = subprocess.run(
        ["bash", "-ec", script.replace("openmpi@", mpi)],
        cwd=tmp_path,
        env=os.environ | {"PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"info-copy on {mpi}5.0.5: reproduced" in done.stdout
    assert "small on python+./unmarked_copy.py: reproduced" in done.stdout
    assert "noisy on python: passed" in done.stdout
    small = load_case(tmp_path / "small.yaml")
    assert "btl" not in small.run
    assert small.cluster.nodes == ["alpha"]
