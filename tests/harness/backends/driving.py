"""Helpers that drive running nodes, and watch them from outside."""

import subprocess
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import yaml

from mpibed.cluster import resolve
from mpibed.cluster.spec import ClusterSpec
from tests.harness.host import skip_rest_without
from tests.harness.support import MPIBED, PATIENCE


def cluster(text):
    return resolve(msgspec.convert(yaml.safe_load(text), ClusterSpec))


def shell(nodes, script, node="n1"):
    """Run a script that must succeed, and return its lines."""
    done = nodes.run({node: ["bash", "-ec", script]}, PATIENCE)[node]
    assert done.status == 0, done.stderr.decode()
    return done.stdout.decode().splitlines()


def marker():
    """Return a word for a command line, by which the host can find those processes and no others."""
    return f"mark{uuid.uuid4().hex}"


def marked(word):
    """Return the processes whose name (argv[0]) is `word`."""
    skip_rest_without("/proc")
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().split(b"\0")[0] == word.encode():
                found.append(int(path.parent.name))
    return found


def parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def resources_of(client, pid):
    """Return the kinds of the Docker resources that carry a process's label."""
    api = client.api
    listings = {
        "container": api.containers(all=True),
        "network": api.networks(),
        "volume": api.volumes()["Volumes"] or [],
    }
    return [
        kind
        for kind, listing in listings.items()
        for each in listing
        if (each["Labels"] or {}).get("mpibed.process", "").partition("@")[0] == str(pid)
    ]


@contextmanager
def running(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    with subprocess.Popen([*MPIBED, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
