"""How the series differ in one-sided communication."""

from typing import NamedTuple


class OscProfile(NamedTuple):
    components: tuple[str, ...]  # in discovery order, which breaks ties
    initialised_before_commit: bool  # the components are initialised before the modex commit, not after it
    announces_winner: bool  # the verbose output names the selected component
    sm_fixed_priority: int | None  # the bid of osc/sm, in a series that has no osc_sm_priority
    sm_bids_on_any_shared_window: bool  # even on one that spans nodes, which it then fails to build
    rdma_priority: int
    rdma_emulates: bool  # osc/rdma can use active messages, so it runs on any BTL and ignores the MTL
    ucx_has_shared_windows: bool
    ucx_checks_support_late: bool  # osc/ucx checks the hardware at the first window, not at start-up


V41 = OscProfile(
    components=("sm", "pt2pt", "rdma", "ucx"),
    initialised_before_commit=False,
    announces_winner=False,
    sm_fixed_priority=100,
    sm_bids_on_any_shared_window=False,
    rdma_priority=101,
    rdma_emulates=False,
    ucx_has_shared_windows=False,
    ucx_checks_support_late=False,
)
V50 = OscProfile(
    components=("sm", "rdma", "ucx"),
    initialised_before_commit=True,
    announces_winner=True,
    sm_fixed_priority=None,
    sm_bids_on_any_shared_window=True,
    rdma_priority=20,
    rdma_emulates=True,
    ucx_has_shared_windows=True,
    ucx_checks_support_late=True,
)
