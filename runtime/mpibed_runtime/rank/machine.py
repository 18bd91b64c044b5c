"""This node and its topology, read once, so that forked ranks inherit them from their daemon."""

import os
from functools import cache

from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Topology, TopologyError, from_environment
from mpibed_runtime.topology.node import NODE_VARIABLE, Node, this_node

_VARIABLES = (NODE_VARIABLE, "HWLOC_SYNTHETIC", "HWLOC_XMLFILE")


def this_machine() -> tuple[Node, Topology]:
    return _read(tuple((name, os.environ[name]) for name in _VARIABLES if name in os.environ))


@cache
def _read(settings: tuple[tuple[str, str], ...]) -> tuple[Node, Topology]:
    environ = dict(settings)
    node = this_node(environ)
    try:
        return node, from_environment(environ)
    except TopologyError as error:
        raise HelpError("bad-topology", f"The topology of {node.name} cannot be used: {error}.") from None
