"""Turns the releases that a thread names into a case's `affected` and `series`."""

from itertools import groupby

from packaging.version import Version

from mpibed.authoring.drafting.notes import Notes
from mpibed.authoring.reading.builds import Build
from mpibed.case.model import Releases, SeriesName
from mpibed.support.families import TITLES, as_written


def series_of(build: Build) -> SeriesName:
    version = build.bad[0].version if build.bad else None
    return "4.1" if build.family == "openmpi" and version and version.major <= 4 else "5.0"


def ranges_of(build: Build) -> Releases:
    """In each series, take the releases from the first bad one to the last, or up to a later good one."""
    named = sorted((each.version, each.is_series) for each in build.bad if each.version)
    ranges = []
    for (major, minor), members in groupby(named, key=lambda each: (each[0].major, each[0].minor)):
        exact = [version for version, is_series in members if not is_series]
        good = [each.version for each in build.good if each.version and not each.is_series]
        fixes = [
            each for each in good if each.release[:2] == (major, minor) and all(each > one for one in exact)
        ]
        first = exact[0] if exact else Version(f"{major}.{minor}.0")
        if fixes and min(fixes) > first:
            ranges.append(f">={first},<{min(fixes)}")
        elif not exact:
            ranges.append(f">={first},<{major}.{minor + 1}")
        else:
            ranges.append(f"=={first}" if first == exact[-1] else f">={first},<={exact[-1]}")
    return as_written({build.family: ranges}) if ranges else None


def note(build: Build, notes: Notes, key: str) -> None:
    """Say above a key where each release came from."""
    for what, mentions in (("Reported on", build.bad), ("Said to work on", build.good)):
        for line, together in groupby(mentions, key=lambda mention: mention.line):
            notes.origin(key, f"{what} {TITLES[build.family]} {', '.join(map(str, together))}", line)
    for what, mentions in (
        ("taken as bad, though no word says so", build.unsure),
        ("left out", build.unread),
    ):
        if mentions:
            named = ", ".join(f"{each} ({each.line.place})" for each in mentions)
            notes.doubt("affected", f"Check `affected` for what was {what}: {named}.")
    if not any(mention.version for mention in build.bad):
        said = "only the development branch" if build.bad else "no release"
        notes.doubt(
            "affected",
            f"The thread names {said} of {TITLES[build.family]}. --release {build.family}@X.Y.Z names one.",
        )
