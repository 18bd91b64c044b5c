"""Makes the calls of calls.json. For each, rank 0 prints the algorithm that ran, and what each rank sent."""

import ctypes
import json
import sys
import zlib
from pathlib import Path

from mpi4py import MPI

COMM = MPI.COMM_WORLD
ROOT = 1
TYPES = {1: MPI.UNSIGNED_CHAR, 8: MPI.INT64_T}
IN_ORDER = MPI.Op.Create(lambda source, target, datatype: None, commute=False)


class RealSpy:
    def __init__(self):
        self.library = ctypes.CDLL("./spy.so")
        self.library.spy_messages.restype = ctypes.c_char_p
        self.library.spy_on_pml()

    def watch(self, operation, call):
        self.library.spy_reset()
        call()
        lines = self.library.spy_messages().splitlines()
        return self.library.spy_algorithm(), [tuple(map(int, line.split())) for line in lines]


class RuntimeSpy:
    def watch(self, operation, call):
        from mpibed_runtime.coll.base.schedule import Channel
        from mpibed_runtime.coll.tuned.catalogue import ALGORITHMS, load

        numbers = {load(operation, name).__code__: n for n, name in enumerate(ALGORITHMS[operation], 1)}
        entered, messages = [], []

        def on_call(frame, event, argument):
            if frame.f_code in numbers:
                entered.append(numbers[frame.f_code])
            elif frame.f_code is Channel.send.__code__:
                messages.append((frame.f_locals["peer"], len(frame.f_locals["data"])))

        sys.settrace(on_call)
        call()
        sys.settrace(None)
        return entered[0] if entered else 0, messages


def prepared(operation, size, itemsize, commutes):
    """Give a call in which each rank's block has `size` bytes."""
    count, datatype = size // itemsize, TYPES[itemsize]
    op = MPI.SUM if commutes else IN_ORDER

    def one():
        return [bytearray(size), datatype]

    def many(*counts):
        return [bytearray(size * COMM.size), *counts, datatype]

    counts = [count] * COMM.size
    arguments = {
        "allgather": lambda: (one(), many()),
        "allgatherv": lambda: (one(), many(counts)),
        "alltoall": lambda: (many(), many()),
        "alltoallv": lambda: (many(counts), many(counts)),
        "barrier": tuple,
        "bcast": lambda: (one(), ROOT),
        "gather": lambda: (one(), many(), ROOT),
        "reduce": lambda: (one(), one(), op, ROOT),
        "reduce_scatter": lambda: (many(), one(), counts, op),
        "reduce_scatter_block": lambda: (many(), one(), op),
        "scatter": lambda: (many(), one(), ROOT),
    }.get(operation, lambda: (one(), one(), op))()
    return lambda: getattr(COMM, operation.capitalize())(*arguments)


def main():
    spy = RealSpy() if Path("spy.so").exists() else RuntimeSpy()
    seen = []
    for call in json.loads(Path("calls.json").read_text()):
        algorithm, messages = spy.watch(call[0], prepared(*call))
        seen.append((algorithm, sorted(message for message in messages if message[0] != COMM.rank)))
    for by_rank in zip(*COMM.gather(seen) or [], strict=True):
        algorithms, messages = zip(*by_rank, strict=True)
        total = sum(map(len, messages))
        print(json.dumps([sorted(set(algorithms)), total, zlib.crc32(repr(messages).encode())]))


main()
