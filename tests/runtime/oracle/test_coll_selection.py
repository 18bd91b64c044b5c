"""Coll selection on the world as recorded on real releases."""

import json
import re
from pathlib import Path

import pytest

RECORDS = json.loads((Path(__file__).parent / "selection.json").read_text())["records"]
# The recorded builds have coll/cuda, which is not modelled, and 4.1.6 was built without UCC.
AS_BUILT = {"4.1.6": {"coll": "^ucc"}, "5.0.10": {}}


@pytest.mark.parametrize(
    "record",
    [record for record in RECORDS if record["framework"] == "coll"],
    ids=lambda record: " ".join([record["version"], record["inputs"]["hosts"], *record["inputs"]["mca"]]),
)
def test_the_runtime_selects_as_recorded(mpi, record):
    inputs, observed, release = record["inputs"], record["observed"], record["version"]
    variables = AS_BUILT[release] | inputs["mca"]
    options = " ".join(f"--mca {name} {value}" for name, value in variables.items())
    run = mpi(
        f"mpirun --host {inputs['hosts']} --bind-to none {options} python -c 'from mpi4py import MPI'",
        cluster={"nodes": 2},
        target=f"python@{release}",
        check=False,
    )
    assert run.exit == observed["exit"]
    # A job that fails may end before its other rank has selected.
    facts = next(facts for facts in run.ranks if "comms" in facts)
    order = [entry for entry in observed["world_enable_order"] if entry["component"] != "cuda"]
    for key, enabled in ("enabled", True), ("failed", False):
        assert facts["comms"]["world"][key] == [
            each["component"] for each in order if each["enabled"] == enabled
        ]
    decision = next(each for each in run.decisions if each.framework == "coll")
    offers = {bid.component: bid.priority for bid in decision.bids if bid.priority is not None}
    assert offers == {
        name: priority for name, priority in observed["world_available"].items() if name != "cuda"
    }
    if missing := re.search(r"could be used for \w+", observed.get("error", "")):
        assert missing[0] in run.stderr
