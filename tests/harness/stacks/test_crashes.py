"""Stacks of crashes and hangs on the runtime. `test_real` has the same on real MPIs."""

import pytest

from mpibed.running.options import Options
from mpibed.running.stacks import library
from mpibed.support.errors import TestbedError
from tests.harness.host import skip_without
from tests.harness.stacks.programs import line, own_lines, run_failing, shown
from tests.harness.support import run_of

pytestmark = [skip_without("preloading"), skip_without("addr2line")]

PYTHON_CRASH = """
cluster: {nodes: 2}
timeout: 120
files:
  prog.py: |
    import ctypes
    from mpi4py import MPI
    def read(address):
        return ctypes.string_at(address)
    if MPI.COMM_WORLD.rank == 1:
        read(8)
run: mpirun --host n1,n2 python prog.py
"""


def test_each_kind_of_crash_has_its_lines(tmp_path):
    kinds = "segv overflow abort null thread thread-overflow"
    run = run_failing(tmp_path, f"for how in {kinds}; do mpirun -n 1 ./p $how; echo $?; done; rm p")
    assert run.stdout.split()[2::3] == ["139", "139", "134", "139", "139", "139"]
    segv, overflow, abort, null, thread, thread_overflow = run.stacks
    assert segv.heading == "Rank 0 on n1: SIGSEGV (address 0x0 is not mapped)"
    assert own_lines(segv) == [f"boom {line('boom')}", f"main {line('segv')}"]
    assert (abort.cause, own_lines(abort)) == ("SIGABRT", [f"main {line('abort')}"])
    assert "abort" in [frame.function for frame in abort.frames]
    assert (null.frames[0].address, own_lines(null)) == (0, [f"main {line('null')}"])
    assert (thread.thread, [frame.function for frame in thread.frames]) == (True, ["boom", "worker"])
    for stack, outermost in ((overflow, "main"), (thread_overflow, "worker")):
        assert (stack.detail, stack.frames[-1].function) == ("stack overflow", outermost)
        assert stack.left_out > 1000
    assert not run.stack_notes


def test_only_a_signal_that_kills_is_a_crash(tmp_path):
    run = run_failing(tmp_path, "mpirun -n 1 sh -c 'yes | head -n 1; ./p recover' && ./p alarm")
    (stack,) = run.stacks
    assert (stack.heading, own_lines(stack)) == ("p on n1: SIGALRM", [f"main {line('alarm')}"])


def test_a_python_rank_has_the_lines_of_its_program():
    run = run_of(f"{PYTHON_CRASH}symptom: {{frames: {{contains: [read], lacks: [write]}}}}")
    assert run.outcome == "reproduced", shown(run)
    (stack,) = run.stacks
    assert (stack.ranks, stack.hosts) == ((1,), ("n2",))
    assert own_lines(stack) == ["read prog.py:4", "<module> prog.py:6"]
    assert "Fatal Python error" not in run.stderr


@skip_without("gfortran")
def test_fortran_keeps_its_own_backtrace_and_gets_ours():
    run = run_of("""
        timeout: 120
        files:
          p.f90: |
            subroutine Smash()
              integer, pointer :: p => null()
              p = 1
            end
            call MPI_Init(ierr)
            call Smash()
            end
        run: mpifort p.f90 && mpirun -n 1 ./a.out
        symptom: {signal: SIGSEGV, frames: {contains: [Smash, "p.f90:3", "p.f90:6"]}}
    """)
    assert run.outcome == "reproduced", shown(run)
    assert run.stacks[0].frames[0].line == 3
    assert "Program received signal SIGSEGV" in run.stderr


def test_a_program_without_lines_says_how_to_get_them(tmp_path):
    script = "mpicc -g0 p.c -o bare -pthread; mpirun -n 1 ./bare segv"
    run = run_failing(tmp_path, script, f"symptom: {{frames: {{contains: [boom, '{line('boom')}']}}}}")
    assert [check.holds for check in run.symptom] == [True, None]
    assert (run.outcome, "bare has no source lines. Build it with -g" in run.stack_notes[0]) == (
        "skipped",
        True,
    )


def test_ranks_that_hang_alike_are_shown_once(tmp_path):
    keys = "cluster: {nodes: 2}\nsymptom: {hang: true, frames: {contains: [MPI_Recv]}}"
    run = run_failing(tmp_path, "mpirun --host n1:2,n2:2 sh -c './p deadlock; true'", keys)
    assert run.outcome == "reproduced", shown(run)
    (stack,) = run.stacks
    assert (stack.heading, own_lines(stack)) == ("Ranks 0-3 on n1, n2: stuck", [f"main {line('receive')}"])
    assert stack.frames[0].folded
    assert "Deadlock" in run.hang_report


def test_a_timeout_shows_the_rank_that_is_outside_mpi(tmp_path):
    run = run_failing(tmp_path, "mpirun -n 3 ./p hang", "timeout: 10")
    lines = {stack.ranks: own_lines(stack) for stack in run.stacks}
    assert lines == {(0,): [f"main {line('pause')}"], (1, 2): [f"main {line('receive')}"]}, shown(run)


def test_many_ranks_at_one_place_share_the_lines_of_the_hang_report():
    run = run_of("""
        timeout: 120
        files: {p.py: "from mpi4py import MPI\\nw = MPI.COMM_WORLD\\nw.Barrier() if w.rank else w.recv()"}
        run: mpirun -n 10 --oversubscribe python p.py
        symptom: {hang: true, frames: {contains: [MPI_Barrier, MPI_Recv]}}
    """)
    assert run.outcome == "reproduced", shown(run)
    assert [stack.ranks for stack in run.stacks] == [(0,), tuple(range(1, 10))]
    assert "  rank 0 on n1: in recv, at p.py:3\n" in run.hang_report
    assert "  ranks 1-9 on n1: in Barrier on MPI_COMM_WORLD, at p.py:3\n" in run.hang_report
    assert "    rank 1 waits for a receive from rank 0\n" in run.hang_report


def test_a_singleton_s_deadlock_has_a_stack():
    run = run_of("""
        files: {p.py: "from mpi4py import MPI\\nMPI.COMM_SELF.Recv(bytearray(1))"}
        run: python p.py
        symptom: {frames: {contains: [MPI_Recv, "p.py:2"]}}
    """)
    assert run.outcome == "reproduced", shown(run)


def test_without_a_compiler_frames_are_undecided(monkeypatch):
    def fail(*arguments, **options):
        raise TestbedError("gcc is not installed")

    monkeypatch.setattr(library, "compiled_libraries", fail)
    run = run_of(f"{PYTHON_CRASH}symptom: {{signal: SIGSEGV, frames: {{lacks: read}}}}")
    assert (run.outcome, run.signals) == ("skipped", ["SIGSEGV"])
    assert "stacks need gcc" in run.reason


SANITIZE = Options(sanitize="address")


def test_a_finding_is_never_fixed_and_leaks_are_none(tmp_path):
    script = "mpirun -n 1 ./p leak && echo clean; mpirun -n 1 ./p heap 2>/dev/null || true"
    run = run_failing(tmp_path, script, options=SANITIZE)
    if run.outcome == "skipped" and "libasan" in run.reason:
        pytest.skip(run.reason)
    assert (run.outcome, "clean" in run.stdout) == ("unexpected", True)
    assert run.reason == f"AddressSanitizer reports heap-buffer-overflow in fill at {line('fill')}"
    (stack,) = run.stacks
    assert own_lines(stack) == [f"fill {line('fill')}", f"main {line('heap')}"]
    assert stack.detail.startswith("a write of size 1, 0 bytes")
    (allocation,) = stack.related
    assert (allocation.title, own_lines(allocation)) == ("allocated at", [f"main {line('heap')}"])


def test_a_program_that_the_sanitizer_missed_is_a_skip(tmp_path):
    script = "OMPI_CC=gcc mpicc p.c -o plain -pthread; mpirun -n 1 ./plain leak"
    run = run_failing(tmp_path, script, options=SANITIZE)
    assert (run.outcome, "--sanitize address" in run.reason) == ("skipped", True)


def test_a_missing_libasan_is_a_skip(tmp_path, monkeypatch):
    monkeypatch.setattr("mpibed.running.compilers._SANITIZING", "-fsanitize=address -lasan-is-missing")
    run = run_failing(tmp_path, "true", options=SANITIZE)
    assert (run.outcome, "Install libasan" in run.reason) == ("skipped", True)
