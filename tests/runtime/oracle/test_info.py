"""Get_info as recorded on real releases."""

import json
from pathlib import Path

import pytest

from tests.runtime.mpi.test_hints import hints_after

RECORDS = json.loads((Path(__file__).parent / "info.json").read_text())["records"]


@pytest.mark.parametrize("release", sorted({record["version"] for record in RECORDS}))
def test_the_runtime_gives_the_recorded_hints(mpi, release):
    records = [record for record in RECORDS if record["version"] == release]
    results, _ = hints_after(mpi, [record["inputs"] for record in records], f"python@{release}")
    # Items, because the order of the keys is recorded too.
    assert [list(hints.items()) for hints in results] == [
        list(record["observed"]["get_info"].items()) for record in records
    ]
