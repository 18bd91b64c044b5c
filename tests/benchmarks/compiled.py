"""Time one small job in C and in Python on the MPI that is on PATH, and print the figures as JSON."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

C = """
#include <mpi.h>
int main(void)
{
    double one = 1, total;
    MPI_Init(0, 0);
    MPI_Allreduce(&one, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""
PYTHON = """
from array import array
from mpi4py import MPI
MPI.COMM_WORLD.Allreduce(array("d", [1]), array("d", [0]))
"""
REPEATS = 7


def seconds(ranks, program, folder):
    start = time.perf_counter()
    command = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks, *program]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "job.c").write_text(C)
    Path(folder, "job.py").write_text(PYTHON)
    subprocess.run(["mpicc", "job.c", "-o", "job"], cwd=folder, check=True)
    figures = {}
    for ranks in sys.argv[1:]:
        programs = (["./job"], ["python", "job.py"])
        samples = [[seconds(ranks, each, folder) for each in programs] for _ in range(REPEATS)]
        figures[ranks] = [min(column) for column in zip(*samples, strict=True)]
    print(json.dumps(figures))
