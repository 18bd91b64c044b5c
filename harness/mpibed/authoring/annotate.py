"""Writes a new case with the comments that tell a newcomer what to do with it."""

import re

from mpibed.case.loading import dump_case
from mpibed.case.model import Case
from mpibed.support.text import one_line

SCHEMA_FILE = "mpibed.schema.json"

_BEFORE = {
    "cluster": "The nodes that the command needs.",
    "files": "These go into the working directory, which is also HOME.",
    "run": "A bash script, run on the first node.",
    "symptom": "What the bug looks like.",
    "expect": "The fixed behaviour.",
}
_SYMPTOM_EXAMPLE = """
# What the bug looks like, such as `hang: true`, `signal: SIGSEGV` or:
# symptom:
#   stderr: {contains: "the telling part of the message"}
"""


def annotated(case: Case, todo: list[str], reported_release: str | None) -> str:
    def comment(key: re.Match[str]) -> str:
        before = ""
        if key[1] == "expect" and case.symptom is None:
            before = _SYMPTOM_EXAMPLE
            if not case.affected:
                before += f'# affected: "=={reported_release or "5.0.3"}"  # the releases that have it\n'
        return f"{before}\n# {_BEFORE[key[1]]}\n{key[0]}"

    header = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        f"# For completion in an editor, run `mpibed schema > {SCHEMA_FILE}` in this folder.",
        *(f"# TODO: {one_line(item)}" for item in todo),
    ]
    return "\n".join(
        [*header, re.sub(rf"^({'|'.join(_BEFORE)}):", comment, dump_case(case), flags=re.MULTILINE)]
    )
