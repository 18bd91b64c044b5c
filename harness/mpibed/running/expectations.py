"""Relates a case to a target: what the case needs, whether it applies, and what is predicted."""

from mpibed.case.files import working_files
from mpibed.case.model import Case
from mpibed.results import Prediction
from mpibed.support.releases import in_ranges
from mpibed.support.sections import listed
from mpibed.targets.base import Needs, Traits


def needs_of(case: Case) -> Needs:
    return Needs(
        series=case.series,
        components=tuple(case.requires.components),
        file_names=frozenset(path.name for path in working_files(case)),
        real_network=case.requires.network,
        defect=case.defect,
        directory=case.directory,
        affected=tuple(listed(case.affected)),
    )


def prediction(case: Case, traits: Traits) -> Prediction:
    """A release has the bug if `affected` says so. Any other target has it if it was given a defect."""
    has_the_bug = in_ranges(traits.release, case.affected) if traits.counts_as_release else traits.defects
    return "reproduced" if has_the_bug else "fixed"


def refusal(case: Case, needs: Needs, traits: Traits) -> str | None:
    """Say why the case does not apply to the target."""
    if not traits.counts_as_release and traits.defects not in ((), (needs.own_defect,)):
        return f"the case does not name the defect {traits.defects[0]}"
    if case.requires.target not in (None, traits.kind):
        return "needs a real Open MPI" if traits.kind == "python" else "needs the Python runtime"
    if case.requires.release and not in_ranges(traits.release, case.requires.release):
        return f"needs a release {' or '.join(listed(case.requires.release))}, not {traits.release}"
    return None


def unmodelled_bug(case: Case, needs: Needs, traits: Traits) -> str | None:
    """Say why a run that does not show the bug proves nothing: the model of that release may lack it."""
    is_model = traits.kind == "python" and traits.counts_as_release
    if is_model and prediction(case, traits) == "reproduced" and needs.own_defect not in traits.defects:
        return f"{traits.release} has this bug, and no defect of it shows it; try the real release"
    return None
