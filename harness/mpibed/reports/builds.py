"""Says exactly which builds ran, so that a verdict can be repeated."""

from collections.abc import Sequence

from mpibed.results import Build, Run
from mpibed.support.families import TITLES


def builds_of(runs: Sequence[Run]) -> list[tuple[str, Build]]:
    """Return each target with its build. One that was rebuilt, or merged from two machines, comes twice."""
    return list(dict.fromkeys((run.target, run.build) for run in runs if run.build))


def described(build: Build) -> str:
    parts = [
        f"{TITLES[build.family]} {build.version}",
        build.commit and f"commit {build.commit}",
        build.prefix and f"in {build.prefix}",
        build.image and f"image {build.image}",
        f"id {build.id}",
    ]
    return ", ".join(filter(None, parts))


def with_packages(build: Build) -> str:
    return f"{described(build)}; packages: {' '.join(build.packages)}" if build.packages else described(build)
