"""Reading batch scripts, describing nodes, and getting the packages."""

import io
import tarfile
from pathlib import PurePosixPath

import pytest

from mpibed.case.loading import cluster_of
from mpibed.slurm import batch, configuration, packages
from mpibed.support.errors import Skip, TestbedError

TOP = PurePosixPath("/top")


def test_directives_end_at_the_first_command():
    script = "#!/bin/bash\n\n#SBATCH -N 2\n##SBATCH -N 9\n # a note\n#SBATCH -n 4\necho\n#SBATCH -N 3"
    assert batch.directives(script) == ["#SBATCH -N 2", "#SBATCH -n 4"]


@pytest.mark.parametrize(
    ("script", "reads"),
    [
        ("sbatch -W job.sh; cat slurm-*.out", True),
        ('id=$(sbatch -W --parsable job.sh)\ngrep x "$PWD/slurm-$id.out"', True),
        ("sbatch -W job.sh && tail slurm-7.out", True),
        ("sbatch -o slurm-7.out job.sh  # see slurm-7.out", False),
        ("sbatch job.sh; echo $HOME; ls *; cat other.out", False),
    ],
)
def test_whether_a_script_reads_a_job_s_output(script, reads):
    assert batch.reads(script, PurePosixPath("/home/slurm-7.out")) == reads


@pytest.mark.parametrize(
    ("topology", "shape"),
    [
        ("package:2 core:3 pu:2", "CPUs=12 Sockets=2 CoresPerSocket=3 ThreadsPerCore=2"),
        ("pu:4", "CPUs=4 Sockets=1 CoresPerSocket=4 ThreadsPerCore=1"),
    ],
)
def test_a_node_is_described_by_its_topology(topology, shape):
    assert shape in configuration.slurm_conf(cluster_of({"topology": topology}), TOP, TOP, "user")


@pytest.fixture
def sources(monkeypatch, tmp_path):
    found = []
    monkeypatch.setenv("MPIBED_CACHE", str(tmp_path))
    monkeypatch.setattr(packages, "_failures", {})
    monkeypatch.setattr(packages, "_sources", lambda machine: found)
    return found


def offline(recipe):
    raise TestbedError("no network")


def online(recipe):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as members:
        member = tarfile.TarInfo("./version")
        member.size = 9
        members.addfile(member, io.BytesIO(b"23.02.1-1"))
    return archive.getvalue()


def test_slurm_that_cannot_be_had_is_a_skip_and_is_asked_for_once(sources):
    sources.append(("With apt", offline))
    for _ in range(2):
        with pytest.raises(Skip, match=r"needs a network.*With apt: no network"):
            packages.slurm_directory("x86_64", TOP)
        sources.append(("With Docker", online))


def test_the_next_source_is_tried_and_damage_is_seen(sources):
    sources += [("With apt", offline), ("With Docker", online)]
    directory = packages.slurm_directory("x86_64", TOP)
    assert (packages.release_of(directory), packages._damage(directory)) == ((23, 2), None)
    (directory / "version").write_text("")
    assert "has 0 bytes" in packages._damage(directory)
