"""The smsc framework (opal/mca/smsc). A process has at most one module.

Selection queries every component and enables the one of highest priority. A query that succeeds puts the
component's modex record at once, so losers publish too. Peers see that record only if selection ran before
start-up's one commit. Having no module is not an error.

    module = process.state(SmscFramework).module
    region = module.register(buffer)                  # on the owner, who sends `region` to the peer
    module.endpoint(owner).copy_from(target, region)  # on the peer
"""

from __future__ import annotations

import ctypes
import errno
import os
import sys
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mpibed_runtime.core.memory import address_of
from mpibed_runtime.core.selection import Declined, highest
from mpibed_runtime.mca.component import Framework
from mpibed_runtime.pmix.client import Lookup, Scope
from mpibed_runtime.trace import Bid

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process
    from mpibed_runtime.mca.parameter import Parameter

_NOT_AVAILABLE = -16  # OPAL_ERR_NOT_AVAILABLE, for the verbose output


class Region(NamedTuple):
    """Where a buffer is in its owner, who must keep it alive. Only knem uses the `cookie`."""

    address: int
    cookie: int = 0


class SmscEndpoint:
    """Access to one peer's memory. Both copies raise OSError if the kernel denies them.

    With a `pid` of 0, as under knem, each region's cookie holds the pid of its owner.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def copy_from(self, target: memoryview, region: Region) -> None:
        copy_across(self._pid or region.cookie, region.address, target, write=False)

    def copy_to(self, source: bytes | memoryview, region: Region) -> None:
        copy_across(self._pid or region.cookie, region.address, source, write=True)


class Smsc:
    """A component, which once selected is also the module.

    A library that does its own single copies, as UCX does, makes one with a modex `key` of its own.
    """

    name: ClassVar[str]
    priority: ClassVar[Parameter[int]]

    def __init__(self, process: Process, key: str = "smsc") -> None:
        self.process = process
        self._key = f"{key}.{self.name}.1.0"

    def query(self) -> None:
        """Get ready and publish what peers need, or raise Declined."""
        if self.name not in self.process.node.smsc:
            raise Declined(f"this node has no {self.name}")
        if not AVAILABLE:
            # Every cluster has cma by default. A case that asked for another mechanism has to be skipped.
            if self.name != "cma":
                self.process.trace.unmodelled(f"smsc/{self.name} outside Linux")
            raise Declined("single copy needs Linux")
        allow_peers()

    def register(self, data: bytes | memoryview) -> Region:
        return Region(address_of(data))

    def endpoint(self, peer: int) -> SmscEndpoint | None:
        """Give access to a rank of the job on this node, or None if its modex record is missing."""
        raise NotImplementedError

    def publish(self, *details: object) -> None:
        self.process.pmix.put(self._key, (os.getpid(), *details), Scope.LOCAL)

    def record_of(self, peer: int) -> Any:
        return self.process.pmix.get(peer, self._key, Lookup.IMMEDIATE)


FRAMEWORK = Framework("smsc", Smsc, lambda series: series.transport.smscs)


class SmscFramework:
    """One process's smsc components, and the `module` that selection left."""

    def __init__(self, process: Process) -> None:
        self.module: Smsc | None = None
        self._process = process
        # The 4.1 series has no smsc framework, so there the variable `smsc` must not even be read.
        exists = process.series.transport.smscs
        self._components, self._left_out = FRAMEWORK.find(process.variables) if exists else ({}, [])

    def select(self) -> Smsc | None:
        modules = {name: component(self._process) for name, component in self._components.items()}
        bids = [self._query(name, module) for name, module in modules.items()]
        best = highest(bids)
        if best is None:
            self._say("no shared-memory single-copy component available for selection")
        else:
            self._say(f"selected shared-memory single-copy component: {best.component}")
        # The runner-up is not tried when the winner's priority is negative.
        chosen = best.component if best and (best.priority or 0) >= 0 else None
        self.module = modules[chosen] if chosen else None
        self._process.trace.fact("smsc", chosen)
        self._process.trace.decision("smsc", "", bids + self._left_out, [chosen] if chosen else [])
        return self.module

    def _query(self, name: str, module: Smsc) -> Bid:
        self._say(f"checking component {name}")
        try:
            module.query()
        except Declined as reason:
            self._say(f"could not select component {name}. query returned error code {_NOT_AVAILABLE}")
            return Bid(name, None, str(reason))
        priority = self._process.variables.get(module.priority)
        self._say(f"component {name} priority={priority}")
        return Bid(name, priority, f"this node has {name}")

    def _say(self, text: str) -> None:
        self._process.verbose(FRAMEWORK.verbose, 10, f"mca_smsc_base_select: {text}")


def first_usable(process: Process, names: list[str], key: str) -> Smsc | None:
    """Set up a mechanism for a caller's private use, outside selection."""
    for name in names:
        module = FRAMEWORK.load(name, process.variables)(process, key)
        try:
            module.query()
        except Declined:
            continue
        return module
    return None


# Every mechanism moves its bytes with Linux's process_vm_readv and process_vm_writev.
AVAILABLE = sys.platform == "linux"

_PR_SET_PTRACER = 0x59616D61
_PR_SET_PTRACER_ANY = ctypes.c_ulong(-1)
_ONE = ctypes.c_ulong(1)
_NO_FLAGS = ctypes.c_ulong(0)

_Vector = ctypes.c_size_t * 2  # struct iovec

if AVAILABLE:
    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.process_vm_readv.restype = _libc.process_vm_writev.restype = ctypes.c_ssize_t


def allow_peers() -> None:
    """Let the user's other processes read and write this one's memory.

    The Yama security module allows that only to ancestors by default. Without Yama the call has no effect.
    """
    _libc.prctl(_PR_SET_PTRACER, _PR_SET_PTRACER_ANY, _NO_FLAGS, _NO_FLAGS, _NO_FLAGS)


def copy_across(pid: int, remote: int, data: bytes | memoryview, write: bool) -> None:
    """Fill `data` from an address in another process, or write it there. Raises OSError if that is denied."""
    call = _libc.process_vm_writev if write else _libc.process_vm_readv
    local, left = address_of(data), len(data)
    while left:
        moved = call(pid, _Vector(local, left), _ONE, _Vector(remote, left), _ONE, _NO_FLAGS)
        if moved <= 0:
            code = ctypes.get_errno() or errno.EFAULT
            raise OSError(code, os.strerror(code))
        local, remote, left = local + moved, remote + moved, left - moved
