"""`conda:SPEC[,SPEC...]`: whichever packages of conda-forge fit the specs, with Open MPI or MPICH among them.

The specs are solved once. The solution then stays in the cache until `mpibed clean` removes it.
"""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress

from packaging.version import Version

from mpibed.support.errors import TestbedError, UsageError
from mpibed.support.families import FamilyName
from mpibed.support.releases import three_numbers
from mpibed.support.store import location
from mpibed.targets._real.forge import channel
from mpibed.targets._real.forge.install import TITLE_FILE, Recipe
from mpibed.targets._real.forge.installed import ForgeTarget, size_text
from mpibed.targets.base import Target

_FORMS = {"conda:SPEC,SPEC": "packages from conda-forge, such as conda:openmpi=5.0.8,ucx=1.20"}
# The comma in `ucx>=1.15,<1.17` belongs to one spec, and so does one in brackets.
_BETWEEN_SPECS = re.compile(r",\s*(?=[A-Za-z_])(?![^\[]*\])")


class Solved(ForgeTarget):
    forms = _FORMS

    @classmethod
    def parse(cls, name: str) -> list[Target] | None:
        kind, _, text = name.partition(":")
        if kind != "conda" or not text:
            return None
        specs = tuple(sorted({spec.strip() for spec in _BETWEEN_SPECS.split(text)}))
        digest = hashlib.sha256(repr(specs).encode()).hexdigest()[:12]
        recipe = Recipe(f"conda/{digest}", name, specs, TestbedError)
        return [cls(name, recipe, {_package_of(spec, name) for spec in specs})]

    @classmethod
    def listing(cls) -> Mapping[str, str]:
        rows = dict(_FORMS)
        for prefix in sorted(location("conda").glob("*/")):
            with suppress(OSError):  # it is being installed or removed
                rows[(prefix / TITLE_FILE).read_text()] = size_text([prefix])
        return rows

    def identify(self) -> tuple[FamilyName, Version]:
        _, build = self.build_for(channel.likely_machine())
        return build.family, three_numbers(Version(build.version))


TARGETS = [Solved]


def _package_of(spec: str, target: str) -> str:
    from rattler import MatchSpec, exceptions

    if re.search(r"::|/|\b(channel|url)\s*=", spec):
        raise UsageError(
            f"target '{target}': packages come from conda-forge alone, so name no channel or file"
        )
    try:
        return str(MatchSpec(spec).name.normalized)
    except exceptions.InvalidMatchSpecError as error:
        raise UsageError(f"target '{target}': '{spec}' is not a spec such as ucx=1.20: {error}") from None
