"""Checks that the script's MPI jobs bear out what its status and output suggest.

A job may never have started, have failed behind a pipe, or have been killed from outside. Each public
function looks for one such thing.
"""

import re
import signal

from mpibed.case.model import Case, Checks
from mpibed.results import to_json
from mpibed.results.evidence import CLOSED_PIPE, CRASHED, Evidence, Launch
from mpibed.support.sections import listed
from mpibed.support.text import masked, shortened
from mpibed.verdict.faults import kills, may_lose_daemons
from mpibed.verdict.naming import Wording
from mpibed.verdict.shell_script import Script

_CRASHES = {CRASHED} | {128 + each for each in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)}
_COMMON_STATUSES = (0, 1, 2, 126, 127)  # any mistake may give one of these
_ABORTED = re.compile(r"MPI_ABORT was invoked|application called MPI_Abort")  # Open MPI, and MPICH
_FRAMED = re.compile(r"^-{20,}$(.*?)^-{20,}$", re.MULTILINE | re.DOTALL)  # as Open MPI prints its messages
_FAILURE_LINE = re.compile(
    r"MPI_ERR_|MPI_ABORT|An error occurred|exited on signal|Signal: |Segmentation fault|Aborted|Assertion"
    r"|non-zero (status|exit)|[Ee]xit code|exiting improperly|\w(Error|Exception)\b|Traceback|time limit"
    r"|Fatal error in|MPI_Abort|\bAbort\(|BAD TERMINATION|EXIT (CODE|STRING)|TIMED OUT|Caught signal"  # MPICH
    r"|srun: error: |\*\*\* (STEP|JOB) .* CANCELLED"
)

_KILLED_STATUS = 128 + signal.SIGKILL
_KILLED_TASK = re.compile(r"srun: error: .*: Killed|\*\*\* STEP .* CANCELLED")
_LOST = "lost communication"
_LOST_DAEMON = f"{_LOST} with a remote daemon"  # a real mpirun's words; the runtime records a fault itself


def never_started(script: Script, evidence: Evidence, checks: Checks | None, wording: Wording) -> str | None:
    """Name a launch that started no rank, unless the case is about that.

    `checks` is whichever of `symptom` and `expect` holds, or None if neither does.
    """
    if not evidence.launches:
        if not script.launches:
            return None
        return f"the launch on line {script.launches[0].line} of the script never started"
    if checks is None:
        return None
    for launch in evidence.launches:
        if launch.started_ranks or not launch.status or launch.status in _CRASHES:
            continue
        named_by_status = checks.exit == launch.status and launch.status not in _COMMON_STATUSES
        # A script may test for the refusal itself. It must keep the launcher's message, though: without that,
        # `setup_failures` could not have seen a mere typo.
        kept_message = evidence.stderr or evidence.logs
        allowed = wording.looks_for_text and script.tests_job(launch.site) and kept_message
        if not (named_by_status or allowed or _quotes_a_refusal(evidence, wording)):
            return f"{_describe(launch, evidence)} ended with status {launch.status} before any rank started"
    return None


def _quotes_a_refusal(evidence: Evidence, wording: Wording) -> bool:
    """Whether a check looks for the message with which a launcher refused its job."""
    # If another job did run, the checks may quote its output. So only what may be the launcher's counts.
    if any(launch.started_ranks for launch in evidence.launches):
        framed = _FRAMED.findall(evidence.stdout)
        return wording.names("\n".join([evidence.stderr, *framed]).splitlines())
    return wording.quotes_a_program


def no_job_hangs(script: Script, evidence: Evidence) -> bool:
    """Whether the script passed its timeout in something other than its MPI jobs, which had all ended."""
    ended = evidence.launches and all(launch.status is not None for launch in evidence.launches)
    return bool(ended and script.launches)


def hidden_failure(script: Script, evidence: Evidence, expect: Checks, wording: Wording) -> str | None:
    """Name a job that failed although `expect` holds, if neither the case nor the script allows for it."""
    output = f"{evidence.stdout}\n{evidence.stderr}\n{evidence.logs}"
    failed = [launch for launch in evidence.launches if launch.status not in (None, 0, CLOSED_PIPE)]
    aborted = (evidence.aborted or bool(_ABORTED.search(output))) and not failed
    if expect.hang or not (failed or aborted or evidence.rank_failed or evidence.signals):
        return None
    messages = list(filter(_FAILURE_LINE.search, output.splitlines()))
    if wording.names(messages):
        return None
    if aborted:
        return "a rank called MPI_Abort with the code 0, which ends the job with status 0"
    signals = evidence.signals - {signal.Signals[name].name for name in listed(expect.signal)}
    # If `expect` asks for a failing status or a signal, the last job that failed is taken to be the cause.
    expects_failure = evidence.exit != 0 or (expect.signal and not signals)
    unexpected = failed[:-1] if expects_failure else failed
    for launch in unexpected:
        excuses = (
            _is_tested(script, evidence, launch),
            not launch.started_ranks and _quotes_a_refusal(evidence, wording),
            # `lacks` alone proves nothing of a job that was stopped, which might yet have printed the text.
            wording.looks_for_text and _was_stopped(script, evidence, launch),
            not messages and launch.status == 1 and _feeds_head(script, launch),
        )
        if not any(excuses):
            return f"{_describe(launch, evidence)} {_ending(launch)}, and the script hid that"
    if signals and not failed:
        return f"a rank died of {min(signals)}, which the job's status hid"
    if evidence.rank_failed and not failed and not evidence.signals:
        return "a rank exited with a failing status, which the job's status hid"
    return None


def _is_tested(script: Script, evidence: Evidence, launch: Launch) -> bool:
    """Whether the script tests the status of a job."""
    # A driver, such as a Python program that calls mpirun, may drop the job's status. Reading the driver's
    # own status is then a test only if the driver failed too.
    if script.reads_status_of_driver(launch.site):
        return any(site == launch.site for site, _ in evidence.failed_commands)
    return script.tests_job(launch.site)


def _feeds_head(script: Script, launch: Launch) -> bool:
    """Whether only the job's standard output goes to `head`.

    When `head` closes its pipe, 5.0's mpirun exits with 1. That differs from a true failure only in that
    standard error is silent, so standard error must not go into the pipe.
    """
    return any(
        "2>&1" not in command.statement and "|&" not in command.statement and other.words[0] == "head"
        for command in script.at(launch.site)
        for other in script.piped_with(command)
    )


def unfinished_job(evidence: Evidence, expect: Checks) -> str | None:
    """Name a job that was still running when the script ended, if `expect` rests on what it did not print."""
    running = [launch for launch in evidence.launches if launch.status is None]
    texts = [each for each in (expect.stdout, expect.stderr, expect.output) if each]
    if running and not evidence.hang and any(each.lacks or each.lines is not None for each in texts):
        return f"{_describe(running[0], evidence)} was still running when the script ended. Add `wait`"
    return None


def _was_stopped(script: Script, evidence: Evidence, launch: Launch) -> bool:
    """Whether the script ended a job in the background with `kill`."""
    commands = script.at(launch.site)
    in_background = commands and all(map(script.is_in_background, commands))
    kills = any(command.words[0] == "kill" for command in script.commands)
    return bool(in_background and kills and not evidence.signals - {"SIGTERM", "SIGINT"})


def _ending(launch: Launch) -> str:
    return "crashed" if launch.status == CRASHED else f"failed with status {launch.status}"


def _describe(launch: Launch, evidence: Evidence) -> str:
    if launch.site is None:
        return "an MPI job"
    command = shortened(masked(launch.site.command, evidence.secrets))
    return f"the job of line {launch.site.line}, '{command}',"


def unexplained_kill(case: Case, evidence: Evidence) -> str | None:
    """Name a process that was killed from outside, as by the kernel when memory runs out.

    Nothing tells who sent a SIGKILL, so it counts as a fault of the testbed unless the case's checks name it,
    or its script asked for one.
    """
    checks = [each for each in (case.symptom, case.expect) if each]
    if not (
        kills(evidence) or any(each.signal == "SIGKILL" or each.exit == _KILLED_STATUS for each in checks)
    ):
        if "SIGKILL" in evidence.signals:
            return _killed("a rank", "signal: SIGKILL")
        if evidence.exit == _KILLED_STATUS and not _slurm_ended_a_step(evidence):
            return _killed("the script or its last command", f"exit: {_KILLED_STATUS}")
    if (loss := _lost_daemon(evidence)) and _LOST not in to_json(checks):
        return f"{loss}. If that is the bug, check that `output` contains '{_LOST}'"
    return None


def _slurm_ended_a_step(evidence: Evidence) -> bool:
    """Whether srun has the status of tasks that Slurm itself killed, as it does after MPI_Abort."""
    return any(launch.status == _KILLED_STATUS for launch in evidence.launches) and bool(
        _KILLED_TASK.search(f"{evidence.stdout}\n{evidence.stderr}\n{evidence.logs}")
    )


def _lost_daemon(evidence: Evidence) -> str | None:
    if evidence.killed_daemons:
        return f"the daemon on {min(evidence.killed_daemons)} got SIGKILL, perhaps for lack of memory"
    if may_lose_daemons(evidence):
        return None
    # Before any rank has started, the same words may only mean that the launch agent or its daemon gave up.
    if evidence.job and evidence.job.ranks and _LOST_DAEMON in evidence.stdout + evidence.stderr:
        return f"mpirun {_LOST_DAEMON}"
    return None


def _killed(what: str, check: str) -> str:
    return f"{what} got SIGKILL, perhaps for lack of memory. If the case means that, check for `{check}`"
