"""How the series differ in start-up, transports and the choice of a NIC."""

from collections.abc import Mapping
from typing import NamedTuple


class TransportProfile(NamedTuple):
    # The built-in components, in discovery order.
    pmls: tuple[str, ...]
    btls: tuple[str, ...]
    mtls: tuple[str, ...]
    smscs: tuple[str, ...]  # empty in a series whose shared-memory BTL does its own single copies
    btl_aliases: Mapping[str, str]  # an old name that still works -> the BTL that it means
    retired_btls: Mapping[str, str]  # a name that is refused -> the BTL to use instead

    ob1_header_bytes: int  # ob1's largest header, which counts towards a BTL's eager limit
    btls_start_before_pml: bool
    failed_init_status: int
    has_sessions: bool
    thread_level_from_environment: bool  # OMPI_MPI_THREAD_LEVEL overrides the level that a program asks for

    # Both depend on the build too. They are as in conda-forge's newest of the series.
    tcp_has_ipv6: bool
    tcp_needs_own_route: bool  # an interface whose packets leave by another NIC reaches no other node

    nearness_by_distance: bool  # otherwise a NIC is near if it shares a CPU with the binding
    package_rank_needs_every_peer: bool  # otherwise only the locality strings of earlier peers
    package_rank_falls_back_to_pid: bool  # otherwise to the rank in the job
    missing_peer_notice_verbosity: int  # from this verbosity up, a missing locality string is reported
    ofi_lines_name_domain: bool  # `mtl:ofi:provider:domain:` names the NIC, not `mtl:ofi:provider:`


V41 = TransportProfile(
    pmls=("cm", "ob1", "ucx"),
    btls=("self", "tcp", "vader"),
    mtls=("ofi", "psm2"),
    smscs=(),
    btl_aliases={},
    retired_btls={"sm": "vader"},
    ob1_header_bytes=56,
    btls_start_before_pml=True,
    failed_init_status=1,
    has_sessions=False,
    thread_level_from_environment=False,
    tcp_has_ipv6=False,
    tcp_needs_own_route=False,
    nearness_by_distance=False,
    package_rank_needs_every_peer=True,
    package_rank_falls_back_to_pid=True,
    missing_peer_notice_verbosity=10,
    ofi_lines_name_domain=False,
)
V50 = TransportProfile(
    pmls=("cm", "ob1", "ucx"),
    btls=("self", "sm", "tcp"),
    mtls=("ofi", "psm2"),
    smscs=("cma", "knem", "xpmem"),
    btl_aliases={"vader": "sm"},
    retired_btls={},
    ob1_header_bytes=80,
    btls_start_before_pml=False,
    failed_init_status=14,
    has_sessions=True,
    thread_level_from_environment=True,
    tcp_has_ipv6=True,
    tcp_needs_own_route=True,
    nearness_by_distance=True,
    package_rank_needs_every_peer=False,
    package_rank_falls_back_to_pid=False,
    missing_peer_notice_verbosity=0,
    ofi_lines_name_domain=True,
)
