"""`mpibed export`: a reproducer for someone who has no mpibed.

The target is deployed on a `blueprint`, which records what real nodes would be given. `image` turns that into
a Dockerfile, `cluster` writes the compose file and each node's network, and `issue` the text to paste.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from mpibed import targets
from mpibed.authoring.export import cluster, image, issue
from mpibed.authoring.export.blueprint import Blueprint
from mpibed.backends.base import File
from mpibed.case.files import siblings, working_files
from mpibed.case.model import Case
from mpibed.cluster import resolve
from mpibed.results import Run
from mpibed.running.expectations import needs_of, prediction, refusal
from mpibed.running.staging import working_directory
from mpibed.support.errors import UsageError
from mpibed.support.families import TITLES, by_family
from mpibed.targets.base import Target

_OURS = {"run.sh", "dockerfile", "compose.yaml", "issue.md", "nodes", ".dockerignore", ".env"}
_BATCH_LINE = re.compile(r"^#SBATCH\b.*\n", re.MULTILINE)


class Export(NamedTuple):
    files: dict[PurePosixPath, File]
    left_out: list[str]  # what could not be carried over, in sentences


def default_target(case: Case) -> Target:
    """Return the newest release that should show the bug or, if the case names none, that can run it."""
    needs = needs_of(case)
    named = [*by_family(case.affected), *by_family(case.requires.release)]
    releases = [
        each for family in dict.fromkeys(named or TITLES) for each in targets.every_release(family)[::-1]
    ]
    fit = [each for each in releases if not refusal(case, needs, each.traits(needs))]
    if not fit:
        raise UsageError(f"no release on conda-forge can run {case.name}. Name a real MPI with --target")
    return next((each for each in fit if prediction(case, each.traits(needs)) == "reproduced"), fit[0])


def export(case: Case, target: Target, run: Run, passed: Collection[str]) -> Export:
    """Make the files for a run of a case on a real MPI. `passed` names the variables of `--env`."""
    sources = working_directory(working_files(case), PurePosixPath())
    # The sources lie beside run.sh, unless they need the folder above, or one has the name of a file of ours.
    beside = {path: file for path, file in sources.items() if path.parts[0] in siblings(case)}
    is_nested = beside or any(path.parts[0].lower() in _OURS for path in sources)
    folder = PurePosixPath("src" if is_nested else "")
    blueprint = Blueprint(resolve(case.cluster, case.directory), image.machine_of(run))
    left_out = list(_deploy(case, target, run, blueprint))
    blueprint.add_stand_ins(case.run, working_files(case))
    left_out += [*cluster.left_out(blueprint.cluster, case.run), *_of_the_harness(case)]
    left_out += [f"The value of the variable {name} is not included. Set it in `run.sh`." for name in passed]

    script = _script(case, run.matrix, folder)
    texts = [case.run, *(file.data.decode(errors="replace") for file in sources.values())]
    files = {
        **beside,
        PurePosixPath("run.sh"): File(script.encode(), executable=True),
        **{folder / path: file for path, file in sources.items()},
        **image.files(
            blueprint, "\n".join(texts), has_packages=bool(case.packages.specs or case.packages.requirements)
        ),
        **cluster.files(blueprint, run.matrix, case.timeout),
    }
    text = issue.render(case, run, blueprint.cluster, sources, left_out)
    return Export(files | {PurePosixPath("ISSUE.md"): File(text.encode())}, left_out)


def issue_of(case: Case, run: Run) -> str:
    """Return the report alone, which then speaks of no folder."""
    sources = working_directory(working_files(case), PurePosixPath())
    return issue.render(case, run, resolve(case.cluster, case.directory), sources, None)


def _deploy(case: Case, target: Target, run: Run, blueprint: Blueprint) -> Iterator[str]:
    """Put the target on the blueprint, or the nearest thing that anyone can install. Yield what differs."""
    assert run.build
    needs = replace(needs_of(case), components=())  # the run has shown that they are there
    if not run.build.packages:
        name = f"{TITLES[run.build.family]} {run.build.version}"
        try:
            target = targets.resolve_one(f"{run.build.family}@{run.build.version}")
        except UsageError:
            yield f"The build of {name} is not included, and conda-forge has none. Add yours to `Dockerfile`."
            return
        yield f"The build of {name} is not included. The image has conda-forge's, which may differ."
    blueprint.deploy(target, needs)


def _of_the_harness(case: Case) -> Iterator[str]:
    if case.symptom and (case.symptom.ranks or case.symptom.nics):
        yield (
            "The symptom is in what the ranks chose, which the job does not print. To see it, add an option "
            "such as `--mca pml_base_verbose 100` or `--report-bindings`."
        )
    if case.repeat > 1:
        yield f"`run.sh` makes one attempt, and the bug may need up to {case.repeat}."


def _script(case: Case, values: Mapping[str, str], folder: PurePosixPath) -> str:
    """Return the case's script, unedited, after the lines that let it start anywhere."""
    # Slurm reads its directives only before the first command.
    directives = _BATCH_LINE.findall(case.run)
    here = '${SLURM_SUBMIT_DIR:-$(dirname "$0")}' if directives else '$(dirname "$0")'  # sbatch runs a copy
    lines = ["#!/bin/bash\n", *directives, f'cd "{PurePosixPath(here, folder)}" || exit\n']
    lines += [
        f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(value)}\n' for name, value in values.items()
    ]
    return f"{''.join(lines)}\n{case.run.rstrip()}\n"
