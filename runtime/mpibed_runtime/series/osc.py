"""How the series differ in one-sided communication."""

from typing import NamedTuple


class OscProfile(NamedTuple):
    components: tuple[str, ...]  # in discovery order, which breaks ties
    initialised_before_commit: bool
    announces_winner: bool
    sm_fixed_priority: int | None  # in place of osc_sm_priority
    sm_bids_on_any_shared_window: bool  # and then fails to build one that spans nodes
    rdma_priority: int
    rdma_emulates: bool  # with active messages, so that any BTL will do and no MTL matters
    ucx_has_shared_windows: bool
    ucx_checks_support_late: bool  # at the first window, and not at start-up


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
