"""`mpibed run`, `check`, `report`, `targets` and `schema`, as a user calls them."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.harness.support import AMBIGUOUS, FAILING, PASSING, SKIPPED, invoke, runs_in, write_cases


def run(*arguments):
    return invoke("run", "--backend", "local", *arguments)


@pytest.mark.parametrize(
    ("cases", "options", "code", "said"),
    [
        ([PASSING, SKIPPED], [], 0, "SKIP c1 on python: needs a real MPI"),
        ([PASSING, SKIPPED], ["--fail-on-skip"], 1, "1 passed, 1 skipped"),
        ([PASSING, FAILING], [], 1, 'missing "fine"; extra "wrong"'),
        ([PASSING], ["--predict", "reproduced"], 1, "predicted reproduced, observed passed"),
        (["title: t\nrun: x=1\nexpect: {ranks: {0: {}}}"], [], 1, "rank 0 never reported"),
        ([PASSING, "title: t"], [], 2, "c1.yaml:1: add the required keys"),
        ([PASSING], ["--target", "pyton"], 2, "Valid forms"),
        ([PASSING], ["--shard", "3/2"], 2, "--shard takes"),
        ([PASSING], ["-n", "-1"], 2, "give a number"),
        ([PASSING], ["--json", "/dev/null/r.json"], 2, "/dev/null/r.json"),
        ([PASSING], ["--json", "mine.yaml"], 2, "mine.yaml is named like a case"),
        ([PASSING], ["--json", "r", "--html", "r"], 2, "a file of its own"),
        ([FAILING, AMBIGUOUS], [], 3, "cannot tell them apart"),
        ([], [], 5, "there is no case"),
        ([SKIPPED], [], 5, "1 skipped"),
        ([PASSING], ["-k", "other"], 5, "leave none"),
    ],
)
def test_exit_codes(tmp_path, cases, options, code, said):
    write_cases(tmp_path, **{f"c{number}": text for number, text in enumerate(cases)})
    result = run(tmp_path, *options)
    assert result.exit_code == code, result.output
    assert said in result.output
    assert code != 2 or "[1/" not in result.output, "nothing may start"


def test_check_has_the_same_exit_codes_and_runs_nothing(tmp_path):
    assert invoke("check", tmp_path).exit_code == 5
    write_cases(tmp_path, a=f"title: t\nrun: touch '{tmp_path}/ran'\nexpect:")
    assert invoke("check", tmp_path).exit_code == 0
    assert not (tmp_path / "ran").exists()
    write_cases(tmp_path, b="title: t")
    assert invoke("check", tmp_path).exit_code == 2


def test_results_have_the_public_fields(tmp_path, monkeypatch):
    write_cases(tmp_path / "cases", a=PASSING, b=FAILING, c=SKIPPED, d=AMBIGUOUS)
    monkeypatch.chdir(tmp_path)
    run("-n", 3, "--json", "out/r.json", "--junit", "out/r.xml")
    results = json.loads((tmp_path / "out/r.json").read_text())
    assert results.keys() == {"format", "runs"}
    assert results["format"] == 1
    first = {"case": "a", "target": "python", "backend": "local", "predicted": "fixed", "outcome": "fixed"}
    first |= {"reason": None, "exit": 0, "hang": False, "attempts": 1, "stdout": "fine\n", "ranks": []}
    assert first.items() <= results["runs"][0].items()
    assert [each["status"] for each in results["runs"]] == ["pass", "fail", "skip", "error"]
    suite = ElementTree.parse("out/r.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped", "errors")] == ["4", "1", "1", "1"]
    assert suite.find("testcase[failure]").get("name") == "b[python]"
    assert sorted(os.listdir("out")) == ["r.json", "r.xml"]


def test_workers_really_run_at_once(tmp_path):
    meet = "title: t\nrun: cd '{}'; touch {}; until [ -e {} ]; do sleep 0.01; done\nexpect:"
    write_cases(tmp_path, a=meet.format(tmp_path, "x", "y"), b=meet.format(tmp_path, "y", "x"))
    assert run(tmp_path, "-n", 2).exit_code == 0


def test_shards_merge_into_the_whole(tmp_path):
    cases = write_cases(tmp_path / "cases", a=PASSING, b=FAILING, c=PASSING, slow=PASSING)
    options = ["--target", "python@4.1", "--target", "python@5.0", "-k", "not slow and not c[python@4.1]"]
    shards = [tmp_path / f"{number}.json" for number in (1, 2)]
    for shard in shards:
        run(cases, *options, "--shard", f"{shard.stem}/2", "--json", shard)
    result = invoke("report", *shards, "--json", tmp_path / "all.json", "--html", tmp_path / "r.html")
    assert result.exit_code == 0
    assert [each["case"] for each in runs_in(tmp_path / "all.json")] == ["a", "a", "b", "b", "c"]
    assert [line.split() for line in result.output.splitlines() if line.startswith("c")] == [
        ["case", "python@4.1", "python@5.0"],
        ["c", "-", "passed"],
    ]
    assert "5 runs: 3 passed, 2 failed" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "runs": [{"case": "exec"}]}'])
def test_report_refuses_what_run_did_not_write(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    result = invoke("report", tmp_path / "r.json")
    assert result.exit_code == 2
    assert "r.json" in result.output


def test_the_rerun_command_works_as_printed(mpibed, tmp_path):
    write_cases(tmp_path / "-it's $a dir", **{"a b": FAILING, "other": FAILING})
    bare = {"PATH": "/usr/bin:/bin"}
    first = mpibed("run", "--backend", "local", "--target", "python@4.1", "-k", "not other", ".", **bare)
    command = next(line for line in first.stdout.splitlines() if "rerun: " in line).partition("rerun: ")[2]
    again = subprocess.run(command, shell=True, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert again.returncode == 1, again.stderr
    assert "[1/1] a b on python@4.1: FAIL: unexpected (local" in again.stdout


def test_a_report_can_go_to_standard_output(mpibed, tmp_path):
    result = mpibed(
        "run", write_cases(tmp_path, a=PASSING), "--backend", "local", "--markdown", "/dev/stdout"
    )
    assert result.stdout.count("## mpibed: 1 run: 1 passed") == 1


def test_targets_and_schema():
    listing = invoke("targets").output
    assert all(
        name in listing for name in ("python@SERIES", "python+comm-info-dropped", "openmpi@5.0.3", "system")
    )
    assert sorted(json.loads(invoke("schema").output)["required"]) == ["expect", "run", "title"]


@pytest.mark.parametrize("arguments", [["--help"], ["check", "."]])
def test_light_commands_import_nothing_heavy(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "mpibed", *arguments]
    result = subprocess.run(command, cwd=write_cases(tmp_path, a=PASSING), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in imported
    assert not imported & {"docker", "pytest", "rattler", "numpy", "jinja2"}
