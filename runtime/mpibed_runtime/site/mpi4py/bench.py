"""`python -m mpi4py.bench helloworld | ringtest | pingpong`, with mpi4py's options and output."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from statistics import fmean, pstdev
from time import perf_counter
from typing import Any

from mpibed_runtime.api.comm import COMM_WORLD, Intracomm
from mpibed_runtime.api.environment import Get_processor_name
from mpibed_runtime.api.pickling import pickle
from mpibed_runtime.api.unmodelled import refuse

from .util import pkl5
from .util.sync import Sequential

Arguments = list[str] | None
_PINGPONG_NUMBERS = {
    "-m --min-size": 1,
    "-n --max-size": 1 << 30,
    "-s --skip": 100,
    "-l --loop": 10000,
    "--large-size": 1 << 14,
    "--skip-large": 10,
    "--loop-large": 1000,
    "--huge-size": 1 << 20,
    "--skip-huge": 1,
    "--loop-huge": 10,
    "--protocol": None,
    "--threshold": None,
}


def _parser(command: str, verbose: bool, numbers: dict[str, int | None]) -> ArgumentParser:
    parser = ArgumentParser(f"python -m mpi4py.bench {command}")
    parser.add_argument("-q", "--quiet", action="store_true", default=not verbose, help="print nothing")
    for names, default in numbers.items():
        parser.add_argument(*names.split(), type=int, default=default, help=f"default: {default}")
    return parser


def helloworld(comm: Intracomm, args: Arguments = None, verbose: bool = True) -> str:
    options = _parser("helloworld", verbose, {}).parse_args(args)
    rank, size = comm.Get_rank(), comm.Get_size()
    line = f"Hello, World! I am process {rank:{len(str(size - 1))}} of {size} on {Get_processor_name()}.\n"
    comm.Barrier()
    with Sequential(comm):
        if not options.quiet:
            print(line, end="", flush=True)
    comm.Barrier()
    return line


def ringtest(comm: Intracomm, args: Arguments = None, verbose: bool = True) -> float:
    options = _parser("ringtest", verbose, {"-n --size": 1, "-s --skip": 0, "-l --loop": 1}).parse_args(args)
    rank, size = comm.Get_rank(), comm.Get_size()
    token = b"*" * options.size
    received = bytearray(options.size)

    def lap() -> None:
        if rank == 0:
            comm.Sendrecv(token, 1 % size, 0, received, size - 1)
        else:
            comm.Recv(received, rank - 1)
            comm.Send(received, (rank + 1) % size)

    comm.Barrier()
    seconds = sum(_time(lap, options.skip, options.loop))
    if received != token and options.skip + options.loop:
        raise RuntimeError(f"rank {rank} received a message that differs from the one sent")
    if rank == 0 and not options.quiet:
        print(f"time for {options.loop} loops = {seconds:g} seconds ({size} processes, {options.size} bytes)")
    return seconds


def pingpong(comm: Intracomm, args: Arguments = None, verbose: bool = True) -> list[tuple[int, float, float]]:
    parser = _parser("pingpong", verbose, _PINGPONG_NUMBERS)
    parser.add_argument("-a", "--array", choices=("numpy", "cupy", "numba", "none"), default="numpy")
    for names in ("-p --pickle", "-o --outband", "--no-header", "--no-stats"):
        parser.add_argument(*names.split(), action="store_true")
    options = parser.parse_args(args)
    if options.array in ("cupy", "numba"):
        refuse(f"a GPU (mpi4py.bench --array {options.array})")
    prints = comm.Get_rank() == 0 and not options.quiet
    if prints and not options.no_header:
        spread = "" if options.no_stats else " | Time Mean [s] ± StdDev [s]  Samples"
        print(f"# MPI PingPong Test\n# Size [B]  Bandwidth [MB/s]{spread}")
    results = []
    for nbytes in (1 << power for power in range(options.max_size.bit_length())):
        if nbytes >= options.min_size:
            times = _one_way_times(comm, nbytes, options)
            mean, deviation = fmean(times), pstdev(times)
            results.append((nbytes, mean, deviation))
            spread = "" if options.no_stats else f" | {mean:.7e} ± {deviation:.4e} {len(times):8}"
            if prints:
                print(f"{nbytes:10}{nbytes / mean / 1e6:18.2f}{spread}", flush=True)
    return results


def _one_way_times(comm: Intracomm, nbytes: int, options: Namespace) -> list[float]:
    skip, loop = options.skip, options.loop
    if nbytes > options.large_size:
        skip, loop = min(skip, options.skip_large), min(loop, options.loop_large)
    if nbytes > options.huge_size:
        skip, loop = min(skip, options.skip_huge), min(loop, options.loop_huge)
    start, send, receive = _transfers(comm, nbytes, options)
    rank = comm.Get_rank()

    def round_trip() -> None:
        if rank == 0 and comm.Get_size() > 1:
            send(1)
            receive(1)
        elif rank == 1:
            receive(0)
            send(0)
        else:  # a rank with no partner talks to itself
            request = start(rank)
            receive(rank)
            request.wait()

    comm.Barrier()
    return [seconds / 2 for seconds in _time(round_trip, skip, max(loop, 1))]


def _transfers(comm: Intracomm, nbytes: int, options: Namespace) -> tuple[Callable[[int], Any], ...]:
    """Give the functions that start a send to a peer, send to it, and receive from it."""
    outgoing: Any = bytearray(nbytes)
    if options.array == "numpy":
        import numpy

        outgoing = numpy.frombuffer(outgoing, "B")
    if not (options.pickle or options.outband):
        return (
            partial(comm.Isend, outgoing),
            partial(comm.Send, outgoing),
            partial(comm.Recv, outgoing.copy()),
        )
    pickle.PROTOCOL, pkl5.pickle.THRESHOLD = options.protocol, options.threshold
    comm = pkl5.Intracomm(comm) if options.outband else comm
    return partial(comm.isend, outgoing), partial(comm.send, outgoing), partial(comm.recv, None)


def _time(action: Callable[[], None], skip: int, loop: int) -> list[float]:
    times = []
    for _ in range(skip + loop):
        start = perf_counter()
        action()
        times.append(perf_counter() - start)
    return times[skip:]


def main(args: Arguments = None) -> None:
    commands = {command.__name__: command for command in (helloworld, ringtest, pingpong)}
    parser = ArgumentParser("python -m mpi4py.bench")
    parser.add_argument("command", choices=[*commands, "futures"])
    parser.add_argument("options", nargs="...")
    chosen = parser.parse_args(args)
    if chosen.command not in commands:
        refuse(f"the benchmark mpi4py.bench {chosen.command}")
    commands[chosen.command](COMM_WORLD, chosen.options)


if __name__ == "__main__":
    main()
