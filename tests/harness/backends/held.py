"""A job that stays in one phase until something happens to it, and a case that any failure would satisfy."""

import json

PHASES = ("launch", "fence", "message", "finalize")

# The end of a program that has `rank`, `phase` and `reach(name, holds)`. Rank 0 never leaves the phase, and
# so holds the other ranks in it.
THROUGH_PHASES = """\
reach("launch", True)
reach("fence", rank == 0)
from mpi4py import MPI
world, data = MPI.COMM_WORLD, bytearray(1 << 22)
world.Barrier()
reach("message", False)
while phase == "message":
    world.Sendrecv_replace(data, (rank + 1) % world.size, source=(rank - 1) % world.size)
reach("finalize", rank == 0)
"""

# On reaching the phase, each rank notes itself and its daemon, and leaves a process called `word` that is in
# no group of ours and ignores polite signals.
_PROGRAM = """\
import os, signal, subprocess, sys
rank, (phase, word) = int(os.environ["OMPI_COMM_WORLD_RANK"]), sys.argv[1:]
def reach(name, holds):
    if name == phase:
        note = f"echo {os.getpid()} {os.getppid()} >at{rank}"
        script = f"trap '' TERM HUP INT; {note}; exec -a {word} sleep 1000"
        quiet = subprocess.DEVNULL
        subprocess.Popen(["bash", "-c", script], stdout=quiet, stderr=quiet, start_new_session=True)
        while holds:
            signal.pause()
"""

# A kill looks the same from wherever it comes, and in a node it is easy to aim.
_KILLER = """\
#!/bin/bash
until [ -s at0 ] && [ -s at1 ]; do sleep 0.02; done
read rank daemon <at1
read mpirun script <launcher
case $1 in
rank | daemon) ssh n2 kill -KILL "${!1}" ;;
*) kill -KILL "${!1}" ;;
esac
"""


def write_case(path, phase, word, victim=None, then=""):
    """Write the case, which itself kills `victim`: rank, daemon, mpirun or script. `then` follows mpirun."""
    launch = f"sh -c 'echo $$ $PPID >launcher; exec mpirun --host n1,n2 python prog.py {phase} {word}'"
    case = {
        "title": "a job that is still running when something happens to it",
        "cluster": {"nodes": 2},
        "files": {"prog.py": _PROGRAM + THROUGH_PHASES, "killer": _KILLER},
        "run": f"./killer {victim} &\n" * bool(victim) + f"{launch}\n{then or 'exit $?'}",
        "timeout": 600,
        "symptom": {"exit": "nonzero"},
        "expect": {"exit": 0},
    }
    path.write_text(json.dumps(case))
    return path
