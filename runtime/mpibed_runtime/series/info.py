"""How the series differ in what becomes of a communicator's info."""

from typing import NamedTuple


class InfoProfile(NamedTuple):
    # dup_with_info and split_type copy the info as it is, and do not offer it to subscribers.
    copies_at_creation: bool
    # Keys that nobody uses are kept, out of sight. Otherwise Get_info shows all that is stored, as typed.
    hides_ignored_keys: bool
    # Keys, with their defaults, that dup and split_type subscribe to before they take in the info.
    early_keys: tuple[tuple[str, str], ...]


V41 = InfoProfile(copies_at_creation=True, hides_ignored_keys=False, early_keys=())
V50 = InfoProfile(
    copies_at_creation=False,
    hides_ignored_keys=True,
    early_keys=(("ompi_assert_lazy_barrier", "false"), ("ompi_assert_active_poll", "true")),
)
