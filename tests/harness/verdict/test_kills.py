"""A kill is a fault of the testbed, unless the case names it."""

import pytest

from tests.harness.support import run_of

SUICIDE = "mpirun -n 1 sh -c 'kill -KILL $$'"
NOT_LAUNCHED = "echo PRTE has lost communication with a remote daemon. >&2; exit 1"
LOST = f"mpirun -n 1 true; {NOT_LAUNCHED}"


@pytest.mark.parametrize(
    ("script", "symptom", "outcome"),
    [
        (SUICIDE, "exit: nonzero", "error"),
        (f"{SUICIDE}; true", "stderr: {contains: signal 9}", "error"),
        (SUICIDE, "signal: SIGKILL", "reproduced"),
        ("kill -KILL $$", "exit: nonzero", "error"),
        ("kill -KILL $$", "exit: 137", "reproduced"),
        ("kill -SEGV $$", "exit: nonzero", "reproduced"),
        (NOT_LAUNCHED, "exit: nonzero", "reproduced"),
        (LOST, "exit: nonzero", "error"),
        (LOST, "output: {contains: lost communication}", "reproduced"),
    ],
)
def test_only_a_kill_that_the_case_names_is_judged(script, symptom, outcome):
    run = run_of(f"run: |\n  {script}\nsymptom: {{{symptom}}}")
    assert run.outcome == outcome
    assert outcome != "error" or "check" in run.reason


def test_an_mpirun_that_the_script_leaves_running_is_no_fault():
    run = run_of(
        "run: |\n  mpirun -n 1 sh -c 'touch up; sleep 600' &\n  until [ -e up ]; do sleep 0.01; done"
    )
    assert run.outcome == "fixed", run.reason
