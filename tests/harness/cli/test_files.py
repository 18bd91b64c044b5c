"""No command loses a file of the user's, leaves a case out in silence, or reads without bound."""

import json
import os
from pathlib import Path

import pytest

from mpibed.results.budget import Budget, size_of
from mpibed.support import limits
from tests.harness.support import FAILING, PASSING, invoke, made_up_run, runs_in, write_cases

RELEASED = Path(__file__).parents[1] / "released"
RUN = ["run", "c.yaml", "--backend=local"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cases(tmp_path, c=PASSING + "copy: [prog.py, empty]")
    for name, text in {"prog.py": "a week of work", "notes.md": "# Notes", "empty": ""}.items():
        Path(name).write_text(text)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "report r.json --html r.json",
        "report r.json --json link",
        "report r.json --json hard",
        "run c.yaml --json prog.py",
        "run c.yaml --junit empty",
        "run c.yaml --markdown notes.md",
        "run c.yaml --html r.json",
        "run c.yaml --json same --html ./SAME",
        "exec --json r.json -- cat r.json",
        "shrink c.yaml -o prog.py",
        "shrink c.yaml -o notes.md",
    ],
)
def test_an_output_never_replaces_an_input_or_other_work(arguments):
    invoke(*RUN, "--json", "r.json")
    Path("link").symlink_to("r.json")
    os.link("r.json", "hard")
    before = contents()
    assert (invoke(*arguments.split()).exit_code, contents()) == (2, before)


def test_an_earlier_report_is_replaced_and_keeps_its_mode():
    reports = [f"--{kind}=r.{kind}" for kind in ("json", "junit", "html", "markdown")]
    invoke(*RUN, *reports)
    Path("r.json").chmod(0o600)
    assert invoke(*RUN, *reports, "--predict=reproduced").exit_code == 1
    assert (runs_in(Path("r.json"))[0]["status"], Path("r.json").stat().st_mode & 0o777) == ("fail", 0o600)


def test_cases_behind_a_link_are_run_once_and_a_loop_ends():
    write_cases(Path("site"), b=FAILING)
    write_cases(Path("cases"), a=PASSING)
    for name, target in (("site", "../site"), ("again", "../site"), ("loop", ".")):
        Path("cases", name).symlink_to(target)
    assert "2 runs: 1 passed, 1 failed" in invoke("run", "cases", "--backend=local").output
    Path("cases/gone.yaml").symlink_to("nowhere")
    assert invoke("check", "cases").exit_code == 2


@pytest.mark.parametrize(
    ("shards", "said"), [("13", "Shard 2/3 is missing"), ("1234", "Shard 1/3 is repeated"), ("123", None)]
)
def test_every_report_names_a_shard_that_is_missing_or_repeated(shards, said):
    write_cases(Path("cases"), a=PASSING, b=PASSING, c=PASSING)
    for name in shards:
        invoke("run", "cases", "--backend=local", f"--shard={(int(name) - 1) % 3 + 1}/3", f"--json={name}")
    kinds = ("junit", "html", "markdown")
    shown = invoke("report", *shards, *(f"--{kind}={kind}" for kind in kinds)).output
    for text in (shown, *(Path(kind).read_text() for kind in kinds)):
        assert said in text if said else "Shard" not in text


def test_a_case_with_no_symptom_passes_and_is_fixed_only_in_json():
    assert "fixed" not in invoke(*RUN, "--json", "r.json").output
    assert runs_in(Path("r.json"))[0]["outcome"] == "fixed"


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ("requires: {components: [coll/hann]}", 2),
        ("requires: {components: [col/han]}", 2),
        ("requires: {components: [coll/acoll, btl/openib]}", 0),
        ("requires: {components: [coll/hann]}\nfiles: {mca_coll_hann.py: ''}", 0),
        ("symptom: {ranks: {0: {windows: {lacks: rmda}}}}", 2),
    ],
)
def test_a_component_that_no_release_has_is_a_mistake(keys, status):
    write_cases(Path(), c=PASSING + keys)
    result = invoke("check", "c.yaml")
    assert (result.exit_code, "did you mean" in result.output) == (status, status == 2)


def test_report_stops_reading_what_is_endless_or_too_large(monkeypatch):
    monkeypatch.setattr(limits, "RESULTS_BYTES", 4 << 20)
    Path("large.json").write_text(json.dumps({"format": 1, "runs": [], "padding": " " * (5 << 20)}))
    assert "is not a file from" in invoke("report", "/dev/zero").output
    assert "limit of 4 MiB" in invoke("report", "large.json").output


def test_many_long_outputs_are_shortened_and_keep_their_verdicts():
    budget = Budget(1 << 20, 20)
    runs = [
        budget.fit(made_up_run(stdout=f"first{'.' * 300_000}last", outcome="reproduced")) for _ in range(20)
    ]
    assert sum(map(size_of, runs)) < 1 << 20
    assert (runs[0].cut, runs[-1].cut) == ([], ["stdout"])
    assert (runs[-1].outcome, runs[-1].stdout[:5], runs[-1].stdout[-4:]) == ("reproduced", "first", "last")


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_the_files_of_every_release_open_whole(release):
    assert invoke("check", release).exit_code == 0
    options = [f"--{kind}=r.{kind}" for kind in ("json", "junit", "html", "markdown")]
    assert invoke("report", release / "results.json", *options).exit_code == 0
    for before, after in zip(runs_in(release / "results.json"), runs_in(Path("r.json")), strict=True):
        assert before.items() <= after.items()
