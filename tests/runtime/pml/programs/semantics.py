"""What MPI promises of point-to-point messages, checked between every rank and its neighbours."""

import random
import sys
import threading
import time

from mpi4py import MPI

from mpibed_runtime.core.progress import PROGRESS

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
right, left = (rank + 1) % size, (rank - 1) % size
# Each side of every eager limit, of a fragment and of a ring.
SIZES = [0, 1, 944, 945, 4016, 4017, 8193, 16385, 32700, 65456, 65457, 131073, 1_500_001]


def pattern(seed, length):
    return random.Random(seed).randbytes(length)


def every_size_reaches_every_rank():
    for length in SIZES:
        buffers = [bytearray(length) for _ in range(size)]
        data = pattern(rank, length)
        sends = [world.Isend(data, peer) for peer in range(size)]
        MPI.Request.Waitall(sends + [world.Irecv(buffers[peer], peer) for peer in range(size)])
        assert buffers == [pattern(peer, length) for peer in range(size)], length


def messages_do_not_overtake():
    lengths = random.Random(1).choices(SIZES[:-1], k=150)
    starts = random.Random(2).choices([world.Isend, world.Issend], k=150)
    sends = [starts[tag](pattern(tag, length), right, tag) for tag, length in enumerate(lengths)]
    buffer, status = bytearray(max(SIZES)), MPI.Status()
    for tag, length in enumerate(lengths):
        world.Recv(buffer, MPI.ANY_SOURCE if tag % 2 else left, MPI.ANY_TAG, status)
        assert (status.source, status.tag, status.count) == (left, tag, length)
        assert buffer[:length] == pattern(tag, length)
    MPI.Request.Waitall(sends)


def tags_and_communicators_keep_messages_apart():
    other = world.Dup()
    sends = [comm.isend((comm is world, tag), right, tag) for comm in (world, other) for tag in (1, 2)]
    world.Barrier()
    assert [other.recv(tag=2), world.recv(tag=2), other.recv(), world.recv()] == [
        (0, 2),
        (1, 2),
        (0, 1),
        (1, 1),
    ]
    MPI.Request.waitall(sends)
    other.Free()


def a_wildcard_never_takes_a_collective_and_can_be_cancelled():
    request, status = world.Irecv(bytearray(64)), MPI.Status()
    assert world.allreduce(1) == size
    request.Cancel()
    request.Wait(status)
    assert status.Is_cancelled()


def a_matched_receive_cannot_be_cancelled():
    buffer, status = bytearray(200_000), MPI.Status()
    send = world.Isend(pattern(3, len(buffer)), right)
    world.Probe(left)
    request = world.Irecv(buffer, left)
    request.Cancel()
    MPI.Request.Waitall([request, send], [status, MPI.Status()])
    assert not status.Is_cancelled() and buffer == pattern(3, len(buffer))


def a_synchronous_send_waits_for_its_receive():
    for length in (0, 8):
        send = world.Issend(bytes(length), right)
        world.Probe(left)
        world.Barrier()
        assert not send.Test()
        world.Barrier()
        world.Recv(bytearray(length), left)
        send.Wait()


def a_matched_probe_takes_its_message():
    for length in (8, 100_000):
        sends = [world.Isend(pattern(index, length), right) for index in range(2)]
        status, buffers = MPI.Status(), [bytearray(length), bytearray(length)]
        first = world.Mprobe(left, status=status)
        assert status.count == length
        world.Recv(buffers[1], left)
        assert not world.Iprobe(left) and world.Improbe(left) is None
        first.Recv(buffers[0])
        assert buffers == [pattern(0, length), pattern(1, length)]
        MPI.Request.Waitall(sends)
        world.Barrier()


def a_long_message_is_truncated():
    for length, room in ((8, 4), (8, 0), (100_000, 70_000), (100_000, 0)):
        send, buffer = world.Isend(pattern(4, length), right), bytearray(room)
        try:
            world.Recv(buffer, left)
        except MPI.Exception as error:
            assert error.Get_error_class() == MPI.ERR_TRUNCATE
        else:
            raise AssertionError("no error")
        assert buffer == pattern(4, length)[:room]
        send.Wait()


def buffers_are_released():
    for length in (8, 60_000, 300_000):
        outgoing, incoming = bytearray(length), bytearray(length)
        world.Sendrecv(outgoing, right, recvbuf=incoming, source=left)
        outgoing.clear()
        incoming.clear()


def a_receive_outlives_its_communicator():
    other, buffer = world.Dup(), bytearray(2)
    request = other.Irecv(buffer, left)
    if rank % 2:
        world.Barrier()
    other.Send(b"ok", right)
    other.Free()
    if not rank % 2:
        world.Barrier()
    request.Wait()
    assert buffer == b"ok"


def threads_wait_at_once():
    finished = []

    def exchange(tag):
        for turn in range(20):
            for to, source in ((right, left), (rank, rank)):
                text = "x" * (turn % 3 * 40_000)
                assert world.sendrecv((tag, text), to, tag, source=source, recvtag=tag) == (tag, text)
        finished.append(tag)

    waiter = threading.Thread(target=lambda: finished.append(world.recv(source=rank, tag=9)))
    threads = [threading.Thread(target=exchange, args=(tag,)) for tag in range(3)]
    for thread in (waiter, *threads):
        thread.start()
    for thread in threads:
        thread.join()
    world.send(9, rank, 9)
    waiter.join()
    assert sorted(finished) == [0, 1, 2, 9]


def every_fragment_is_counted_at_both_ends():
    """The counts are compared through files, since a message would change them."""
    deadline, last = time.monotonic() + 60, None
    while time.monotonic() < deadline:
        PROGRESS.test()
        if last != (PROGRESS.sent, PROGRESS.received):
            last = PROGRESS.sent, PROGRESS.received
            with open("counts", "a") as file:
                file.write(f"{rank} {PROGRESS.sent - PROGRESS.received}\n")
        with open("counts") as file:
            balances = dict(line.split() for line in file)
        if len(balances) == size and sum(map(int, balances.values())) == 0:
            return
    sys.exit(f"fragments in flight: {balances}")


for check in (
    every_size_reaches_every_rank,
    messages_do_not_overtake,
    tags_and_communicators_keep_messages_apart,
    a_wildcard_never_takes_a_collective_and_can_be_cancelled,
    a_matched_receive_cannot_be_cancelled,
    a_synchronous_send_waits_for_its_receive,
    a_matched_probe_takes_its_message,
    a_long_message_is_truncated,
    buffers_are_released,
    a_receive_outlives_its_communicator,
    threads_wait_at_once,
):
    check()
    world.Barrier()
every_fragment_is_counted_at_both_ends()
print("ok")
