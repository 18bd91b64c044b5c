"""From the probe's files to facts. The lines are as 4.1.6 and 5.0.10 offer them."""

import pytest
from packaging.version import Version

from mpibed.cluster import resolve
from mpibed.cluster.spec import ClusterSpec
from mpibed.support.errors import TestbedError
from mpibed.targets._real.facts import read_trace

SELECT = "coll:base:comm_select:"
OB1 = [
    "mca_smsc_base_select: component cma priority=37",
    "mca_smsc_base_select: selected shared-memory single-copy component: cma",
    "select: initializing pml component cm",
    "mca:base:select:(  mtl) Selected component [ofi]",
    "select: init returned failure for component ofi",
    "select: init returned failure for component cm",
    "select: initializing pml component ob1",
    "select: initializing btl component sm",
    "select: init returned priority 20",
    "selected ob1 best priority 20",
    "select: component ob1 selected",
    "select: initializing part component persist",
    "select: init returned priority 1",
    "selected persist best priority 1",
    "mca: bml: Using sm btl for send to [[6092,1],1] on node n1",
    "mca: bml: Using tcp btl for send to [[6092,1],12] on node n2",
    "mca: bml: Using tcp btl for send to [[6092,1],12] on node n2",
]
TABLE = "table\t" + " ".join(["-", "-", "mca_coll_tuned_module_t", *["-"] * 62, "ompi_coll_libnbc_module_t"])


def communicator(name, *records):
    return [
        f"{SELECT} new communicator: {name} (cid 0)",
        "coll:han:comm_query (0/x): comm has only local processes; disqualifying myself",
        f"{SELECT} component not available: han",
        f"{SELECT} component available: tuned, priority: 30",
        f"{SELECT} selecting          sm, priority   0, Disabled",
        f"{SELECT} selecting       tuned, priority  30, Enabled",
        *records,
        "topo:base:comm_select: new communicator: MPI_COMM_WORLD (cid 0)",
    ]


@pytest.fixture
def rank(tmp_path):
    def write(name="job.0", *records, pid=7, started=1, host="n1", bound="", synthetic="", tail=""):
        lines = [f"start\t{started}\t{host}\t{bound}\t{synthetic}"]
        lines += [record if "\t" in record else f"line\t{record}" for record in records]
        (tmp_path / f"{name}.rank").write_text("".join(f"{pid}\t{line}\n" for line in lines) + tail)

    return write


@pytest.fixture
def read(tmp_path):
    return lambda release="5.0.10": read_trace(
        tmp_path, resolve(ClusterSpec(nodes=2), tmp_path), Version(release)
    )


def test_selections_become_facts_and_decisions(rank, read):
    window = ["window\t", "select: component sm selected", *communicator("", TABLE), "osc\t"]
    rank(
        "job.0",
        *OB1,
        *communicator("MPI_COMM_WORLD", TABLE),
        *window,
        "window\t",
        "osc\tmca_osc_pt2pt.so",
        bound="4,5",
    )
    found = read()
    comm = {
        "enabled": ["tuned"],
        "failed": ["sm"],
        "coll": {"allreduce": "tuned", "neighbor_alltoallw_init": "libnbc"},
    }
    assert found.job.ranks[0] == {
        "rank": 0,
        "host": "n1",
        "cpus": [4, 5],
        "smsc": "cma",
        "pml": "ob1",
        "btl": {"1": ["sm"], "12": ["tcp"]},
        "comms": {"world": comm, "1": comm},
        "windows": ["sm", "pt2pt"],
    }
    assert not found.unseen
    bids = {(each.framework, each.subject): each.bids for each in found.job.decisions[0]}
    assert bids["pml", ""] == [("cm", None, "it declined"), ("ob1", 20, "")]
    assert bids["coll", "world"] == [("han", None, "comm has only local processes"), ("tuned", 30, "")]


@pytest.mark.parametrize("lines", [["provider: hs3"], ["provider: tcp;ofi_rxm", "provider:domain: hs3"]])
def test_the_nic_in_both_series(rank, read, lines):
    nic = [f"mtl_ofi_component.c:368: mtl:ofi:{line}" for line in lines]
    rank("job.0", *OB1[:4], *nic, "select: init returned priority 25", "selected cm best priority 25")
    assert read().job.ranks[0].items() >= {"pml": "cm", "mtl": "ofi", "nic": "hs3"}.items()


def test_variables_are_the_users_and_not_the_launchers(rank, read):
    settings = [
        "btl=self,tcp (environment)",
        "orte_launch=1 (environment)",
        "pml=ob1 (file (/a (b)/c.conf:2))",
    ]
    rank("job.0", *(f"variable\t{setting}" for setting in settings))
    assert read().job.variables == {"btl": ("self,tcp", "environment"), "pml": ("ob1", "file")}


def test_what_a_build_hides_is_declared(rank, read):
    rank("job.0", OB1[2], "selected cm best priority 25", *communicator("MPI_COMM_SELF"))
    assert read().unseen == {"comms.*.coll", "windows", "smsc", "mtl", "nic"}


def test_facts_are_the_last_jobs_and_signals_any_jobs(rank, read, tmp_path):
    rank("z.first@1.0", pid=5)
    rank("a.0", pid=6, started=2, host="n2", tail="6\tline\tselected ob1 best prio")
    rank("a.1", started=3, synthetic="pack:1 core:2 pu:1")
    for death in ("n1.5.11", "n1.6.6", "n2.99.13"):  # only the first is a rank
        (tmp_path / f"{death}.death").touch()
    (tmp_path / "a.2.rank").touch()
    found = read()
    assert found.signals == {"SIGSEGV"}
    assert found.job.ranks == {
        0: {"rank": 0, "host": "n2", "cpus": list(range(8))},
        1: {"rank": 1, "host": "n1", "cpus": [0, 1]},
    }


def test_an_mpirun_that_started_no_rank_is_the_last_job(rank, read, tmp_path):
    rank("job.0", started=20)
    (tmp_path / "n1.7.11.death").touch()
    (tmp_path / "n1.5.launcher").write_text("10\n")
    assert list(read().job.ranks) == [0]
    (tmp_path / "n1.9.launcher").write_text("30\n")
    assert (read().job.ranks, read().signals) == ({}, {"SIGSEGV"})


def test_another_library_in_a_rank_is_an_error(rank, read):
    rank("job.3", "library\tOpen MPI v5.0.10, package: Open MPI")
    assert read("5.0.10").job
    with pytest.raises(TestbedError, match=r"rank 3 on n1 loaded 'Open MPI v5.0.10', not Open MPI 5.0.1\b"):
        read("5.0.1")


def test_records_lost_to_a_full_disk_are_an_error(read, tmp_path):
    (tmp_path / "job.0.rank.cut").touch()
    with pytest.raises(TestbedError, match="disk"):
        read()
