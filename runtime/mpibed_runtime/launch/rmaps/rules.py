"""What a launcher's rules of placement consist of."""

from collections.abc import Callable
from typing import NamedTuple

from mpibed_runtime.launch.options import Options
from mpibed_runtime.launch.rmaps.layout import Layout
from mpibed_runtime.launch.rmaps.policy import Policy
from mpibed_runtime.mca.variables import Variables


class Rules(NamedTuple):
    read_policy: Callable[[Options, Variables], Policy]
    arrange: Callable[[Layout], None]  # fills in the policy's defaults, then maps, ranks and binds
    display: Callable[[Layout], str]
    report_bindings: Callable[[Layout], list[tuple[str, str]]]
