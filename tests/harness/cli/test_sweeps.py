"""`matrix`, `--matrix`, `--repeat` and `--seed`, as the commands and the API take them."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.version import Version

import mpibed
from mpibed.support.combinations import assignments, parse_matrix
from mpibed.targets.base import Traits
from mpibed.targets.python import PythonTarget
from tests.harness.support import PASSING, case_of, invoke, runs_in, write_cases

SWEEP = """
title: It takes four ranks and the ring
affected: "<5.0.3"
matrix: {NP: [16, 1, 4], ALGORITHM: [ring, "a,b"]}
run: if [ "$NP $ALGORITHM" = "4 ring" ]; then echo bad; else echo good; fi
symptom: {stdout: {lines: [bad]}}
expect: {stdout: {lines: [good]}}
"""
# It counts its attempts in a file, and every third is red.
EVERY_THIRD = """
title: t
run: echo >>$COUNT; echo $(($(wc -l <$COUNT) % 3)) $MPIBED_SEED | tee seen
symptom: {stdout: {matches: "^0"}}
expect: {stdout: {matches: "^[12]"}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *options):
        write_cases(tmp_path, c=text)
        result = invoke("run", "c.yaml", "--backend=local", "--json=r.json", *options)
        result.runs = runs_in(tmp_path / "r.json") if result.exit_code != 2 else None
        return result

    return run


def test_a_predicted_bug_need_show_in_only_one_combination(run, tmp_path):
    result = run(SWEEP, "--predict=reproduced", "--junit=r.xml")
    assert result.exit_code == 0
    assert [each["matrix"] for each in result.runs][:2] == [
        {"NP": "16", "ALGORITHM": "ring"},
        {"NP": "16", "ALGORITHM": "a,b"},
    ]
    assert "reproduced when NP is 4 and ALGORITHM is ring; otherwise fixed." in result.output
    names = [test.get("name") for test in ElementTree.parse(tmp_path / "r.xml").iter("testcase")]
    assert names[1] == 'c[python][NP=16,ALGORITHM="a,b"]'
    words = shlex.split(result.runs[1]["rerun"])
    assert invoke(*words[words.index("run") :], "--json=again.json").exit_code == 0
    assert [each["matrix"] for each in runs_in(tmp_path / "again.json")] == [result.runs[1]["matrix"]]


@pytest.mark.parametrize(
    ("options", "statuses"),
    [
        ("--matrix NP=1,4 -k ring", "pass fail"),
        ("-k NP=1 --predict reproduced", "fail fail"),
        ("--matrix NP=1,2 --predict reproduced --shard 1/4", "fail"),
    ],
)
def test_a_sweep_can_fail_either_prediction(run, options, statuses):
    result = run(SWEEP, *options.split())
    assert (result.exit_code, [each["status"] for each in result.runs]) == (1, statuses.split())


def test_shards_agree_with_the_whole_and_merge_in_order(run, tmp_path):
    for shard in "12":
        options = ["--predict=reproduced", "--matrix=ALGORITHM=ring", f"--shard={shard}/2"]
        assert run(SWEEP, *options).exit_code == 0
        (tmp_path / "r.json").rename(f"{shard}.json")
    said = invoke("report", "2.json", "1.json").output
    assert ["target", "ALGORITHM", "NP=16", "NP=1", "NP=4"] in map(str.split, said.splitlines())
    assert "NP decides the outcome: reproduced when NP is 4; otherwise fixed." in said


def test_values_are_text_on_every_node_and_are_not_masked(run):
    text = "title: t\ncluster: {nodes: 2}\nmatrix: {V: [010, '$(id) x']}\nrun: ssh n2 printenv V\nexpect: {}"
    assert [each["stdout"] for each in run(text).runs] == ["010\n", "$(id) x\n"]


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ("{A: []}", [], "c.yaml:4: matrix.A: has no values"),
        ("{A: [1, 1]}", [], "twice"),
        ("{a-b: [1]}", [], "cannot name a variable"),
        ("{HOME: [1]}", [], "sets this variable itself"),
        (str({f"V{n}": list(range(10)) for n in range(30)}), [], "past the limit of 1,000"),
        (str({"A": list(range(600))}), ["--matrix=B=1,2"], "1,200 combinations"),
        ("{}", ["--matrix=NP"], "takes NAME=A,B"),
        ("{}", ["--matrix=NP=2,"], "a value is missing"),
        ("{A: 1}", ["--env=A=2"], "both passed and in the matrix"),
        ("{}", ["--repeat=10001"], "10000"),
        ("{}", ["--timeout=nan"], "seconds above 0"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(run, matrix, options, message):
    result = run(f"{PASSING}matrix: {matrix}", *options)
    assert (result.exit_code, message in result.output) == (2, True), result.output


@pytest.mark.parametrize("value", ["", " a ", "a,b", '"', 'a"b', '"a",', "a\nb", "é=\\"])
def test_any_value_can_be_typed_as_it_is_shown(value):
    assert parse_matrix([*assignments({"V": value}), "V= 2 , 4"]) == {"V": [value, "2", "4"]}


def test_run_case_gives_the_combination_that_decides():
    run = mpibed.run_case(case_of(SWEEP), backend="local", matrix={"NP": [1, 4]})
    assert (run.outcome, run.matrix) == ("reproduced", {"NP": "4", "ALGORITHM": "ring"})


def test_explain_chooses_a_combination_and_record_asks_for_one(tmp_path):
    case = write_cases(tmp_path, c=SWEEP) / "c.yaml"
    said = invoke("explain", case, "--backend=local", "--matrix=NP=1,4").output
    assert said.startswith("c with NP=4 ALGORITHM=ring")
    result = invoke("new", case, "--record", "python@4.1", "python", "--backend=local")
    assert (result.exit_code, "6 combinations, and this takes one" in result.output) == (2, True)


def test_pytest_names_and_settles_each_combination(pytester):
    pytester.makefile(".yaml", c=SWEEP + "defect: comm-info-dropped")
    result = pytester.runpytest("c.yaml", "--mpi-backend=local", "-v", "-k", "dropped and [NP:1] and ring")
    result.assert_outcomes(passed=1)
    assert "c[python+comm-info-dropped][NP=1,ALGORITHM=ring] PASSED" in result.stdout.str()


def test_repeat_counts_and_the_first_failing_seed_is_the_one_to_replay(run, tmp_path):
    result = run(EVERY_THIRD, f"--env=COUNT={tmp_path}/n", "--repeat=7", "--seed=10", "--predict=reproduced")
    (each,) = result.runs
    assert (each["attempts"], each["reproductions"], each["seed"], each["stdout"]) == (7, 2, 12, "0 12\n")
    assert each["interval"] == pytest.approx([0.0367, 0.7096], abs=1e-4)
    assert "reproduced in 2 of 7 (29%; 95% interval 4% to 71%); failing seed 12" in result.output
    assert ("--seed 12" in each["rerun"], "--repeat" in each["rerun"]) == (True, False)


def test_the_key_repeat_stops_at_red_and_gives_no_rate(run, tmp_path):
    (each,) = run(f"{EVERY_THIRD}repeat: 7", f"--env=COUNT={tmp_path}/n").runs
    assert (each["attempts"], each["reproductions"], each["interval"], each["seed"]) == (3, 1, None, None)


def test_a_case_with_no_symptom_gets_its_rate_of_failure(run, tmp_path):
    text = EVERY_THIRD.replace("symptom", "# symptom")
    assert "failed in 1 of 3 (33%" in run(text, f"--env=COUNT={tmp_path}/n", "--repeat=3").output


def test_a_seed_is_said_to_have_no_effect_on_a_real_mpi(run, monkeypatch):
    monkeypatch.setattr(PythonTarget, "traits", lambda *_: Traits("real", Version("5.0.10")))
    result = run(PASSING.replace("echo fine", "echo fine$MPIBED_SEED"), "--seed=1")
    assert (result.exit_code, result.runs[0]["seed"]) == (0, None)
    assert "--seed has no effect on python" in result.output


def test_the_sweep_of_the_manual(tmp_path):
    page = (Path(__file__).parents[3] / "docs/use/sweeps.md").read_text()
    write_cases(tmp_path, lost=re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    result = invoke("run", tmp_path, "--predict=reproduced", "--backend=local")
    assert (result.exit_code, re.search("Sweep of [^`]*", page)[0] in result.output) == (0, True)
