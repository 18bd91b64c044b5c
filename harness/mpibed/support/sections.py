"""The building blocks of the case format, which the description of a cluster shares."""

from typing import Annotated, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")

Texts = str | list[str]
Count = Annotated[int, Meta(ge=0)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A mapping with fixed keys."""


def listed(value: T | list[T] | None) -> list[T]:
    """Read a key that takes one value or a list of them."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
