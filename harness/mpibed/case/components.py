"""Catches misspelt components.

In `requires`, such a name would skip the case on every target. In `lacks`, the check would always hold.
A name that no release has is still legal where the case brings that component, selects it or sets it.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from mpibed.case.component_names import COMPONENTS
from mpibed.case.files import working_files
from mpibed.case.model import Case, Members, leaves
from mpibed.support.errors import Invalid, Keys
from mpibed.support.sections import listed
from mpibed.support.text import shortened

_FRAMEWORK_OF_FACT = {"btl": "btl", "comms": "coll", "windows": "osc"}
_IF_OWN = "If it is your own, bring it as a plug-in, or select it or set a variable of it in `run`"


def check_spelling(case: Case) -> None:
    for index, text in enumerate(case.requires.components):
        framework, _, name = text.partition("/")
        if not _is_known(framework, name) and not _is_own(case, framework, name):
            raise _unknown(("requires", "components", index), text, _advice(framework, name))
    for (framework, name), keys in dict(_lacked(case)).items():
        if _is_known(framework, name):
            continue
        meant = _closest(name, COMPONENTS[framework].split())
        if meant and not _is_own(case, framework, name):
            raise _unknown(keys, f"{framework}/{name}", f"did you mean '{meant}'?")


def _unknown(keys: Keys, component: str, advice: str) -> Invalid:
    return Invalid(keys, f"no Open MPI has the component {shortened(component)}; {advice} {_IF_OWN}")


def _lacked(case: Case) -> Iterator[tuple[tuple[str, str], Keys]]:
    """Yield each component under a `lacks`, with its keys. Other checks just fail if a name is misspelt."""
    for section, checks in (("symptom", case.symptom), ("expect", case.expect)):
        if checks is None:
            continue
        for ranks, check in checks.ranks.items():
            for path, wanted in leaves(check):
                if isinstance(wanted, Members) and path[0] in _FRAMEWORK_OF_FACT:
                    for name in listed(wanted.lacks):
                        yield (_FRAMEWORK_OF_FACT[path[0]], name), (section, "ranks", ranks, *path, "lacks")


def _is_known(framework: str, name: str) -> bool:
    return name in COMPONENTS.get(framework, "").split()


def _closest(typed: str, known: list[str]) -> str | None:
    return next(iter(get_close_matches(typed.lower(), known, n=1)), None)


def _advice(framework: str, name: str) -> str:
    having = [each for each in COMPONENTS if _is_known(each, name)]
    meant = _closest(framework, having) or _closest(framework, list(COMPONENTS))
    if not meant:
        return f"the frameworks are {', '.join(COMPONENTS)}."
    names = COMPONENTS[meant].split()
    close = _closest(name, names)
    return f"did you mean '{meant}/{close}'?" if close else f"{meant} has {', '.join(names)}."


def _is_own(case: Case, framework: str, name: str) -> bool:
    """Whether the case has a plug-in of that name, or selects the component, or sets a variable of it."""
    # As in `mca_coll_mine.py`, `coll_mine_priority` and `--mca coll basic,mine`.
    between = r"""(_|[\s="'^]+(\w+,)*)"""
    mention = re.compile(f"(?<![A-Za-z0-9]){re.escape(framework)}{between}{re.escape(name)}(?![A-Za-z0-9])")
    return any(map(mention.search, [case.run, *case.files.values(), *map(str, working_files(case))]))
