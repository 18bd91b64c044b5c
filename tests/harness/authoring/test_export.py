"""`mpibed export`: what it writes, and that Docker alone shows the same symptom from it."""

import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path, PurePosixPath

import pytest
import yaml
from markdown_it import MarkdownIt

from mpibed.authoring.export import default_target, export
from mpibed.authoring.export.folder import write_folder
from mpibed.case.loading import load_case, parse_case
from mpibed.results import Build, Run
from mpibed.support.paths import bundled, cache_directory
from mpibed.targets import resolve_one
from tests.harness.backends.availability import need

HOSTILE = "```\n<script>alert(1)</script> [x](http://x) @someone $(touch owned) \x1b[2J"
CASE = {
    "title": HOSTILE,
    "issue": "javascript:alert(1)",
    "cluster": {"nodes": ["Head", "n2"], "scheduler": "slurm", "nics": {"a0": {}, "b0": {"mtu": 9000}}},
    "files": {"run.sh": "echo the case has one too\n", "prog.c": f"/* {HOSTILE} */"},
    "run": 'echo "$WORD"; bash run.sh',
    "symptom": {"exit": 3},
    "expect": {},
}
SIBLING = "title: t\ncopy: [../common]\nrun: . ../common/lib.sh; . common/lib.sh\nexpect: {}\n"
RUN = Run(
    case="hostile",
    target="system",
    build=Build(id="1", family="openmpi", version="2.0.1", prefix=f"{Path.home()}/mine"),
    predicted=None,
    outcome="fixed",
    status="pass",
    exit=0,
    stdout=f"{HOSTILE} in {cache_directory()}/lib",
    matrix={"WORD": "$(touch owned) 'b'"},
)


@pytest.fixture
def exported(tmp_path):
    """An export for a build of the user's own, of a release that conda-forge lacks. It installs nothing."""
    case = parse_case(yaml.safe_dump(CASE).encode(), tmp_path / "hostile.yaml")
    files, left_out = export(case, resolve_one("python"), RUN, ["TOKEN"])
    return {str(name): file.data.decode() for name, file in files.items()}, left_out


def test_the_script_runs_anywhere_with_its_values_and_its_own_files(exported, tmp_path):
    for name, text in exported[0].items():
        (tmp_path / "out" / PurePosixPath(name).parent).mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / name).write_text(text)
    done = subprocess.run(["bash", "out/run.sh"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "$(touch owned) 'b'\nthe case has one too\n"
    assert not list(tmp_path.rglob("owned"))


def test_the_issue_keeps_text_as_text_and_names_no_path_of_the_user(exported):
    issue = exported[0]["ISSUE.md"]
    html = MarkdownIt("commonmark").render(issue)
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p", "ul", "li", "pre", "code", "strong"}
    assert "\x1b" not in issue and f"{Path.home()}/" not in issue
    assert "The bug did not show in this run" in issue


def test_it_says_what_it_could_not_carry_over(exported):
    files, left_out = exported
    assert [re.search("conda-forge has none|no Slurm|TOKEN", each)[0] for each in left_out] == [
        *("conda-forge has none", "no Slurm", "TOKEN")
    ]
    assert all(each in files["ISSUE.md"] for each in left_out)


def test_each_node_is_a_service_on_a_network_with_no_way_out(exported):
    compose = yaml.safe_load(exported[0]["compose.yaml"])
    assert [each["hostname"] for each in compose["services"].values()] == ["Head", "n2"]
    assert compose["services"]["n2"]["environment"]["WORD"] == "$$(touch owned) 'b'"
    assert compose["networks"]["default"]["internal"]
    assert "<topology" in exported[0]["nodes/files/run/mpibed/job/hardware/n2.xml"]


def test_the_issue_has_the_settings_of_the_nodes(exported):
    assert "b0 (ethernet, MTU 9000): 10.102.0.2/16" in exported[0]["ISSUE.md"]


def test_a_sibling_folder_is_where_the_script_looks_for_it(tmp_path):
    for name, text in {"common/lib.sh": "echo shared", "case/c.yaml": SIBLING}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    files, _ = export(load_case(tmp_path / "case/c.yaml"), resolve_one("python"), RUN, [])
    write_folder(tmp_path / "out", files)
    assert subprocess.check_output([tmp_path / "out/run.sh"], cwd="/") == b"shared\nshared\n"


def test_the_default_target_is_the_newest_release_with_the_bug():
    assert (
        default_target(load_case(bundled("cases") / "coll/han-allreduce-in-place.yaml")).name
        == "openmpi@4.1.5"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", ".", "--target", "openmpi@5.0.2"], "is not empty"),
        (["-o", "new", "--target", "python"], "a real MPI"),
    ],
)
def test_a_folder_in_use_and_the_runtime_are_refused(mpibed, tmp_path, options, message):
    (tmp_path / "case.yaml").write_text("title: t\nrun: echo\nexpect: {}\n")
    done = mpibed("export", "case.yaml", *options)
    assert (done.returncode, message in done.stderr, os.listdir(tmp_path)) == (2, True, ["case.yaml"])


def compose_command():
    if subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0:
        return ["docker", "compose"]
    if not shutil.which("docker-compose"):
        pytest.skip("Docker Compose is not installed")
    return ["docker-compose"]


@pytest.mark.releases
def test_docker_alone_shows_the_symptom_of_a_two_node_case(mpibed, tmp_path):
    need("docker")
    case = bundled("cases") / "coll/han-scatter-nonroot-count.yaml"
    done = mpibed("export", case, "-o", "out", "--target", "openmpi@5.0.2")
    assert done.returncode == 0, done.stderr
    files = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(bytes(cache_directory()) in data for data in files)
    assert "rank 3 got -1" in (tmp_path / "out/ISSUE.md").read_text()

    compose = [*compose_command(), "--project-name", f"export{uuid.uuid4().hex[:8]}"]
    settings = {"cwd": tmp_path / "out", "capture_output": True, "text": True, "timeout": 900}
    try:
        up = subprocess.run([*compose, "up", "--build", "--exit-code-from", "n1"], **settings)
    finally:
        subprocess.run([*compose, "down", "--volumes", "--rmi", "local"], **settings)
    assert up.returncode == 0, up.stdout + up.stderr
    assert sorted(re.findall(r"rank \d got (-?\d+)", up.stdout)) == ["-1", "-1", "10", "11"]
