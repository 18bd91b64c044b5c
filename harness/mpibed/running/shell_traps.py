"""Watches a case's script from inside its own bash, without editing it.

Before the script, bash reads a file that sets three hooks. One exports the running command, so that each MPI
job can say which command launched it. One logs each failure that the script does not test, and one logs each
command that is not found. None of them prints anything new, even under `set -x`.

macOS has bash 3.2, which never calls the last hook. There a missing command shows only by bash's message.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mpibed.backends.base import File, Nodes
from mpibed.results.evidence import SCRIPT_NAME, Evidence, Site
from mpibed_runtime.public import SITE_VARIABLE

_MOST_RECORDS = 1000
_TIMEOUT_STATUS = 124
_READ_SECONDS = 15

# Prints the ends of the files that are newer than "$1". It leaves out sources, programs, and the logs of
# configure and CMake, whose probes fail on purpose.
_READ_LOGS = r"""
find . -maxdepth 3 -type f -newer "$1" | grep -Ev '[.](py|c|cpp|h|[fF][0-9]*|sh)$|config[.]log|CMake' |
head -n 50 | while read -r file; do
    head -c 4 "$file" | grep -aq ELF || tail -c 65536 "$file"
done
"""

# Bash sets "$_" to the last argument of each command, a trap's included. So each trap passes "$_" last, and
# the script still finds its own value there. `set -ET` makes functions and subshells inherit the traps.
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

# In bash 3.2 a trap overwrites PIPESTATUS. There, a script that reads it goes without the traps.
_KEEP_PIPESTATUS = f"""\
false | true
[ "${{PIPESTATUS[0]}}" = 1 ] || {{ trap - ERR DEBUG; {SITE_VARIABLE}=; }}
"""


def missing_log(nodes: Nodes) -> PurePosixPath:
    return _folder(nodes) / "missing"


def script_files(nodes: Nodes, script: str) -> dict[PurePosixPath, File]:
    logs = {name: _folder(nodes) / name for name in ("failed", "missing", "timeout")}
    hooks = _HOOKS.format(site=SITE_VARIABLE, **{name: shlex.quote(str(path)) for name, path in logs.items()})
    if "PIPESTATUS" in script:
        hooks += _KEEP_PIPESTATUS
    return {
        nodes.root / SCRIPT_NAME: File(f"{script}\n".encode()),
        _folder(nodes) / "hooks": File(hooks.encode()),
    }


def script_command(nodes: Nodes) -> list[str]:
    return ["env", f"BASH_ENV={_folder(nodes) / 'hooks'}", "bash", str(nodes.root / SCRIPT_NAME)]


def with_logs(evidence: Evidence, nodes: Nodes, script: str) -> Evidence:
    """Add what the hooks have logged, and what the script has sent to files."""
    folder = nodes.get(_folder(nodes))
    may_write_files = re.search(r">|\b(tee|sbatch)\b", script)
    return replace(
        evidence,
        failed_commands=tuple(_failed_commands(_read(folder / "failed"))),
        missing_commands=tuple(dict.fromkeys(_read(folder / "missing").splitlines())),
        stopped_by_timeout=evidence.exit == _TIMEOUT_STATUS or (folder / "timeout").exists(),
        logs=_written_files(nodes) if may_write_files else "",
    )


def _read(log: Path) -> str:
    return log.read_text(errors="replace") if log.exists() else ""


def _failed_commands(log: str) -> Iterator[tuple[Site, int]]:
    """Read the distinct records of the ERR trap. Each is "STATUS LINE COMMAND", and ends with a NUL."""
    for record in list(dict.fromkeys(log.split("\0")))[:_MOST_RECORDS]:
        status, _, text = record.partition(" ")
        if site := Site.parse(text):
            yield site, int(status)


def _written_files(nodes: Nodes) -> str:
    first = nodes.cluster.nodes[0].name
    argv = ["sh", "-c", _READ_LOGS, "sh", str(_folder(nodes) / "hooks")]
    return nodes.run({first: argv}, _READ_SECONDS)[first].stdout.decode(errors="replace").replace("\0", "")


def _folder(nodes: Nodes) -> PurePosixPath:
    return nodes.root / "shell"
