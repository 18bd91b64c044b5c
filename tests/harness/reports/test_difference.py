from mpibed.reports.difference import first_difference
from mpibed.results import Bid, Decision
from tests.harness.support import made_up_run

BIDS = [Bid("basic", 10, ""), Bid("libnbc", 10, ""), Bid("tuned", 30, "")]


def run(target, *enabled):
    decisions = [Decision([0], "coll", "world", BIDS, list(enabled), "")]
    kind = "python" if target.startswith("python") else "real"
    return made_up_run(target=target, target_kind=kind, decisions=decisions)


def test_how_a_real_release_breaks_a_tie_is_no_difference():
    python = run("python", "basic", "libnbc", "tuned")
    assert first_difference((run("openmpi@5.0.3", "libnbc", "basic", "tuned"), python)) is None
    assert first_difference((run("openmpi@5.0.3", "basic", "tuned", "libnbc"), python))
    assert first_difference((run("python@4.1", "libnbc", "basic", "tuned"), python))
