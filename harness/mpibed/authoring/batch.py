"""Reads the nodes that a report asks of Slurm or PBS. There, mpirun needs no option to find them."""

import re
from math import ceil
from typing import NamedTuple

_REQUEST = re.compile(r"(?:^#SBATCH|^#PBS|\bsalloc|\bsbatch|\bqsub)[ \t](.*?)(?:\bmpi|$)", re.MULTILINE)


class Allocation(NamedTuple):
    nodes: int
    slots: int  # on each node

    @property
    def variables(self) -> dict[str, int]:
        """What the batch system would tell the script."""
        return {
            **dict.fromkeys(("SLURM_NTASKS", "SLURM_NPROCS", "PBS_NP"), self.nodes * self.slots),
            **dict.fromkeys(("SLURM_NNODES", "SLURM_JOB_NUM_NODES", "PBS_NUM_NODES"), self.nodes),
            **dict.fromkeys(("SLURM_NTASKS_PER_NODE", "PBS_NUM_PPN"), self.slots),
            "SLURM_CPUS_PER_TASK": 1,
        }


def allocation_in(text: str, ranks: int) -> Allocation | None:
    """`ranks` is the command's own count, or 0."""
    options = " " + " ".join(_REQUEST.findall(text))

    def number(names: str) -> int:
        found = re.search(rf"[ :](?:{names})[ =]?([0-9]{{1,6}})\b", options)
        return int(found[1]) if found else 0

    nodes, slots = number("-N|--nodes|nodes|select"), number("--n?tasks-per-node|ppn|mpiprocs")
    tasks = number("-n|--ntasks")
    if not (nodes or slots or tasks):
        return None
    tasks = tasks or ranks or 1
    nodes = nodes or ceil(tasks / (slots or tasks))
    return Allocation(nodes, slots or ceil(tasks / nodes))
