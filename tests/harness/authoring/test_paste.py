"""Reports in the shapes in which people send them."""

import pytest

from mpibed.cluster import resolve

LAUNCH = "mpirun -H a,b hostname"
PROGRAM = "import os, mpi4py\nBUFFER_SIZE=2 * 3\n\nfor i in range(2):\n    print(i % 2)\n"
TEMPLATE = f"""Thank you for taking the time to submit an issue!
### What version of Open MPI are you using? (e.g., v4.1.6, v5.0.1, git branch name and hash, etc.)
5.0.3
### Describe how Open MPI was installed
```
CC=gcc CFLAGS=-O2
./configure
```
### Please describe the system on which you are running
* Operating system/version: Ubuntu 22.04
## Details of the problem
Allreduce hangs on two nodes.
```shell
shell$ mpirun -n 2 ./hello_world
```
```
$ {LAUNCH}
```
"""


def test_the_issue_template_adds_nothing_of_its_own(new):
    case = new(TEMPLATE)
    assert (case.title, case.series, case.run) == ("Allreduce hangs on two nodes", "5.0", LAUNCH)


def test_an_e_mail_quoted_twice(new):
    case = new(
        "From: A B <a@example.org>\nSubject: Re: [OMPI users] Hang in bcast\n\n> > $ cat hosts\n"
        "> > a slots=2\n> > b slots=2\n> > $ mpirun --hostfile hosts --mca\n> > pml ob1 hostname\n> Try again"
    )
    assert (case.title, case.cluster.nodes) == ("Hang in bcast", ["a", "b"])
    assert case.run == "mpirun --hostfile hosts --mca pml ob1 hostname"


@pytest.mark.parametrize(
    "prompt",
    [
        "me@box ~/w (main)> ",
        "\u279c  work git:(main) \u2717 ",
        "Mac-Book:work me$ ",
        "bash-4.4# ",
        "[12:00:01] me@a:~/x (main) $ ",
        "\x1b[01;32mme@a\x1b[00m:~$ ",
        "+ ",
        "# ",
    ],
)
def test_prompts(new, prompt):
    case = new(f"{prompt}export OMPI_MCA_pml=ob1\n{prompt}{LAUNCH}\n")
    assert (case.title, case.run) == ("bug", f"export OMPI_MCA_pml=ob1\n{LAUNCH}\n")


@pytest.mark.parametrize(
    ("report", "script"),
    [
        (f"This works:\n$ mpirun -n 1 true\nThis hangs:\n$ export A=1\n$ {LAUNCH}", f"export A=1\n{LAUNCH}"),
        (f"$ mpirun -n 1 true # fine\n$ {LAUNCH}", LAUNCH),
        (f"mpirun --oversubscribe is what it suggests\n\n$ {LAUNCH}", LAUNCH),
        (f"{LAUNCH} doesn't work for me.", LAUNCH),
        ('RUN=/opt/bin/mpirun\nHOSTS="-H a,b"\n$RUN $HOSTS hostname', LAUNCH),
        (f"$ cd /home/me && module load mpi; export PATH=/opt:$PATH; {LAUNCH} &", LAUNCH),
        (f"<pre>$ {LAUNCH} 2&gt;&amp;1 &gt; /scratch/me/log</pre>", f"{LAUNCH} 2>&1 > log"),
        (f"HOME=/home/me\nSHELL=/bin/sh\nOMPI_MCA_pml=ob1\n$ {LAUNCH}", f"export OMPI_MCA_pml=ob1\n{LAUNCH}"),
        (f"`mpirun -n 1 true` works, but `{LAUNCH}` hangs", LAUNCH),
        (f"I run '{LAUNCH}' there", LAUNCH),
        (f'I run "{LAUNCH}". It hangs', LAUNCH),
        (f"It hangs ({LAUNCH}) always", LAUNCH),
        (f"$\t{LAUNCH}", LAUNCH),
        (f"% setenv A 1\n% {LAUNCH}", f"export A=1\n{LAUNCH}"),
        ("mpirun -wdir /scratch -x LD_LIBRARY_PATH=/opt -H <a>,<b> hostname", LAUNCH),
        ("mpirun --mca plm_rsh_agent /usr/bin/ssh uname", "mpirun --mca plm_rsh_agent ssh uname"),
        ("$ mpirun python -c '\nimport os\n'\noutput", "mpirun python -c '\nimport os\n'"),
    ],
)
def test_the_script_is_the_failing_command_without_the_reporters_machine(new, report, script):
    assert new(report).run.strip() == script


@pytest.mark.parametrize(
    "report",
    [
        "$ cat x.py\n{}\nThen I run it like this:\n\nmpirun -n 2 python x.py\n",
        "```\n{}$ mpirun -n 2 python x.py\n```",
        "```\ncat > x.py <<EOF\n{}EOF\nmpirun -n 2 python x.py\n```",
        "{}\nrun it with this:\nmpirun -n 2 python x.py",
        "The program:\n\n{}\nAnd the command:\nmpirun -n 2 python x.py",
        "```c\n#include <mpi.h>\n```\n```\n{}```\nmpirun -n 2 valgrind -q python x.py",
    ],
)
def test_a_program_ends_where_commands_or_prose_resume(new, report):
    assert new(report.format(PROGRAM)).files == {"x.py": PROGRAM}


def test_each_program_of_a_launch_gets_a_fence(new):
    case = new("```python\na = 1\n```\n```python\nb = 1\n```\nmpirun -n 1 python a.py : -n 1 python b.py")
    assert case.files == {"a.py": "a = 1\n", "b.py": "b = 1\n"}


def test_a_wrapper_script_is_kept_whole(new):
    script = '#!/bin/sh\nexport A=1\nexec "$@"\n'
    assert new(f"$ cat w.sh\n{script}$ mpirun -n 2 ./w.sh true").files == {"w.sh": script}


@pytest.mark.parametrize(
    "report",
    [
        "$ cat job\n#!/bin/bash\n#SBATCH --nodes=3 --ntasks-per-node=2\nmpirun -np $SLURM_NTASKS true",
        "#SBATCH -N 3 -n 6\nmpirun true",
        "$ salloc -N3 mpirun -n 6 true",
        "#PBS -l nodes=3:ppn=2\nmpirun -machinefile $PBS_NODEFILE true",
        "mpirun -n 6 --map-by ppr:2:node true",
    ],
)
def test_the_nodes_of_a_batch_system(new, report):
    case = new(report)
    is_slurm = "#SBATCH" in report or "salloc" in report
    assert (case.cluster.nodes, case.cluster.scheduler) == (3, "slurm" if is_slurm else "none")
    assert case.run.startswith("#SBATCH -") == is_slurm

    case = new(report, "--no-scheduler")
    assert case.cluster.nodes == 3
    assert list(case.files.values()) == ["n1 slots=2\nn2 slots=2\nn3 slots=2\n"]
    assert "SLURM_NTASKS" not in case.run and "salloc" not in case.run


@pytest.mark.parametrize(
    ("report", "nodes"),
    [
        ("mpirun -H $(hostname):2,b:2 true", ["login", "b"]),
        ("mpirun -H 127.0.0.2,127.0.1.1 true", ["n1"]),
        ("mpirun -H 10.0.0.1,192.168.1.2 true", ["n1", "n2"]),
        ("My hostfile:\n\na\nb\n\nmpirun --hostfile hf true", ["a", "b"]),
        ("mpirun -H a true; mpirun -H b true", ["a", "b"]),
        ("$ cat app\n-H a true\n-H b true\n$ mpirun --app app", ["a", "b"]),
        ("mpirun -H a,node[01-03] true", ["a"]),
    ],
)
def test_odd_hosts(new, report, nodes):
    assert [node.name for node in resolve(new(report).cluster).nodes] == nodes
    assert ("Name each host" in new.output) == ("[" in report)


def test_files_shape_the_cluster(new):
    case = new(
        "$ cat ~/.openmpi/mca-params.conf\nbtl_tcp_if_include = ib0\n"
        "$ cat ranks\nrank 0=a slot=2:10-15\n$ mpirun --rankfile ranks true"
    )
    assert (list(case.cluster.nics), case.cluster.topology) == (["ib0"], "package:3 numa:1 core:16 pu:1")


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ("mpirun --cpu-set 100000 true", "wrote nothing"),
        ("mpirun " + "-x A " * 20_000 + "true", "limit of 64 KiB"),
        ("mpirun " + "-x A " * 600 + "true", "limit of 1,000 words"),
        (f"$ cat rf\nrank 0=a slot={'1,' * 450_000}1\n$ mpirun --rankfile rf true", "rf has a line past"),
        (f"$ cat hf\na{' slots=1' * 9000}\n$ mpirun --hostfile hf true", "hf has a line past"),
        ("$ cat app\n" + f"{'-n 1 ' * 400}true\n" * 200 + "$ mpirun --app app", "limit of 64 KiB"),
    ],
    ids=["cores", "commands", "words", "rankfile", "hostfile", "app"],
)
def test_refusals_name_the_cause(new, report, message):
    new(report, status=2)
    assert message in new.output


def test_variables_that_double_each_other_stay_small(new):
    assert new("A=xxxxxxxx;" + "A=$A$A$A$A;" * 40 + LAUNCH).cluster.nodes == ["a", "b"]
