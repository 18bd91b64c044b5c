"""Every bundled case does on the Python runtime what it predicts: red with its defect, and green without."""

import pytest

from mpibed.case.loading import load_cases
from mpibed.support.paths import bundled
from tests.harness.backends.availability import need
from tests.harness.slurm.scheduled import need_slurm
from tests.harness.support import runs_in

FOLDERS = sorted({path.parent for path in bundled("cases").rglob("*.yaml")})


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_cases_of_a_folder(mpibed, tmp_path, folder):
    need("namespaces")
    if folder.name == "slurm":
        need_slurm()
    done = mpibed("run", folder, "--backend=namespaces", "--json=runs.json")
    runs = runs_in(tmp_path / "runs.json")
    assert {run["status"] for run in runs} <= {"pass", "skip"}, done.stdout + done.stderr
    # Only a case with no defect may be skipped, as one that needs a real MPI is.
    for case in load_cases([folder]):
        outcomes = {run["outcome"] for run in runs if run["case"] == case.name}
        assert outcomes == {"fixed", "reproduced"} or (outcomes and not case.defect), case.name
