"""The comparison behind `make fidelity` excuses only the differences that the manual lists."""

import pytest

from mpibed.results import Bid, Decision
from tests.fidelity.cases import differences, explain
from tests.harness.support import made_up_run

BIDS = [Bid("basic", 10, ""), Bid("libnbc", 10, ""), Bid("tuned", 30, "")]


def run(facts, **fields):
    decisions = [Decision([0], "coll", "world", BIDS, [], "")]
    return made_up_run(ranks=[{"rank": 0, **facts}], decisions=decisions, **fields)


def world(*enabled):
    return {"comms": {"world": {"enabled": list(enabled)}}}


@pytest.mark.parametrize(
    ("python", "real", "causes"),
    [
        (run({"pml": "ob1"}), run({"pml": "cm"}), [None]),
        (run({"pml": "ob1"}), run({"pml": None}, unseen=["pml"]), []),
        (run({}), run({}, outcome="reproduced", hang=True), [None]),
        (run({"btl": {"1": ["tcp"]}}), run({"btl": {}}), ["peers never contacted"]),
        (run({"btl": {}}), run({"btl": {"1": ["sm"]}}), [None]),
        (run(world("basic", "libnbc")), run(world("libnbc", "basic")), ["order of equal priorities"]),
        (run(world("basic", "tuned")), run(world("tuned", "basic")), [None]),
        (run(world("basic")), run({"comms": {}}, hang=True), ["job cut short"]),
        (run(world("basic")), run({"comms": {}}), [None]),
    ],
)
def test_causes(python, real, causes):
    assert [explain(each, real) for each in differences(python, real)] == causes
