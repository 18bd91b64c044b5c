"""What reaches a rank: its place in the job, exported variables, MCA variables and its directory."""

import pytest

SHOW_SOURCES = """
    import os, sys
    from mpibed_runtime.mca.help import Console
    from mpibed_runtime.mca.variables import Variables
    from mpibed_runtime.series import series_of
    settings = Variables(os.environ, series_of(os.environ), Console("")).settings
    for name in sys.argv[1:]:
        print(name, settings[name].text, settings[name].source)
"""


def test_ranks_learn_their_place_and_the_launcher_records_it(bed):
    show = "bash -c 'echo $0 $PMIX_HOSTNAME $OMPI_COMM_WORLD_{RANK,SIZE,LOCAL_RANK,LOCAL_SIZE}'"
    assert bed.lines(f"mpirun --host n1:2,10.7.0.2:1 -n 2 {show} a : -n 1 {show} b") == [
        "a n1 0 3 0 2",
        "a n1 1 3 1 2",
        "b n2 2 3 0 1",
    ]
    assert bed.job.ranks[1] == {"rank": 1, "host": "n1", "cpus": [1]}
    assert bed.job.ranks[2]["host"] == "n2"
    bed.lines("mpirun -n 1 --bind-to none true")
    assert bed.job.ranks[0]["cpus"] == list(range(8))


def test_only_exported_variables_reach_other_nodes(bed):
    show = """sh -c 'echo "$PMIX_HOSTNAME $A,$B,$C,$D,$E1,$F,$G,$OMPI_X"'"""
    done = bed.run(
        f"echo '-x G=tuned' >t.conf; mpirun --host n1,n2 -x A -x 'B=b c' -x 'E*' -x NOPE --tune t.conf "
        f"--mca mca_base_env_list 'D;F=f=g' {show}",
        A="a",
        C="c",
        D="d",
        E1="e",
        OMPI_X="x",
    )
    assert sorted(done.stdout.splitlines()) == ["n1 a,b c,c,d,e,f=g,tuned,x", "n2 a,b c,,d,e,f=g,tuned,x"]
    assert done.stderr.count("could not find the environment variable NOPE") == 1


def test_a_later_programs_exports_are_its_own(bed):
    show = "sh -c 'echo $OMPI_COMM_WORLD_RANK $A $B'"
    assert bed.lines(f"mpirun -n 1 -x A=1 {show} : -n 1 -x B=2 {show}") == ["0 1", "1 1 2"]


def test_the_older_series_refuses_both_ways_of_exporting(bed):
    done = bed.run("mpirun -n 1 -x A=1 --mca mca_base_env_list B=2 true", MPIBED_SERIES="4.1")
    assert done.returncode == 1
    assert "mixing these two methods" in done.stderr
    bed.assert_nothing_is_left()


def test_mca_variables_keep_their_sources_on_another_node(bed):
    bed.write("t.conf", "--mca x_tuned 3\nx_both = 3")
    command = "mpirun --host n2 --mca x_both 1 --tune t.conf python prog.py x_both x_env x_tuned"
    done = bed.run(command, SHOW_SOURCES, OMPI_MCA_x_env="2", OMPI_MCA_x_both="2")
    assert done.stdout.splitlines() == ["x_both 1 command line", "x_env 2 environment", "x_tuned 3 file"]
    assert bed.job.variables["x_both"] == ("1", "command line")


def test_a_variable_that_is_not_modelled_is_named_once_and_the_job_goes_on(bed):
    done = bed.run(
        "mpirun -n 3 --mca btl_made_up 1 -x OMPI_MCA_also_made_up=1 --mca coll_han_priority 9 echo ran"
    )
    assert (done.returncode, done.stdout) == (0, "ran\n" * 3)
    assert done.stderr.count("btl_made_up") == done.stderr.count("also_made_up") == 1
    assert "coll_han_priority" not in done.stderr
    assert not bed.job.unmodelled


def test_working_directory_and_search_path(bed):
    bed.write("sub dir/here", "#!/bin/sh\npwd")
    assert bed.lines("mpirun --host n2 --wdir 'sub dir' here") == [str(bed.home / "sub dir")]
    assert bed.lines('mpirun -n 1 --path "$PWD/sub dir" here') == [str(bed.home)]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("mpirun -n 1 true", 1),
        ("mpirun --allow-run-as-root -n 1 true", 0),
        ("OMPI_ALLOW_RUN_AS_ROOT=1 mpirun -n 1 true", 1),
        ("OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpirun -n 1 true", 0),
    ],
)
def test_root_must_say_that_it_means_it(bed, command, status):
    bed.describe_node(1, root=True)
    done = bed.run(command)
    assert (done.returncode, "attempt to run as root" in done.stderr) == (status, bool(status))


def test_what_is_not_modelled_is_refused_and_recorded(bed):
    assert bed.run("mpirun --xterm 0 true").returncode == 1
    assert bed.job.unmodelled == ["mpirun --xterm"]


def test_version_help_and_a_map_without_a_launch(bed):
    assert "mpirun (Open MPI) 4.1.8" in bed.lines("mpiexec --version", MPIBED_SERIES="4.1")
    assert "Usage: mpirun" in bed.run("mpirun --help").stdout
    done = bed.run("mpirun --do-not-launch --display map --host nowhere:2 echo started")
    assert (done.returncode, "nowhere" in done.stdout, "started" in done.stdout) == (0, True, False)
