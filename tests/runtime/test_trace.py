from mpibed_runtime.trace import Bid, Decision, Trace, new_job_name
from mpibed_runtime.trace.reading import read_jobs


def test_records_of_all_processes_make_one_job(tmp_path):
    environ = {"MPIBED_TRACE": str(tmp_path)}
    first, second = new_job_name(), new_job_name()
    Trace(environ, second, 0).unmodelled("MPI-IO")
    launcher, rank = Trace(environ, first, "mpirun"), Trace(environ, first, 1)
    launcher.fact("host", "n2", rank=1)
    launcher.signal(1, "SIGSEGV")
    rank.fact(("comms", "world"), {"enabled": ["basic"]})
    rank.fact(("windows", 0), "sm")
    rank.fact(("windows", 1), "rdma")
    rank.decision("pml", "", [Bid("ob1", 20, "always")], ["ob1"])

    job, later = read_jobs(tmp_path)

    assert job.ranks == {
        1: {"rank": 1, "host": "n2", "comms": {"world": {"enabled": ["basic"]}}, "windows": ["sm", "rdma"]}
    }
    assert job.decisions == {1: [Decision("pml", "", [Bid("ob1", 20, "always")], ["ob1"])]}
    assert (job.signals, job.unmodelled, later.unmodelled) == ({1: "SIGSEGV"}, [], ["MPI-IO"])


def test_a_line_cut_by_a_kill_loses_only_itself(tmp_path):
    Trace({"MPIBED_TRACE": str(tmp_path)}, "job", 0).fact("pml", "ob1")
    with open(tmp_path / "job/0.jsonl", "a") as file:
        file.write('["fact",0,["mt')
    assert read_jobs(tmp_path)[0].ranks == {0: {"rank": 0, "pml": "ob1"}}


def test_a_failed_write_is_a_fault(tmp_path):
    (tmp_path / "job/0.jsonl").mkdir(parents=True)
    Trace({"MPIBED_TRACE": str(tmp_path)}, "job", 0).fact("pml", "ob1")
    assert "disk is not full" in read_jobs(tmp_path)[0].faults[0]
