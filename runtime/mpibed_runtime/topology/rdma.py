"""The names of the RDMA devices that come with a node's NICs, on the runtime and on real releases alike."""

import re
from collections.abc import Mapping
from itertools import count

# By kind of NIC: how the kernel's driver starts a device's name, and what such a name looks like.
_NAMES = {
    "infiniband": ("mlx5", r"mlx\d_(bond_)?\d+"),
    "omnipath": ("hfi1", r"hfi1_\d+"),
    "efa": ("efa", r"efa_\d+|rdmap\d+s\d+"),
}


def device_names(kinds: Mapping[str, str]) -> dict[str, str]:
    """Given each NIC's kind, return the device of each that has one.

    A NIC that is named like a device, as mlx5_2 is, gives the device its name. The others are numbered.
    """
    fabric = {nic: _NAMES[kind] for nic, kind in kinds.items() if kind in _NAMES}
    own = {nic for nic, (_, pattern) in fabric.items() if re.fullmatch(pattern, nic)}
    names: dict[str, str] = {}
    for nic, (stem, _) in fabric.items():
        numbered = (f"{stem}_{number}" for number in count())
        free = (name for name in numbered if name not in own and name not in names.values())
        names[nic] = nic if nic in own else next(free)
    return names
