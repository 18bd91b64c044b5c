"""The JSON Schema of a case, for editors."""

from typing import Any

import msgspec

from mpibed.case.model import Document


def case_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Document)
    definitions = _loosened(schema["$defs"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop(Document.__name__),
        "title": "mpibed case",
        "dependentRequired": {"defect": ["symptom"], "affected": ["symptom"]},
        "$defs": definitions,
    }


def _loosened(schema: Any) -> Any:
    """An editor reads `4.1` and `no` as a number and a boolean, where mpibed takes the text as typed."""
    if isinstance(schema, list):
        return [_loosened(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    loose = {key: _loosened(value) for key, value in schema.items()}
    if loose.get("type") == "string":
        loose["type"] = ["string", "number", "boolean"]
    if loose.get("title") in ("NicSpec", "NodeSpec"):  # a name with nothing after it
        loose["type"] = ["object", "null"]
    if "enum" in loose:
        loose["enum"] += [float(value) for value in loose["enum"] if value[0].isdigit()]
    return loose
