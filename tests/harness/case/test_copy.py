"""`copy`: folders beside the case's own, and what git ignores."""

import shutil
import subprocess

import pytest

from mpibed.case.files import working_files
from mpibed.support.errors import UsageError
from tests.harness.support import case_of, run_of

with_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def write(folder, *names, **texts):
    for name, text in (dict.fromkeys(names, "text\n") | texts).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def repository(folder, ignore):
    write(folder, **{".gitignore": ignore})
    subprocess.run(["git", "init", "-q", folder], check=True)


def copied(entries, folder):
    return sorted(map(str, working_files(case_of(f"copy: [{entries}]", folder))))


def test_a_sibling_is_in_the_working_directory_and_above_it(tmp_path):
    write(tmp_path, "common/sub/a.h", "cases/x")
    text = "copy: [../common]\nrun: cat {.,..}/common/sub/a.h\nexpect: {stdout: {lines: [text, text]}}"
    assert run_of(text, tmp_path / "cases").outcome == "fixed"


def test_a_sibling_cannot_replace_a_folder_of_the_run(tmp_path):
    write(tmp_path, "mpi/bin/mpirun", "cases/x")
    text = "copy: [../mpi]\nrun: mpirun -n 1 cat mpi/bin/mpirun\nexpect: {stdout: {lines: [text]}}"
    assert run_of(text, tmp_path / "cases").outcome == "fixed"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("..", "Name a folder beside it"),
        ("../../common", "reaches too far"),
        ("../b/../../common", "must stay inside"),
        ("../b/common, b", "is copied from"),
    ],
)
def test_what_reaches_too_far_or_clashes_is_refused(tmp_path, entries, message):
    write(tmp_path, "common/f", "a/b/common/f", "a/cases/b/common/f")
    with pytest.raises(UsageError, match=message):
        case_of(f"copy: [{entries}]", tmp_path / "a/cases")


@with_git
def test_inside_a_repository_it_reaches_as_far_as_the_top(tmp_path):
    repository(tmp_path / "r", "")
    write(tmp_path, "r/common/f", "r/a/b/x", "outside/f")
    assert copied("../../common", tmp_path / "r/a/b") == ["common/f"]
    with pytest.raises(UsageError, match="reaches too far"):
        copied("../../../outside", tmp_path / "r/a/b")


@with_git
def test_what_git_ignores_is_left_out_unless_it_is_tracked_or_named(tmp_path, monkeypatch):
    repository(tmp_path, "*.o\nbuild/\nlogs/*\n")
    write(tmp_path, "src/a.c", "src/a.o", "src/é b.o", "src/kept.o", "src/build/x", "logs/1", "logs/2/3")
    subprocess.run(["git", "-C", tmp_path, "add", "-f", "src/kept.o"], check=True)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert copied(".", tmp_path) == [".gitignore", "src/a.c", "src/kept.o"]
    assert copied("src, src/a.o, src/build", tmp_path) == ["src/a.c", "src/a.o", "src/build/x", "src/kept.o"]
    assert copied("logs", tmp_path) == []
    assert copied(".", tmp_path / "src/build") == ["x"]


@with_git
def test_a_repository_inside_a_folder_has_its_own_rules(tmp_path):
    repository(tmp_path / "data/library", "*.so\n")
    write(tmp_path, "data/a.so", "data/library/b.so", "data/library/b.c")
    assert copied("data", tmp_path) == ["data/a.so", "data/library/.gitignore", "data/library/b.c"]


@with_git
def test_without_git_everything_is_copied(tmp_path, monkeypatch):
    repository(tmp_path, "*.o\n")
    write(tmp_path, "src/a.o")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert copied("src", tmp_path) == ["src/a.o"]
