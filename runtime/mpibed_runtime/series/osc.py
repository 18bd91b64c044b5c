"""How the series differ in one-sided communication."""

from typing import NamedTuple


class OscProfile(NamedTuple):
    components: tuple[str, ...]


V41 = OscProfile(components=("sm", "pt2pt", "rdma", "ucx"))
V50 = OscProfile(components=("sm", "rdma", "ucx"))
