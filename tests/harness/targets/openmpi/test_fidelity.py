"""The comparison behind `make fidelity` excuses only the differences that the manual lists."""

import pytest

from mpibed.results import Bid, Decision, Run
from tests.fidelity.cases import differences, explain

BIDS = [Bid("basic", 10, ""), Bid("libnbc", 10, ""), Bid("tuned", 30, "")]


def run(facts, outcome="fixed", **fields):
    return Run(
        case="c",
        target="t",
        predicted="fixed",
        outcome=outcome,
        status="pass",
        ranks=[{"rank": 0, **facts}],
        decisions=[Decision([0], "coll", "world", BIDS, [], "")],
        **fields,
    )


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
