"""Each defect of launch and placement, on inputs other than its case's.

What each row expects with the defect is what the affected releases do: 4.1.1, 5.0.0 or 5.0.2.
"""

import re

import pytest

SHOW = "--do-not-launch --display map true"
DEFAULT = "--prtemca rmaps_default_mapping_policy"
HOST = "printenv PMIX_HOSTNAME"


@pytest.mark.parametrize(
    ("defect", "options", "status"),
    [
        ("mapper-matched-with-value", "-n 2 --map-by pe-list=0,2-3", 255),
        ("mapper-matched-with-value", "-n 2 --map-by pe-list=0,2", 0),
        ("map-by-one-modifier", "-n 9 --map-by package:span --oversubscribe", 1),
        ("map-by-one-modifier", "-n 9 --map-by :span --oversubscribe", 0),
        ("default-policy-lacks-pe", f"-n 2 {DEFAULT} :PE=2", 213),
        ("default-policy-lacks-pe", "-n 2 --map-by :PE=2", 0),
        ("default-ppr-read-too-late", f"{DEFAULT} ppr:1:package", 213),
        ("default-ppr-read-too-late", f"-n 2 {DEFAULT} ppr:1:package --map-by package", 0),
        ("ppr-lacks-socket", "--map-by ppr:1:skt", 213),
        ("ppr-lacks-socket", "--map-by ppr:1:package", 0),
    ],
)
def test_a_defect_refuses_only_the_directives_that_meet_its_mechanism(bed, defect, options, status):
    assert bed.run(f"mpirun {options} {SHOW}", MPIBED_DEFECTS=defect).returncode == status
    if status:
        assert bed.run(f"mpirun {options} {SHOW}").returncode == 0


@pytest.mark.parametrize(("limit", "hosts"), [("max_slots=1", ["n1", "n3"]), ("", ["n1", "n2"])])
def test_a_node_at_its_max_slots_shifts_the_relative_hosts(bed, limit, hosts):
    bed.write("hosts", "".join(f"n{number} slots=1 {limit}\n" for number in (1, 2, 3)))
    bed.write("ranks", "rank 0=+n0 slot=0\nrank 1=+n1 slot=0\n")
    command = f"mpirun --hostfile hosts --map-by rankfile:file=ranks -n 1 {HOST} : -n 1 {HOST}"
    assert bed.lines(command, MPIBED_DEFECTS="rankfile-skips-full-nodes") == hosts


@pytest.mark.parametrize(("hosts", "slots"), [("n1:1,n2:0", 8), ("n2:0,n2:1", 1)])
def test_a_host_whose_counts_are_all_zero_gets_a_slot_for_each_core(bed, hosts, slots):
    command = f"mpirun --host {hosts} --do-not-launch true"
    done = bed.run(command, MPIBED_SERIES="4.1", MPIBED_DEFECTS="zero-slots-not-given")
    assert re.search(rf"node: n2\s+Num slots: {slots}\s", done.stdout)


def test_a_dash_is_added_to_long_values_but_not_to_the_programs_arguments(bed):
    command = "mpirun -n 1 --mca a -12 --mca b -1 sh -c 'echo $OMPI_MCA_a $OMPI_MCA_b $0' -abc"
    assert bed.lines(command, MPIBED_DEFECTS="dash-added-to-values") == ["--12 -1 -abc"]


def test_the_old_name_of_the_agent_is_ignored_in_the_environment_too(bed):
    command = f"OMPI_MCA_plm_rsh_agent=false mpirun --host n2 {HOST}"
    assert bed.lines(command, MPIBED_DEFECTS="plm-rsh-not-translated") == ["n2"]
    assert bed.run(command).returncode == 1


def test_the_daemon_gets_the_root_option_however_root_was_allowed(bed):
    for number in (1, 2):
        bed.describe_node(number, root=True)
    allowed = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpirun"
    defect = {"MPIBED_DEFECTS": "daemon-lacks-root-option"}
    assert bed.lines(f"{allowed} --host n2 {HOST}") == ["n2"]
    assert bed.lines(f"{allowed} --host n1 {HOST}", **defect) == ["n1"]
    done = bed.run(f"{allowed} --host n2 {HOST}", **defect)
    assert (done.returncode, "unrecognized option" in done.stderr) == (213, True)
    bed.assert_nothing_is_left()
