import random

import msgspec
import pytest

from mpibed.authoring.script import launches, spelled_out
from mpibed.authoring.shrink import moved, prepare_shrunk, shrink, write_shrunk
from mpibed.case.loading import dump_case, load_case, parse_case
from mpibed.support.errors import UsageError
from mpibed.support.paths import bundled
from mpibed_runtime.topology import load, to_xml
from tests.harness.support import case_of, invoke, made_up_run, write_cases

ORIGINAL = load_case(bundled("cases") / "osc/osc-ucx-on-omnipath.yaml")
PADDING = (
    "--mca btl_base_verbose 0 --mca coll_tuned_priority 31 -x A=1 -x B=2 --bind-to none --oversubscribe "
    "--mca mpi_yield_when_idle 1 --map-by slot --mca pml_ob1_priority 21 --report-bindings"
)


def test_a_padded_founding_case_shrinks_back(mpibed, tmp_path):
    padded = msgspec.structs.replace(
        ORIGINAL,
        run=f"export C=3\nD=4 mpirun --host n1,n2,n3,n4 -n 2 {PADDING} python get.py",
        cluster=msgspec.structs.replace(ORIGINAL.cluster, nodes=4),
    )
    (tmp_path / "padded.yaml").write_text(dump_case(padded))

    done = mpibed("shrink", "padded.yaml", "-o", "out/small.yaml", "--backend", "local")

    assert done.returncode == 0, done.stderr
    small = load_case(tmp_path / "out/small.yaml")
    assert small.run.startswith("mpirun")
    assert len(launches(small.run)[0].options) <= len(launches(ORIGINAL.run)[0].options)
    assert small.cluster.nodes in (1, 2)
    assert (small.symptom, small.expect) == (ORIGINAL.symptom, ORIGINAL.expect)
    assert mpibed("run", "out/small.yaml", "--backend", "local").returncode == 0


def shrunk(tmp_path, text, needed):
    case = parse_case(f"title: t\nexpect: {{}}\n{text}".encode(), tmp_path / "c.yaml")
    return shrink(case, needed, lambda case, what: None)


def test_nodes_go_from_hostfiles_and_take_their_ranks_along(tmp_path):
    text = """
cluster: {nodes: {a: {}, b: {nics: {x0: {}, x1: {}}}, c: {smsc: []}}, user: root}
files: {hosts: "a slots=2\\nb slots=2\\nc slots=2\\n", a.conf: "x = 1\\ny = 2\\n", unused: ""}
run: mpirun -n 6 --hostfile hosts --tune a.conf true
"""

    def needed(case):
        hosts = case.files.get("hosts", "")
        return (
            f"-n {2 * hosts.count('slots')} --hostfile hosts --tune" in case.run
            and "y = 2" in case.files.get("a.conf", "")
            and "b" in hosts
            and "x1" in (case.cluster.nodes["b"].nics or {})
        )

    case = shrunk(tmp_path, text, needed)
    assert case.files == {"hosts": "b slots=2\n", "a.conf": "y = 2\n"}
    assert msgspec.to_builtins(case.cluster) == {"nodes": {"b": {"nics": {"x1": {}}}}}


def test_slots_shrink_together_when_the_bug_needs_them_equal(tmp_path):
    text = "cluster: {nodes: 2}\nrun: mpirun --host=n1:8,n2:8 true"
    case = shrunk(tmp_path, text, lambda case: any(f"n1:{n},n2:{n} " in case.run for n in range(3, 9)))
    assert case.run == "mpirun --host=n1:3,n2:3 true"


def ranks_fit(case):
    """Stand for a bug that needs two ranks on each of two nodes, and no mapping but the default."""
    launch = launches(spelled_out(case.run))[0]
    names = {option.name for option in launch.options}
    hosts = "".join(launch.values("host"))
    forced = "oversubscribe" in names and launch.values("np") == ["4"]
    fits = "n1:2,n2:2" in hosts or (forced and "n1" in hosts and "n2" in hosts)
    return fits and launch.values("np") in ([], ["4"]) and ("map-by" in names) == ("rank-by" in names)


@pytest.mark.parametrize(
    "script",
    [
        "mpirun --host n1:2,n2:2,n3:2,n4:2 -n 4 --oversubscribe true",
        "mpirun --map-by node --host n1:2,n2:2 --rank-by slot true",
        'O="-x A --mca a b --host n1:2,n2:2"; export A=1 && mpirun $O true',
    ],
)
def test_padding_goes_even_where_one_part_props_up_another(tmp_path, script):
    case = shrunk(tmp_path, f"cluster: {{nodes: 4}}\nrun: {script}", ranks_fit)
    assert (case.run, case.cluster.nodes) == ("mpirun --host n1:2,n2:2 true", 2)


def test_with_no_good_target_another_failure_is_not_the_symptom(mpibed, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "title: t\nfiles: {p: 'exit 3'}\nrun: sh p\nsymptom: {exit: nonzero}\nexpect: {}"
    )
    assert (
        mpibed("shrink", "c.yaml", "--target", "python", "-o", "s.yaml", "--backend", "local").returncode == 0
    )
    assert load_case(tmp_path / "s.yaml").files == {"p": "exit 3"}


def test_a_case_that_is_not_reproduced_shows_which_check_fails(mpibed, tmp_path):
    (tmp_path / "c.yaml").write_text("title: t\nrun: exit 4\nsymptom: {exit: 3}\nexpect: {}")
    done = mpibed("shrink", "c.yaml", "--target", "python", "-o", "s.yaml", "--backend", "local")
    assert (done.returncode, "symptom.exit" in done.stderr) == (1, True)


def test_only_an_unedited_result_of_shrinking_is_replaced(tmp_path):
    small = msgspec.structs.replace(ORIGINAL, path=tmp_path / "small.yaml")
    write_shrunk(small, ORIGINAL)
    prepare_shrunk(small.path, ORIGINAL, [])
    small.path.write_text(dump_case(msgspec.structs.replace(small, run="the user's own work")))
    with pytest.raises(UsageError, match="has been edited"):
        prepare_shrunk(small.path, ORIGINAL, [])


def test_a_case_written_elsewhere_still_finds_its_defect(tmp_path):
    (tmp_path / "mine.py").touch()
    case = msgspec.structs.replace(ORIGINAL, path=tmp_path / "c.yaml", defect="./mine.py")
    assert moved(case, tmp_path / "out/c.yaml").defect == "../mine.py"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "small.yaml", "--target", "python", "--repeat", "1"], 1, "nothing to shrink"),
        (["-o", "case.yaml"], 2, "names the case itself"),
        (["-o", "small.yaml", "--target", "python+comm-info-dropped"], 5, "does not name the defect"),
    ],
)
def test_refusals(mpibed, tmp_path, arguments, status, message):
    (tmp_path / "case.yaml").write_text(dump_case(ORIGINAL))
    done = mpibed("shrink", "case.yaml", "--backend", "local", *arguments)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
    assert not (tmp_path / "small.yaml").exists()


def test_a_case_written_elsewhere_still_finds_a_nodes_topology_and_cannot_leave_its_copies(tmp_path):
    (tmp_path / "node.xml").write_text(to_xml(load("core:2 pu:1")))
    case = case_of("cluster: {nodes: {a: {topology: node.xml}}}", tmp_path)
    assert moved(case, tmp_path / "out/c.yaml").cluster.nodes["a"].topology == "../node.xml"
    with pytest.raises(UsageError, match="copies files from beside it"):
        moved(case_of("copy: [node.xml]", tmp_path), tmp_path / "out/c.yaml")


def test_a_race_keeps_what_it_needs_and_gets_the_repeats_that_show_it(tmp_path, monkeypatch):
    rng = random.Random(3)

    def run_case(case, target, backends, env, options):
        has_it = target.name == "python@4.1" and "NEEDED=1" in case.run and "4" in case.matrix["NP"]
        outcome = "reproduced" if has_it and rng.random() < 0.2 else "fixed"
        return made_up_run(target=target.name, outcome=outcome, matrix={"NP": "4"})

    monkeypatch.setattr("mpibed.authoring.races.run_case", run_case)
    text = "title: t\nrun: A=1 NEEDED=1 B=1 true\nmatrix: {NP: [2, 4]}\nsymptom: {exit: 1}\nexpect: {}"
    write_cases(tmp_path, c=text)
    targets = ["--target=python@5.0", "--target=python@4.1"]
    said = invoke("shrink", tmp_path / "c.yaml", *targets, "-o", tmp_path / "s.yaml").output
    small = load_case(tmp_path / "s.yaml")
    assert (small.run, small.matrix) == ("NEEDED=1 true", {"NP": "4"})
    assert 0.8**small.repeat < 0.05
    assert "The result is a race" in said
    assert "confidence" in said
