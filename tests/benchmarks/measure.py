"""Measure the MPI on PATH (`mpirun` and `python`) and print the figures as JSON.

    mpibed exec --target T -- python measure.py [FIGURE...]

Each figure is the least of several rounds; smaller is better. Compare two MPIs only
within one sitting. Start `python measure.py rank NAME` under mpirun for a single figure.
"""

import json
import subprocess
import sys
import time

TCP = "--mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo"
CROWDED = "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
PAIR = "--bind-to none --mca mpi_yield_when_idle 0 -n 2"
JOBS = {f"job_{ranks}ranks_s": ranks for ranks in (4, 16, 64)}
MESSAGES = {
    "sm_8B_us": (PAIR, "pingpong 8 5000"),
    "sm_4MiB_us": (PAIR, "pingpong 4194304 30"),
    "tcp_8B_us": (f"{PAIR} {TCP}", "pingpong 8 2000"),
    "tcp_4MiB_us": (f"{PAIR} {TCP}", "pingpong 4194304 20"),
    "allreduce_8B_8ranks_us": (f"{CROWDED} -n 8", "allreduce 8 300"),
    "allreduce_1MiB_8ranks_us": (f"{CROWDED} -n 8", "allreduce 1048576 10"),
    "blocked_cpu_s": (PAIR, "blocked 8 1"),
    "pss_64ranks_MiB": (f"{CROWDED} -n 64", "memory 8 1"),
}


def rank(name, size, count):
    import numpy
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    me, data, total = world.rank, numpy.ones(size // 8), numpy.zeros(size // 8)

    def pingpong():
        for _ in range(count):
            if me == 0:
                world.Send(data, 1)
                world.Recv(data, 1)
            else:
                world.Recv(data, 0)
                world.Send(data, 0)

    def allreduce():
        for _ in range(count):
            world.Allreduce(data, total)
        assert total[-1] == world.size

    def microseconds(step):
        world.Barrier()
        start = time.perf_counter()
        step()
        return (time.perf_counter() - start) / count * 1e6

    allreduce()
    if name == "pingpong":
        figure = min(microseconds(pingpong) for _ in range(7)) / 2
    elif name == "allreduce":
        figure = min(microseconds(allreduce) for _ in range(7))
    elif name == "blocked":
        start = time.process_time()
        world.Recv(data, 1) if me == 0 else (time.sleep(2), world.Send(data, 0))
        figure = time.process_time() - start
    elif name == "memory":
        with open("/proc/self/smaps_rollup") as rollup:
            figure = (
                world.allreduce(next(int(row.split()[1]) for row in rollup if row.startswith("Pss:"))) / 1024
            )
    else:
        figure = 0
    if me == 0:
        print(figure)


def launch(options, arguments):
    command = ["mpirun", *options.split(), "python", __file__, "rank", *arguments.split()]
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=120, check=True)
    return time.perf_counter() - start, float(done.stdout.split()[-1])


def take(name):
    if name in JOBS:
        return min(launch(f"{CROWDED} -n {JOBS[name]}", "job 8 1")[0] for _ in range(3))
    return launch(*MESSAGES[name])[1]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["rank", name, size, count]:
            rank(name, int(size), int(count))
        case names:
            print(json.dumps({name: round(take(name), 3) for name in names or [*JOBS, *MESSAGES]}))
