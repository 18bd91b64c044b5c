"""What a target is: an MPI installation that can be put on the nodes' PATH.

For each run the harness asks `refusal`, chooses a back end with `backend_refusal`, and then for each attempt:

    deployment = target.deploy(case, nodes, facts=True)
    ... the script runs; if it passes its timeout, deployment.hang_commands() run before the kill ...
    evidence = deployment.collect(evidence)

Any step may raise `Skip` or `TestbedError`. A target is shared by all workers, which may be threads:
what belongs to one attempt goes in its `Deployment`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import ClassVar, Literal

from packaging.version import Version

from mpibed.backends.base import Backend, Environment, Nodes
from mpibed.case.model import Case
from mpibed.cluster import Cluster
from mpibed.results import Prediction
from mpibed.results.evidence import Evidence
from mpibed.support.releases import in_ranges
from mpibed.support.sections import listed

HANG_SECONDS = 15
SLOW_JOB = "the job was still making progress at mpirun's time limit, so it does not hang. Raise the limit"
KILLED_LAUNCHER = "mpirun was killed before its job ended"


class Deployment(ABC):
    """A target on the nodes of one attempt."""

    # Directories that go on PATH, before the back end's own.
    path: Sequence[PurePosixPath]
    # Variables through which the case may break every job. A trial of the target itself goes without them.
    case_variables: Sequence[str] = ()

    @abstractmethod
    def environment(self, node: str) -> Environment:
        """Return the target's variables for a node. They beat the back end's and the harness's.

        The harness has already set HWLOC_XMLFILE, MPIBED_NODE and MPIBED_TRACE.
        """

    def progressed(self) -> bool:
        """Say whether a job has got further since the last call. Spinning in MPI is no progress."""
        return False

    def hang_commands(self) -> Mapping[str, Sequence[str]]:
        """Return, by node, a command to run just before a timeout's kill.

        What they print is added to `Evidence.hang_report`. They get `HANG_SECONDS` between them.
        """
        return {}

    @abstractmethod
    def collect(self, evidence: Evidence) -> Evidence:
        """Complete the evidence from what the jobs left in `nodes.trace`, just before the kill.

        It arrives with the exit status, output and byte counts. Return it (see `dataclasses.replace`) with
        `launches`, `job`, `signals`, `unseen` and, after a deadlock, `hang` and `hang_report`.
        """


class Target(ABC):
    """An MPI installation. `mpibed.targets.resolve(target.name)` gives the same target again."""

    name: str
    kind: ClassVar[Literal["real", "python"]]

    @abstractmethod
    def release(self, case: Case) -> Version:
        """Return the release that it counts as for `requires.release` and `affected`."""

    def predict(self, case: Case) -> Prediction:
        return "reproduced" if in_ranges(self.release(case), case.affected) else "fixed"

    def refusal(self, case: Case) -> str | None:
        """Say why it cannot run the case, as far as that is known without installing anything."""
        if case.requires.target not in (None, self.kind):
            return "needs a real Open MPI" if self.kind == "python" else "needs the Python runtime"
        if case.requires.release and not in_ranges(self.release(case), case.requires.release):
            return f"needs a release {' or '.join(listed(case.requires.release))}, not {self.release(case)}"
        return None

    def unmodelled_bug(self, case: Case) -> str | None:
        """Say why a run that does not show the bug proves nothing, as where a model may lack it."""
        return None

    def backend_refusal(self, backend: Backend, cluster: Cluster) -> str | None:
        """Say why it cannot run on that back end; see `Backend.real_network` and `Backend.host_files`."""
        return None

    @abstractmethod
    def deploy(self, case: Case, nodes: Nodes, *, facts: bool) -> Deployment:
        """Install what is missing and put it on the nodes. Raise `Skip` if `requires.components` is unmet.

        `facts` is false only for `exec` without `--json`, where nobody will read them.
        """
