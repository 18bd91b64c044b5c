"""Starting daemons through the launch agent."""

import pytest

AGENT = '#!/bin/sh\necho "agent got: $1 $2 $3" >&2\nexit 7\n'


@pytest.mark.parametrize(
    ("series", "options", "used"),
    [
        ("4.1", "--mca plm_rsh_agent ./agent --mca plm_rsh_args '-p 22'", True),
        ("4.1", "--mca plm_ssh_agent ./agent", False),
        ("5.0", "--mca plm_rsh_agent 'missing : ./agent -p 22'", True),
        ("5.0", "--prtemca plm_ssh_agent ./agent --prtemca plm_ssh_args '-p 22'", True),
    ],
)
def test_each_series_has_its_own_variables(bed, series, options, used):
    bed.write("agent", AGENT)
    done = bed.run(f"mpirun {options} --host n2 true", MPIBED_SERIES=series)
    assert done.returncode == (7 if used else 0)
    assert ("agent got: -p 22 n2" in done.stderr) == used


def test_the_command_line_beats_the_environment_under_either_prefix(bed):
    bed.write("agent", AGENT)
    assert bed.run("mpirun --host n2 true", PRTE_MCA_plm_ssh_agent="./agent").returncode == 7
    assert (
        bed.run("mpirun --mca plm_ssh_agent ssh --host n2 true", PRTE_MCA_plm_ssh_agent="./agent").returncode
        == 0
    )


def test_a_failing_agent_is_named_and_is_no_fault_of_the_testbed(bed):
    done = bed.run("mpirun --host n1,n2,n9 echo started")
    assert (done.returncode, done.stdout) == (255, "")
    assert "Remote host:  n9" in done.stderr
    assert "exit status 255" in done.stderr
    assert not bed.job.faults
    bed.assert_nothing_is_left()


def test_a_missing_agent_matters_only_with_another_node(bed):
    assert bed.run("mpirun --mca plm_rsh_agent /no/agent -n 1 true").returncode == 0
    done = bed.run("mpirun --mca plm_rsh_agent /no/agent --host n2 true")
    assert (done.returncode, "plm_rsh_agent: /no/agent" in done.stderr) == (250, True)


def test_what_a_login_prints_is_passed_on(bed):
    bed.write("agent", '#!/bin/sh\necho welcome\nprintf "no newline "\nexec ssh "$@"')
    assert (
        bed.run("mpirun --mca plm_rsh_agent ./agent --host n2 echo hi").stdout == "welcome\nno newline hi\n"
    )


def test_an_agent_that_never_answers_ends_with_the_time_limit(bed):
    bed.write("agent", "#!/bin/sh\nsleep 100")
    assert bed.run("mpirun --mca plm_rsh_agent ./agent --timeout 1 --host n1,n2 true").returncode == 241
    assert bed.job.hang
    bed.assert_nothing_is_left()


@pytest.mark.parametrize(("series", "refuses"), [("4.1", False), ("5.0", True)])
def test_a_daemon_of_5_0_is_root_only_if_mpirun_is(bed, series, refuses):
    bed.describe_node(2, root=True)
    done = bed.run("mpirun --host n2 true", MPIBED_SERIES=series)
    assert (done.returncode, "attempt to run as root" in done.stderr) == (int(refuses), refuses)
