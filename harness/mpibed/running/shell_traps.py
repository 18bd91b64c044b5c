"""Watches a case's script from inside its own bash, without editing it.

Before the script, bash reads a file that sets three hooks. One exports the running command, so that each MPI
job can say which command launched it. One logs each failure that the script does not test, and one logs each
command that is not found. None of them prints anything new, even under `set -x`.
"""

import re
import shlex
from dataclasses import replace
from pathlib import PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.results.evidence import SCRIPT_NAME, Evidence, Site
from mpibed_runtime.public import SITE_VARIABLE

_MOST_RECORDS = 1000
_TIMEOUT_STATUS = 124
_READ_SECONDS = 15

# Sources are no logs, and the logs of configure and CMake are full of failures that were meant.
_READ_LOGS = r"""
find . -maxdepth 3 -type f -newer "$1" | grep -Ev '[.](py|c|cpp|h|[fF][0-9]*|sh)$|config[.]log|CMake' |
head -n 50 | while read -r file; do
    head -c 4 "$file" | grep -aq ELF || tail -c 65536 "$file"
done
"""

# Each trap's last argument is "$_", so that the script still finds its own value there.
_HOOKS = """\
unset BASH_ENV
export {site}=
_mpibed_site() {{ [ "$1" != 124 ] || : >{timeout}; {site}="$2 ${{3:0:400}}"; }}
_mpibed_failed() {{ printf '%s %s %s\\0' "$1" "$2" "${{3:0:400}}" >>{failed}; }}
command_not_found_handle() {{
    {{ set +x; }} 2>/dev/null
    echo "${{BASH_SOURCE[1]-bash}}: line ${{BASH_LINENO[0]}}: $1: command not found" >&2
    echo "$1" >>{missing}
    return 127
}}
set -ET
trap '{{ _mpibed_failed $? $LINENO "$BASH_COMMAND" "$_"; }} 2>/dev/null' ERR
trap '{{ _mpibed_site $? $LINENO "$BASH_COMMAND" "$_"; }} 2>/dev/null' DEBUG
"""


def missing_log(nodes: Nodes) -> PurePosixPath:
    return _folder(nodes) / "missing"


def script_files(nodes: Nodes, script: str) -> dict[PurePosixPath, File]:
    logs = {name: _folder(nodes) / name for name in ("failed", "missing", "timeout")}
    hooks = _HOOKS.format(site=SITE_VARIABLE, **{name: shlex.quote(str(path)) for name, path in logs.items()})
    return {
        nodes.root / SCRIPT_NAME: File(f"{script}\n".encode()),
        _folder(nodes) / "hooks": File(hooks.encode()),
    }


def script_command(nodes: Nodes) -> list[str]:
    return ["env", f"BASH_ENV={_folder(nodes) / 'hooks'}", "bash", str(nodes.root / SCRIPT_NAME)]


def with_logs(evidence: Evidence, nodes: Nodes, script: str) -> Evidence:
    """Add what the hooks have logged, and what the script has sent to files."""
    folder = nodes.get(_folder(nodes))
    failed, missing = (
        (folder / name).read_text(errors="replace") if (folder / name).exists() else ""
        for name in ("failed", "missing")
    )
    records = (record.partition(" ") for record in list(dict.fromkeys(failed.split("\0")))[:_MOST_RECORDS])
    return replace(
        evidence,
        failed_commands=tuple(
            (site, int(status)) for status, _, text in records if (site := Site.parse(text))
        ),
        missing_commands=tuple(dict.fromkeys(missing.splitlines())),
        stopped_by_timeout=evidence.exit == _TIMEOUT_STATUS or (folder / "timeout").exists(),
        logs=_written_files(nodes) if re.search(r">|\btee\b", script) else "",
    )


def _written_files(nodes: Nodes) -> str:
    first = nodes.cluster.nodes[0].name
    argv = ["sh", "-c", _READ_LOGS, "sh", str(_folder(nodes) / "hooks")]
    return nodes.run({first: argv}, _READ_SECONDS)[first].stdout.decode(errors="replace").replace("\0", "")


def _folder(nodes: Nodes) -> PurePosixPath:
    return nodes.root / "shell"
