"""Whichever process of a job is killed, and whenever, the run is an error that names the cause."""

from contextlib import closing

import pytest

from mpibed.backends import Backends, names
from mpibed.case.loading import load_case
from mpibed.reports.terminal import details
from mpibed.running.cases import run_case
from mpibed.targets import resolve_one
from tests.harness.backends.availability import need
from tests.harness.backends.driving import marked, marker
from tests.harness.backends.held import PHASES, write_case

CAUSES = {"rank": "SIGKILL", "daemon": "daemon", "mpirun": "mpirun", "script": "SIGKILL"}
HIDDEN_STATUS = "echo done"


def wrong_verdicts(directory, backend, target, trials):
    need(backend)
    wrong = []
    with closing(Backends(backend)) as backends:
        for victim, phase, then in trials:
            word = marker()
            case = load_case(write_case(directory / "case.yaml", phase, word, victim, then))
            run = run_case(case, resolve_one(target), backends)
            if run.outcome != "error" or run.hang or CAUSES[victim] not in run.reason:
                wrong.append(f"{victim} at {phase}, then {then!r}: {details(run)}")
            assert not marked(word)
    return "\n\n".join(wrong)


@pytest.mark.parametrize("backend", names())
def test_a_kill_in_any_phase_is_an_error(backend, tmp_path):
    # In half of the phases the script hides mpirun's status, so that the run would otherwise be `fixed`.
    endings = dict(zip(PHASES, ["", HIDDEN_STATUS] * 2, strict=True))
    trials = [(victim, *each) for victim in ("rank", "daemon", "mpirun") for each in endings.items()]
    trials.append(("script", "fence", ""))
    assert not (wrong := wrong_verdicts(tmp_path, backend, "python", trials)), wrong


@pytest.mark.releases
@pytest.mark.parametrize("release", ["4.1.6", "5.0.10"])
def test_a_kill_is_an_error_on_a_real_release(release, tmp_path):
    trials = [
        (victim, "message", then) for victim in ("rank", "daemon", "mpirun") for then in ("", HIDDEN_STATUS)
    ]
    assert not (wrong := wrong_verdicts(tmp_path, "namespaces", f"openmpi@{release}", trials)), wrong


# It holds up the launch on n3, so that no rank starts, and kills n2's daemon once that has called mpirun.
EARLY_KILLER = """\
#!/bin/bash
PATH=${PATH#*:}
[[ " $* " == *" n3 "* ]] || exec ssh "$@"
until ssh -n n2 "grep -q ' 01 ' /proc/net/tcp"; do sleep 0.02; done
ssh -n n2 'kill -KILL $(ps -o pid= -C orted,prted | tail -n1)'
exec ssh "$@"
"""


@pytest.mark.releases
@pytest.mark.parametrize("release", ["4.1.6", "5.0.10"])
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("PATH=$PWD/bin:$PATH mpirun --host n2,n3 true", "daemon on n2"),
        ("ssh n2 mpirun -n 1 sh -c \"'kill -KILL \\$PPID'\"; true", "mpirun was killed"),
    ],
    ids=["daemon-before-any-rank", "mpirun-with-no-shell-above-it"],
)
def test_a_kill_that_leaves_no_other_mark_is_an_error_on_a_real_release(mpi, release, script, cause):
    need("namespaces")
    options = {"target": f"openmpi@{release}", "backend": "namespaces", "timeout": 30, "check": False}
    run = mpi(script, {"bin/ssh": EARLY_KILLER}, {"nodes": 3}, **options)
    assert (run.outcome, cause in str(run.reason)) == ("error", True), details(run)
