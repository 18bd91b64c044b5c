"""Placements recorded from real 4.1.6 and 5.0.10."""

import json
from pathlib import Path

import pytest

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import load
from tests.runtime.launch.rmaps.placing import place

RECORDS = json.loads(Path(__file__).with_name("oracle.json").read_text())["records"]


def command(inputs):
    count = ["-n", str(inputs["n"])] if inputs["n"] else []
    return ["--host", inputs["hosts"], *count, *inputs["options"], "--report-bindings", "sh"]


@pytest.mark.parametrize(
    "record",
    [record for record in RECORDS if "quirk" not in record],
    ids=lambda record: " ".join([record["version"], *command(record["inputs"])[1:-2]]),
)
def test_agrees_with_the_real_release(record):
    inputs, observed = record["inputs"], record["observed"]
    arguments = record["version"][:3], command(inputs), inputs["topology"]
    if observed["exit"]:
        with pytest.raises(HelpError) as refusal:
            place(*arguments)
        assert refusal.value.status == observed["exit"]
        return
    job = place(*arguments)
    reports = dict(line.removeprefix("MCW ").split(" ", 2)[1:] for _, line in job.binding_reports)
    assert observed["ranks"] == [
        {
            "rank": each.rank,
            "host": each.host,
            "local_rank": each.local_rank,
            "cpus": sorted(each.cpus or load(inputs["topology"]).cpus),
            "report_bindings": reports.get(str(each.rank)),
        }
        for each in job.placements
    ]
