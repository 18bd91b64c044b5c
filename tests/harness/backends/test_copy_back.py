"""`exec` on docker works on a copy of the user's directory, and must lose nothing of either side."""

import errno
import os
import tempfile
from unittest.mock import Mock

import pytest

from mpibed.backends.docker import copy_back
from mpibed.support.errors import TestbedError
from tests.harness.backends.availability import opened
from tests.harness.backends.driving import cluster, shell


@pytest.fixture(scope="module")
def backend():
    with opened("docker") as backend:
        yield backend


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def texts(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_changes_on_both_sides_are_kept(backend, home):
    for name in ("both", "host", "job", "removed", "removed-and-edited"):
        (home / name).write_text("old")
    with backend.start(cluster("nodes: 1"), home) as nodes:
        shell(nodes, "printf job | tee both job new > twin; rm removed*")
        for name in ("both", "host", "removed-and-edited", "twin"):
            (home / name).write_text("host")
    assert texts(home) == {
        **dict.fromkeys(["both", "host", "removed-and-edited", "twin"], "host"),
        **dict.fromkeys(["both.from-job", "job", "new", "twin.from-job"], "job"),
    }


def test_a_version_that_could_not_be_written_is_not_said_to_be_there(backend, home, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(home.parent))
    monkeypatch.setattr(copy_back, "draft_beside", Mock(side_effect=OSError(errno.ENOSPC, "No space")))
    with pytest.raises(TestbedError, match="No space"), backend.start(cluster("nodes: 1"), home) as nodes:
        shell(nodes, "printf job > both")
        (home / "both").write_text("host")
    assert "both.from-job" not in capsys.readouterr().err
    assert [path.read_text() for path in home.parent.glob("mpibed-from-job-*/home/both")] == ["job"]


def test_a_file_may_become_a_folder_and_a_folder_a_file(backend, home):
    (home / "folder").mkdir()
    for name in ("file", "folder/inner"):
        (home / name).write_text(name)
    with backend.start(cluster("nodes: 1"), home) as nodes:
        shell(nodes, "mv file a; mv folder/inner b; rmdir folder; mkdir file; mv a file/a; mv b folder")
    assert texts(home) == {"file/a": "file", "folder": "folder/inner"}


def test_modes_owners_and_hard_links_stay(backend, home):
    (home / "private").write_text("old")
    (home / "private").chmod(0o600)
    os.link(home / "private", home.parent / "twin")
    before = (home / "private").stat()
    with backend.start(cluster("nodes: 1"), home) as nodes:
        shell(nodes, "printf new > private; umask 077; touch secret")
    after = (home / "private").stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert ((home.parent / "twin").read_text(), (home / "secret").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_link_to_outside_the_folder_works_and_stays_a_link(backend, home):
    (home.parent / "data").mkdir()
    (home.parent / "data/in").write_text("input")
    (home / "data").symlink_to("../data")
    with backend.start(cluster("nodes: 1"), home) as nodes:
        shell(nodes, "cp data/in data/out")
    assert (os.readlink(home / "data"), (home.parent / "data/out").read_text()) == ("../data", "input")
