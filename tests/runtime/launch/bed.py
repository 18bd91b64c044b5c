"""An installation of the runtime on made-up nodes, for tests that watch or disturb the launcher itself."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import mpibed_runtime
from mpibed_runtime.main.install import install
from mpibed_runtime.topology.node import Nic, Node
from mpibed_runtime.trace.reading import read_jobs
from tests.harness.support import wait_for

# Like ssh, it starts the command in the node's own environment.
_SSH = """\
#!/bin/sh
while [ "${1#-}" != "$1" ]; do shift; done
host=$1; shift
case $host in 10.7.0.*) host=n${host##*.} ;; esac
[ -f "$BED/$host.json" ] || { echo "ssh: no host $host" >&2; exit 255; }
exec env -i PATH="$PATH" HOME="$HOME" MPIBED_SHM="$MPIBED_SHM" HWLOC_SYNTHETIC="$HWLOC_SYNTHETIC" \\
    MPIBED_NODE="$BED/$host.json" COVERAGE_PROCESS_CONFIG="$COVERAGE_PROCESS_CONFIG" sh -c "exec $*"
"""


class Bed:
    def __init__(self, directory, nodes=3):
        self.base = directory / "a bed"
        self.home, self.shm, self.trace = (self.base / name for name in ("home", "shm", "trace"))
        for each in (self.home, self.shm, self.trace):
            each.mkdir(parents=True)
        install(self.base, python=sys.executable, search_path=[Path(mpibed_runtime.__file__).parents[1]])
        self.write(self.base / "bin" / "ssh", _SSH)
        for number in range(1, nodes + 1):
            self.describe_node(number)
        self.environment = {
            "BED": str(self.base),
            "PATH": f"{self.base / 'bin'}:{os.defpath}",
            "HOME": str(self.home),
            "HWLOC_SYNTHETIC": "package:2 numa:1 core:4 pu:1",
            "MPIBED_NODE": str(self.base / "n1.json"),
            "MPIBED_SHM": str(self.shm),
            "MPIBED_TRACE": str(self.trace),
            "COVERAGE_PROCESS_CONFIG": os.environ.get("COVERAGE_PROCESS_CONFIG", ""),
        }
        self.started = []

    def describe_node(self, number, **changes):
        node = Node(f"n{number}", (Nic("eth0", "ethernet", f"10.7.0.{number}/24"),), **changes)
        (self.base / f"n{number}.json").write_text(node.to_json())

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(0o755 if text.lstrip().startswith("#!") else 0o644)

    def start(self, script, program=None, **environment):
        """Start a shell script in a session of its own. `program` is saved as prog.py."""
        if program:
            self.write("prog.py", program)
        process = subprocess.Popen(
            ["bash", "-c", script],
            cwd=self.home,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def wait_while_running(self, process, condition):
        wait_for(lambda: condition() or process.poll() is not None)
        assert condition(), self.finish(process).stderr

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=90)
        print(stdout[-4000:], stderr[-4000:], sep="\n")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, script, program=None, **environment):
        return self.finish(self.start(script, program, **environment))

    def lines(self, script, program=None, **environment):
        """Run a script that must succeed, and give its lines of output, sorted."""
        done = self.run(script, program, **environment)
        assert done.returncode == 0
        return sorted(done.stdout.splitlines())

    @property
    def job(self):
        return read_jobs(self.trace)[-1]

    def survivors(self):
        """List the live processes in the sessions that this bed started."""
        rows = subprocess.run(["ps", "-A", "-o", "pid=,stat="], capture_output=True, text=True).stdout
        live = [int(pid) for pid, state in map(str.split, rows.splitlines()) if not state.startswith("Z")]
        return [pid for pid in live if _session_of(pid) in {process.pid for process in self.started}]

    def assert_nothing_is_left(self):
        wait_for(lambda: not self.survivors() and not os.listdir(self.shm), seconds=15)

    def close(self):
        running = [process for process in self.started if process.returncode is None]
        for process in running:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate(timeout=30)


def _session_of(pid):
    try:
        return os.getsid(pid)
    except OSError:
        return None
