"""The `ssh`, `hostname` and `fault` of local nodes. They are shell scripts, to start fast."""

import shlex
from pathlib import PurePosixPath

from mpibed.backends.base import Environment, File
from mpibed.cluster import Cluster

HOST_VARIABLE = "MPIBED_HOST"

_HOSTNAME = f"""\
#!/bin/sh
case ${{1-}} in
-i | -I) echo 127.0.0.1 ;;
-s) echo "${{{HOST_VARIABLE}%%.*}}" ;;
*) echo "${HOST_VARIABLE}" ;;
esac
"""

NO_FAULTS = "`fault` needs real nodes, which the back end local lacks"
FAULT_MARK = "fault-was-run"
_FAULT = "#!/bin/sh\n: >{mark}\necho {reason} >&2\nexit 1\n"

# Like ssh, it takes options before and after the host, and joins the rest for the remote shell.
_SSH = """\
#!/bin/sh
for pass in before after; do
    OPTIND=1
    while getopts :B:b:c:D:E:e:F:I:i:J:L:l:m:nO:o:P:p:Q:R:S:W:w: option; do
        [ "$option" != n ] || exec </dev/null
    done
    shift $((OPTIND - 1))
    if [ $pass = before ]; then
        [ $# -gt 0 ] || {{ echo "usage: ssh [OPTION...] HOST [COMMAND...]" >&2; exit 255; }}
        host=${{1#*@}}
        shift
    fi
done
case $host in
{hosts}
localhost | 127.0.0.1) node=${variable} ;;
*) echo "ssh: Could not resolve hostname $host: Name or service not known" >&2; exit 255 ;;
esac
exec /usr/bin/env -i /bin/sh {logins}/"$node" "${{*:-exec bash}}"
"""


def stand_ins(cluster: Cluster, root: PurePosixPath) -> dict[PurePosixPath, File]:
    branches = []
    for node in cluster.nodes:
        names = [node.name, *map(str, node.reached_at)]
        # Without the opening parenthesis, a node called `esac` would end the `case`.
        branches.append(f"({' | '.join(names)}) node={node.name} ;;")
    ssh = _SSH.format(
        hosts="\n".join(branches),
        variable=HOST_VARIABLE,
        logins=shlex.quote(str(root / "login")),
    )
    fault = _FAULT.format(mark=shlex.quote(str(root / FAULT_MARK)), reason=shlex.quote(NO_FAULTS))
    return {
        root / "bin" / "fault": File(fault.encode(), executable=True),
        root / "bin" / "ssh": File(ssh.encode(), executable=True),
        root / "bin" / "hostname": File(_HOSTNAME.encode(), executable=True),
    }


def logins(environments: dict[str, Environment], root: PurePosixPath) -> dict[PurePosixPath, File]:
    """Return, for each node, the script with which `ssh` enters it."""
    files = {}
    for node, environment in environments.items():
        exports = [
            f"export {name}={shlex.quote(value)}"
            for name, value in environment.items()
            if name.isascii() and name.isidentifier()
        ]
        script = "\n".join([*exports, 'cd "$HOME" && exec bash --norc -c "$1"\n'])
        files[root / "login" / node] = File(script.encode(errors="surrogateescape"))
    return files
