"""How mpirun and MPI_Init read Slurm's variables."""

import pytest

from mpibed_runtime.launch import slurm
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.series.launch import V41, V50

ALLOCATION = "export SLURM_JOBID=1 SLURM_NODELIST='n[2-3]' SLURM_TASKS_PER_NODE=1,2\n"


def slots(nodes, tasks):
    return slurm.allocated_slots({"SLURM_NODELIST": nodes, "SLURM_TASKS_PER_NODE": tasks})


def test_a_node_list_is_expanded_with_its_counts():
    expected = {"a": 2, "r1n09": 2, "r1n10": 2, "r3n09": 1, "r3n10": 4}
    assert slots("a,r[1,3]n[09-10]", "2(x3),1,4") == expected


@pytest.mark.parametrize(("nodes", "tasks"), [("n[1-3]", "2(x2)"), ("n1", "many"), ("", "1")])
def test_variables_that_do_not_fit_are_refused(nodes, tasks):
    with pytest.raises(HelpError, match="a number of tasks for each node"):
        slots(nodes, tasks)


def test_mpirun_fills_the_allocation_and_stays_inside_it(mpi):
    script = (
        "mpirun hostname | sort; echo n3 slots=1 >f; mpirun --hostfile f hostname; mpirun -H n1 true; echo $?"
    )
    run = mpi(ALLOCATION + script, cluster={"nodes": 3}, check=False)
    assert run.stdout.split() == ["n2", "n3", "n3", "n3", "213"]


def test_a_task_with_no_server_warns_once_in_5_0_and_fails_in_4_1():
    task = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": "0"}
    assert "3 singletons" in slurm.check_lone_task(task, V50)
    assert slurm.check_lone_task(task | {"SLURM_PROCID": "1"}, V50) is None
    with pytest.raises(HelpError, match="direct launched"):
        slurm.check_lone_task(task, V41)
