"""The families of MPI, and the way in which a case gives ranges of releases for each."""

from typing import Literal

from mpibed.support.sections import Section, Texts, listed

FamilyName = Literal["openmpi", "mpich"]

TITLES: dict[FamilyName, str] = {"openmpi": "Open MPI", "mpich": "MPICH"}


class ByFamily(Section, frozen=True, kw_only=True):
    """Ranges of releases for each family. Ranges with no family are Open MPI's."""

    openmpi: Texts | None = None
    mpich: Texts | None = None


def by_family(ranges: Texts | ByFamily | None) -> dict[FamilyName, list[str]]:
    """Return the ranges of each family that is named."""
    if not isinstance(ranges, ByFamily):
        return {"openmpi": listed(ranges)} if ranges else {}
    named = {family: getattr(ranges, family) for family in TITLES}
    return {family: listed(texts) for family, texts in named.items() if texts is not None}


def as_written(ranges: dict[FamilyName, list[str]]) -> Texts | ByFamily | None:
    """Return the shortest spelling of what `by_family` reads."""
    short: dict[str, Texts] = {name: texts[0] if len(texts) == 1 else texts for name, texts in ranges.items()}
    return ByFamily(**short) if short.keys() - {"openmpi"} else short.get("openmpi") or None
