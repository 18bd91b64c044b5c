"""Relates a case to a target: what the case needs, whether it applies, and what is predicted."""

from mpibed.case.files import siblings, working_files
from mpibed.case.model import Case
from mpibed.results import Prediction
from mpibed.support.families import TITLES, by_family
from mpibed.support.releases import in_ranges
from mpibed.targets.base import Needs, Traits
from mpibed.verdict import script_of
from mpibed.verdict.dialect import foreign_usage, named_families


def needs_of(case: Case) -> Needs:
    return Needs(
        series=case.series,
        components=tuple(case.requires.components),
        file_names=frozenset(path.name for path in working_files(case)),
        real_network=case.requires.network,
        defect=case.defect,
        directory=case.directory,
        affected=tuple(by_family(case.affected).get("openmpi", ())),
        packages=case.packages,
        siblings=siblings(case),
    )


def prediction(case: Case, traits: Traits) -> Prediction:
    """A release has the bug if `affected` says so. Any other target has it if it was given a defect."""
    affected = by_family(case.affected).get(traits.family)
    has_the_bug = in_ranges(traits.release, affected) if traits.counts_as_release else traits.defects
    return "reproduced" if has_the_bug else "fixed"


def refusal(case: Case, needs: Needs, traits: Traits) -> str | None:
    """Say why the case does not apply to the target."""
    if not traits.counts_as_release and traits.defects not in ((), (needs.own_defect,)):
        return f"the case does not name the defect {traits.defects[0]}"
    if case.requires.target not in (None, traits.kind):
        return "needs a real MPI" if traits.kind == "python" else "needs the Python runtime"
    if required := by_family(case.requires.release):
        if traits.family not in required:
            return f"needs {' or '.join(TITLES[family] for family in required)}"
        if not in_ranges(traits.release, required[traits.family]):
            return f"needs a release {' or '.join(required[traits.family])}, not {traits.release}"
    return foreign_usage(case, script_of(case), traits.family)


def unknown_expectation(case: Case, traits: Traits) -> str | None:
    """Say why checks that do not hold are no failure: they tell how another family behaves."""
    named = named_families(case) or (["openmpi"] if case.defect else [])
    if not named or traits.family in named:
        return None
    return (
        f"but they were written for {TITLES[named[0]]}. To hold {TITLES[traits.family]} to them, "
        "name it in `affected`"
    )


def unmodelled_bug(case: Case, needs: Needs, traits: Traits) -> str | None:
    """Say why a run that does not show the bug proves nothing: the model of that release may lack it."""
    is_model = traits.kind == "python" and traits.counts_as_release
    if is_model and prediction(case, traits) == "reproduced" and needs.own_defect not in traits.defects:
        return f"{traits.release} has this bug, and no defect of it shows it; try the real release"
    return None
