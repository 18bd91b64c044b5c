"""pml and btl selection, against records of real releases and Open MPI's rules."""

import json
from pathlib import Path

import pytest

from mpibed_runtime.pml.ucx_support import resources
from mpibed_runtime.topology.node import Nic, Node

ORACLE = json.loads((Path(__file__).parents[1] / "oracle" / "selection.json").read_text())
RECORDS = [record for record in ORACLE["records"] if record["framework"] == "pml/btl"]

# Rank 0 sends to everyone, under the error handler that a C program has.
GREET = """
import mpi4py
mpi4py.rc.errors = "fatal"
from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0:
    for peer in range(1, world.size):
        world.Send(b"", peer)
else:
    world.Recv(bytearray(), 0)
"""
FILES = {"p.py": GREET}


def bids(run, framework, subject=""):
    decision = next(
        each
        for each in run.decisions
        if 0 in each.ranks and (each.framework, each.subject) == (framework, subject)
    )
    return {bid.component: bid.priority for bid in decision.bids}


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: f"{record['version']} {record['inputs']}")
def test_oracle(mpi, record):
    inputs, observed = record["inputs"], record["observed"]
    options = " ".join(f"--mca {name} '{value}'" for name, value in inputs["mca"].items())
    script = f"mpirun --host {inputs['hosts']} --bind-to none {options} python p.py"
    run = mpi(script, FILES, {"nodes": 2}, f"python@{record['version'][:3]}", check=False)
    assert (run.exit, run.ranks[0]["pml"]) == (observed["exit"], observed["pml"])
    if observed["pml"]:
        assert bids(run, "pml")[observed["pml"]] == observed["pml_priority"]
    # That build has btl/smcuda, which stands in for vader.
    btl = json.loads(json.dumps(observed["btl_from_rank0_to"]).replace("smcuda", "vader"))
    # When start-up fails on every rank, another may end the job before rank 0 has got that far.
    assert run.ranks[0]["btl"] == btl or (inputs["mca"].get("btl") == "tcp" and not run.ranks[0]["btl"])
    for phrase in ("unable to reach each other", "BTL is no longer available", "No components were able"):
        assert (phrase in run.stderr) == (phrase in observed.get("error", ""))


@pytest.mark.parametrize(
    ("kind", "options", "winner", "expected"),
    [
        ("infiniband", "", "ucx", {"cm": 25, "ob1": 20, "ucx": 51}),
        ("omnipath", "--mca pml_ucx_priority 99", "cm", {"cm": 40, "ob1": 20, "ucx": 19}),
        (
            "omnipath",
            "--mca osc_ucx_devices 'mlx*,hfi?' --mca mtl ofi",
            "ucx",
            {"cm": 25, "ob1": 20, "ucx": 51},
        ),
        ("efa", "", "cm", {"cm": 25, "ob1": 20, "ucx": None}),
        ("ethernet", "--mca pml_ucx_tls any", "ob1", {"cm": None, "ob1": 20, "ucx": 19}),
        (
            "ethernet",
            "--mca pml_ucx_tls ^rc_verbs --mca pml_ucx_devices any",
            "ucx",
            {"cm": None, "ob1": 20, "ucx": 51},
        ),
        ("infiniband", "--mca pml ob1,ucx", "ob1", {"cm": None, "ob1": 20, "ucx": None}),
    ],
)
def test_bids(mpi, kind, options, winner, expected):
    run = mpi(f"mpirun -n 1 {options} python p.py", FILES, {"nics": {"hs0": {"kind": kind}}})
    assert bids(run, "pml") == expected
    assert run.ranks[0]["pml"] == winner
    assert (run.ranks[0]["mtl"] is not None) == (run.ranks[0]["nic"] is not None) == (winner == "cm")


@pytest.mark.parametrize("options", ["", "--mca pmix_base_collect_data 0"])
def test_ranks_that_selected_different_pmls_fail_to_start(mpi, options):
    script = f"mpirun {options} -n 1 env OMPI_MCA_pml=ucx python p.py : -n 1 env OMPI_MCA_pml=ob1 python p.py"
    run = mpi(script, FILES, {"nics": {"ib0": {"kind": "infiniband"}}}, check=False)
    assert run.exit == 14
    assert ",1],1] selected pml ob1, but peer [[" in run.stderr
    assert ",1],0] on n1 selected pml ucx" in run.stderr
    assert "selected pml ucx, but" not in run.stderr


def test_an_unknown_mtl_only_rules_out_cm(mpi):
    run = mpi("mpirun -n 1 --mca mtl bogus python p.py", FILES)
    assert "A requested component was not found" in run.stderr
    assert run.ranks[0]["pml"] == "ob1"


def test_asking_for_a_real_component_that_is_not_modelled_is_a_skip(mpi):
    run = mpi("mpirun -n 1 --mca btl self,openib python p.py", FILES, check=False)
    assert run.outcome == "skipped"
    assert "btl/openib" in run.reason


def test_verbose_lines(mpi):
    levels = " ".join(f"--mca {name}_verbose 10" for name in ("pml_base", "btl_base", "mtl_base", "pml_ucx"))
    script = f"mpirun -n 2 {levels} --mca pml_ob1_priority 45 python p.py"
    run = mpi(script, FILES, {"nics": {"opa0": {"kind": "omnipath"}}})
    for line in (
        "select: initializing pml component ucx",
        "rc_verbs/hfi1_0:1: matched transport list but not device list",
        "tcp/opa0: did not match transport list",
        "support level is transports only",
        "returning priority 19",
        "mca:base:select:(  mtl) Query of component [psm2] set priority to 40",
        "mca:base:select:(  mtl) Selected component [psm2]",
        "select: init of component sm returned success",
        "selected ob1 best priority 45",
        "select: component ob1 selected",
        "check:select: checking my pml ob1 against process [[",
        "mca: bml: Using sm btl for send to [[",
    ):
        assert line in run.stderr
    assert bids(run, "btl", "peers on this node") == {"self": None, "sm": 65536, "tcp": 100}


def test_btls_of_equal_exclusivity_are_all_kept_and_remote_peers_are_added_on_first_use(mpi):
    run = mpi("mpirun --host n1:2,n2 --mca btl_tcp_exclusivity 65536 python p.py", FILES, {"nodes": 2})
    assert run.ranks[0]["btl"] == {"0": ["self"], "1": ["sm", "tcp"], "2": ["tcp"]}
    assert run.ranks[2]["btl"] == {"2": ["self"]}


@pytest.mark.parametrize(("series", "level"), [("5.0", 1), ("4.1", 3)])
def test_only_the_newer_series_reads_the_thread_level_from_the_environment(mpi, series, level):
    program = "from mpi4py import MPI; print(MPI.Query_thread())"
    script = f"OMPI_MPI_THREAD_LEVEL=MPI_THREAD_FUNNELED mpirun -n 1 python -c '{program}'"
    assert mpi(script, target=f"python@{series}").stdout == f"{level}\n"


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        ({"UCX_TLS": "tcp,self"}, {"self/memory", "tcp/eth0", "tcp/ib0", "tcp/lo"}),
        ({"UCX_TLS": "ud_v,sm"}, {"ud_verbs/mlx5_0:1", "sysv/memory", "posix/memory", "cma/memory"}),
        ({"UCX_TLS": "^ib,sm", "UCX_NET_DEVICES": "eth0"}, {"self/memory", "tcp/eth0"}),
    ],
)
def test_ucx_own_variables_narrow_its_resources(environ, expected):
    node = Node("n1", (Nic("eth0", "ethernet", "10.0.0.1/24"), Nic("ib0", "infiniband", "10.0.1.1/24")))
    assert {f"{each.transport}/{each.device}" for each in resources(node, environ)} == expected
