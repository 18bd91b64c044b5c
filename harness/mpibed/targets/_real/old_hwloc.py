"""Rewrites a node's hardware for hwloc 1, which cannot read the XML of hwloc 2."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_HEADER = b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc.dtd">\n'
_TYPES = {"Package": "Socket", "Die": "Group"}


def first_format(xml: bytes) -> bytes:
    topology = Element("topology")
    topology.extend(map(_converted, ElementTree.fromstring(xml).findall("object")))
    ElementTree.indent(topology)
    # hwloc's own small parser takes no space before the end of a tag.
    return _HEADER + ElementTree.tostring(topology).replace(b" />", b"/>") + b"\n"


def _converted(source: Element) -> Element:
    """In hwloc 2 a NUMA node hangs beside the CPUs that are near it. In hwloc 1 it holds them."""
    result = Element("object", _attributes(source))
    result.extend(source.findall("info"))
    memory = source.findall("object[@type='NUMANode']")
    children = [_converted(child) for child in source.findall("object") if child not in memory]
    if not memory:
        result.extend(children)
        return result
    numa = Element("object", _attributes(memory[0]))
    if source.get("type") == "Machine":
        numa.extend(children)
        result.append(numa)
        return result
    result.extend(children)
    numa.append(result)
    return numa


def _attributes(source: Element) -> dict[str, str]:
    attributes = {name: value for name, value in source.items() if name not in ("gp_index", "subtype")}
    kind = attributes["type"]
    attributes["type"] = _TYPES.get(kind, kind)
    if cache := re.fullmatch(r"L(\d)i?Cache", kind):
        attributes |= {"type": "Cache", "depth": cache[1]}
    if cpus := attributes.get("cpuset"):
        attributes |= {"online_cpuset": cpus, "allowed_cpuset": cpus}
    if memory := attributes.get("nodeset"):
        attributes["allowed_nodeset"] = memory
    return attributes
