import pytest

from mpibed.support.paths import bundled
from tests.harness.host import skip_without

CASES = {path.stem: path for path in bundled("cases").rglob("*.yaml")}


@pytest.mark.parametrize(
    ("case", "heading", "red", "green"),
    [
        pytest.param(
            "smsc-without-btl-sm",
            "the moment of smsc selection",
            "xpmem, after",
            "xpmem, before any other",
            marks=skip_without("single copy"),
        ),
        (
            "ucc-under-han",
            "coll selection for communicator 3, on ranks 0-3",
            "basic, libnbc (",
            "basic, ucc, libnbc",
        ),
        ("osc-ucx-on-omnipath", "osc selection for window 0", "ucx", "pt2pt"),
        (
            "han-low-module",
            "coll selection for communicator 2",
            "basic, libnbc, tuned (",
            "basic, libnbc, tuned, sm",
        ),
        ("nic-by-package-rank", "nic selection, on rank 1", "hs3 (1 (local rank)", "hs2 (0 (package rank"),
    ],
)
def test_red_and_green_lead_with_the_bug(mpibed, case, heading, red, green):
    done = mpibed("explain", CASES[case], "--backend", "local")
    assert done.returncode == 0, done.stderr
    first, *lead = done.stdout.split("\n\n")[0].splitlines()
    with_defect, without = (line.partition(": ")[2] for line in lead if line.startswith("  python"))
    assert first.startswith(f"First difference: {heading}")
    assert with_defect.startswith(red)
    assert without.startswith(green)


def test_one_target_shows_placement_variables_and_bids(mpibed, tmp_path):
    (tmp_path / "c.yaml").write_text("""
title: t
files: {.openmpi/mca-params.conf: "pml_ob1_priority = 23"}
run: mpirun -n 2 --map-by socket --bind-to core --mca btl ^tcp python -c 'from mpi4py import MPI'
expect: {}
""")
    text = mpibed("explain", "c.yaml", "--backend", "local").stdout
    assert "package 1, NUMA node 1, CPUs 4-7\n      rank 1 on CPUs 4\n" in text
    assert "btl = ^tcp (from the command line)" in text
    assert "pml_ob1_priority = 23 (from the file (" in text
    assert "pml selection, on ranks 0-1: ob1\n    * ob1    23" in text
    assert "left out by btl=^tcp" in text
    assert "First difference" not in text


def test_a_launch_that_fails_on_one_target_leads_and_shows_its_message(mpibed, tmp_path):
    (tmp_path / "c.yaml").write_text("title: t\nrun: mpirun -n 1 --display map true\nexpect: {}")
    text = mpibed(
        "explain", "c.yaml", "--backend", "local", "--target", "python", "--target", "python@4.1"
    ).stdout
    assert text.startswith("First difference: the launch. No rank started on python@4.1")
    assert "--display" in text


def test_placement_is_the_first_decision(mpibed, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "title: t\nrun: mpirun -n 4 --map-by socket --bind-to core true\nexpect: {}"
    )
    explain = ["explain", "c.yaml", "--backend", "local", "--target", "python"]
    assert mpibed(*explain, "--target", "python@4.1").stdout.startswith(
        "First difference: the placement of ranks 1-2"
    )
    assert mpibed(*explain, "--target", "python@5.0").stdout.startswith("No recorded decision differs")
    assert mpibed(*explain, "--target", "python+comm-info-dropped").returncode == 5
