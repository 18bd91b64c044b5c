"""Find a topology: in a case, on a command line, or in a node's environment."""

import os
from collections.abc import Mapping

from .model import Topology, TopologyError
from .synthetic import from_synthetic
from .xml_reader import MAX_XML_BYTES, from_xml


def load(source: str, directory: str | os.PathLike[str] = ".") -> Topology:
    """Read hwloc synthetic text, or the lstopo XML file that `source` names, relative to `directory`."""
    path = os.path.join(directory, os.path.expanduser(source))
    # Text that looks like a path is read as one, so that a missing file is not reported as bad syntax.
    if os.path.isfile(path) or "/" in source or source.lower().endswith(".xml"):
        return _from_file(path)
    return from_synthetic(source)


def from_environment(environment: Mapping[str, str] = os.environ) -> Topology:
    """Return this node's topology. As in hwloc, HWLOC_SYNTHETIC comes before HWLOC_XMLFILE.

    With neither, the node is one package with as many cores as this machine has CPUs.
    """
    if text := environment.get("HWLOC_SYNTHETIC"):
        return from_synthetic(text)
    if path := environment.get("HWLOC_XMLFILE"):
        return _from_file(path)
    return from_synthetic(f"package:1 core:{os.cpu_count() or 1} pu:1")


def _from_file(path: str) -> Topology:
    try:
        with open(path, "rb") as file:
            # One byte past the limit is enough for `from_xml` to refuse a file that is too large.
            return from_xml(file.read(MAX_XML_BYTES + 1))
    except OSError as error:
        raise TopologyError(f"cannot read the topology file {path}: {error.strerror}") from None
    except ValueError as error:
        raise TopologyError(f"{path}: {error}") from None
