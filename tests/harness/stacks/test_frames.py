"""The check `frames`, and how stacks are folded and merged."""

import pytest

from mpibed.case.model import Members
from mpibed.results.evidence import Evidence
from mpibed.results.stacks import RUNTIME, Frame, Stack, describe, masked_stack
from mpibed.running.stacks.merging import folded, merged
from mpibed.support.errors import UsageError
from mpibed.verdict.frames import check_frames
from tests.harness.support import case_of

MAIN = Frame(function="main", file="src/p.c", line=9, binary="p", own=True)


def stack_of(*frames, kind="crash", rank=0):
    frames = [
        each if isinstance(each, Frame) else Frame(function=each, binary="libmpi.so") for each in frames
    ]
    return Stack(
        kind=kind, cause="SIGSEGV", ranks=(rank,), hosts=(f"n{rank // 2 + 1}",), frames=tuple(frames)
    )


def answers(name, *stacks, **fields):
    """Return whether `contains` holds, and whether `lacks` does."""
    evidence = Evidence(1, False, "", "", stacks=stacks, **fields)
    return [each.holds for each in check_frames(Members(contains=name, lacks=name), evidence)]


@pytest.mark.parametrize(
    ("frame", "matching", "others"),
    [
        ("mca_pml_ob1_send.isra.0", ["mca_pml_ob1_send", "mca_pml_*", "libmpi.so"], ["mca_pml_ob1", "send"]),
        ("PMPI_Recv", ["MPI_Recv", "PMPI_Recv"], ["MPI_Irecv", "mpi_recv"]),
        ("int ns::get<int>(std::vector<int>&) [clone .cold]", ["ns::get", "get"], ["int", "vector", "cold"]),
        ("grid::operator[](int)", ["grid::operator[]"], ["grid"]),
        ("__work_MOD_smash", ["smash", "SMASH"], ["work"]),
        (MAIN, ["p.c", "src/p.c", "p.c:9"], ["p.c:90", "p.c:1", "q.c"]),
        (Frame(function="Comm.recv", file="api/p2p.py", binary=RUNTIME), ["MPI_Recv", "recv"], ["MPI_Send"]),
    ],
)
def test_the_ways_to_name_a_frame(frame, matching, others):
    assert [name for name in matching if answers(name, stack_of(frame)) != [True, False]] == []
    assert [name for name in others if answers(name, stack_of(frame)) != [False, True]] == []


def test_what_cannot_be_told_is_undecided():
    undecided = [None, None]
    assert answers("f") == [False, True]  # nothing crashed
    assert answers("f", missing_stacks="no stack") == undecided
    assert answers("f", stack_of("g"), missing_stacks="another rank has none") == undecided
    assert answers("f", stack_of("f"), missing_stacks="another rank has none") == [True, False]
    assert answers("f", stack_of(Frame(binary="stripped", own=True))) == undecided
    assert answers("mca_coll_han_bcast", stack_of(MAIN), has_internal_frames=False) == undecided
    assert answers("mca_coll_han_bcast", stack_of(MAIN)) == [False, True]


@pytest.mark.parametrize("check", ["{}", "{contains: ''}", "{contains: ['*']}", "{matches: x}"])
def test_a_check_that_could_not_fail_is_refused(check):
    with pytest.raises(UsageError, match="frames"):
        case_of(f"symptom: {{frames: {check}}}")


def test_ranks_merge_wherever_each_is_in_the_progress_engine():
    moments = [["sched_yield", "opal_progress"], ["", "mca_btl_sm_component_progress", "opal_progress"], []]
    waiting = [
        stack_of(*each, "PMPI_Recv", MAIN, kind="hang", rank=rank) for rank, each in enumerate(moments)
    ]
    elsewhere = stack_of(
        "PMPI_Recv", Frame(function="main", file="src/p.c", line=20, own=True), kind="hang", rank=3
    )
    assert describe(merged(map(folded, [*waiting, elsewhere]))).splitlines() == [
        "Ranks 0-2 on n1, n2: stuck",
        "       ... 2 frames of the progress engine",
        "  #2   PMPI_Recv in libmpi.so",
        "  #3   main at src/p.c:9",
        "Rank 3 on n2: stuck",
        "  #0   PMPI_Recv in libmpi.so",
        "  #1   main at src/p.c:20",
    ]


def test_ranks_merge_in_either_half_of_the_loop_of_mpich_s_probe():
    halves = [
        ["MPIDI_NM_progress.constprop.0", "MPID_Progress_test.constprop.0"],
        ["MPIDI_NM_progress.constprop.0", "MPIDI_OFI_do_iprobe.constprop.0", "MPIDI_NM_mpi_iprobe"],
        ["MPIDIG_mpi_improbe"],
    ]
    stacks = [stack_of(*each, "PMPI_Probe", MAIN, kind="hang", rank=rank) for rank, each in enumerate(halves)]
    assert [stack.ranks for stack in merged(map(folded, stacks))] == [(0, 1, 2)]


def test_a_crash_in_the_progress_engine_stays_in_sight():
    stack = folded(
        stack_of("ucp_worker_progress", "mca_pml_ucx_progress", "opal_progress", "PMPI_Wait", MAIN)
    )
    assert [frame.folded for frame in stack.frames] == [False, True, True, False, False]


def test_a_recursion_is_shown_once():
    lines = describe([stack_of("leaf", *["even", "odd"] * 50, MAIN)]).splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["leaf", "even", "odd", "98", "main"]
    assert lines[-1].split()[0] == "#101"


def test_secrets_stay_out_of_stacks():
    stack = stack_of(Frame(function="f", file="/s3cret/p.c", line=1, binary="s3cret"))
    assert "s3cret" not in repr(masked_stack(stack, ["s3cret"]))
