import pickle
import threading
import warnings

from checking import blank, fails, ints, left, rank, right, run_checks, size, world
from mpi4py import MPI

EVERY_OTHER = MPI.INT.Create_vector(3, 1, 2).Commit()


def check_every_send_mode():
    MPI.Attach_buffer(bytearray(4096))
    for tag, mode in enumerate(("Send", "Ssend", "Bsend", "Rsend")):
        for send in (
            getattr(world, mode),
            lambda *args, mode=mode: getattr(world, f"I{mode.lower()}")(*args).Wait(),
        ):
            into, status = blank(3), MPI.Status()
            request = world.Irecv(into, left, tag)
            world.Barrier()
            send(ints([rank, tag]), right, tag)
            assert request.Wait(status) and not request
            assert list(into) == [left, tag, -1]
            assert (status.source, status.tag, status.count, status.Get_count(MPI.INT)) == (left, tag, 8, 2)
    for mode in ("send", "ssend", "bsend", "isend", "issend", "ibsend"):
        request = world.irecv(source=left)
        sent = getattr(world, mode)({mode: rank}, right)
        assert request.wait() == {mode: left}
        assert sent is None or sent.wait() is None
    MPI.Flush_buffer()
    MPI.Iflush_buffer().Wait()
    assert len(MPI.Detach_buffer()) == 4096


def check_synchronous_send_waits_for_its_receive():
    request = world.issend("late", rank)
    assert request.test() == (False, None) and not request.Test() and not request.Get_status()
    assert world.recv(source=rank) == "late"
    request.Wait()


def check_buffered_send_needs_room():
    large = bytearray(1 << 20)
    with fails(MPI.ERR_BUFFER):
        world.Bsend(large, rank)
    world.bsend("short", rank)
    assert world.recv(source=rank) == "short"
    with fails(MPI.ERR_BUFFER):
        MPI.Detach_buffer()
    comm = world.Dup()
    comm.Attach_buffer(bytearray(len(large) + MPI.BSEND_OVERHEAD))
    with fails(MPI.ERR_BUFFER):
        comm.Attach_buffer(MPI.BUFFER_AUTOMATIC)
    for _ in range(2):
        comm.Bsend(large, rank)
        comm.Bsend(large, MPI.PROC_NULL)
        with fails(MPI.ERR_BUFFER):
            comm.Bsend(large, rank)
        flushed = comm.Iflush_buffer()
        comm.Recv(large, rank)
        flushed.Wait()
    comm.Flush_buffer()
    comm.Detach_buffer()
    comm.Free()


def check_exchanges():
    data = ints([rank] * 5)
    world.Sendrecv_replace([data, 1, EVERY_OTHER], right, source=left)
    assert list(data) == [left, rank, left, rank, left]
    world.Isendrecv_replace(data, left, source=right).Wait()
    assert list(data) == [rank, right, rank, right, rank]
    into, status = blank(5), MPI.Status()
    world.Isendrecv(ints([7, 8]), right, 5, [into, 1, EVERY_OTHER], left).Wait(status)
    assert list(into) == [7, -1, 8, -1, -1]
    assert (status.tag, status.Get_count(EVERY_OTHER), status.Get_elements(EVERY_OTHER)) == (
        5,
        MPI.UNDEFINED,
        2,
    )
    assert world.sendrecv(rank, right, source=left) == left


def check_null_process():
    status, into = MPI.Status(), blank(1)
    world.Send(into, MPI.PROC_NULL)
    world.Recv(into, MPI.PROC_NULL, status=status)
    world.Sendrecv("not a buffer", MPI.PROC_NULL, 0, "nor this", MPI.PROC_NULL)
    assert (status.source, status.count, into[0]) == (MPI.PROC_NULL, 0, -1)
    assert world.sendrecv(lambda: "cannot be pickled", MPI.PROC_NULL, source=MPI.PROC_NULL) is None
    message = world.mprobe(MPI.PROC_NULL)
    assert message == MPI.MESSAGE_NO_PROC and message.recv() is None and not message
    assert MPI.MESSAGE_NO_PROC.recv() is None and MPI.MESSAGE_NO_PROC


def check_probes():
    status, into = MPI.Status(), blank(1)
    assert (
        not world.Iprobe(tag=9) and world.Improbe(tag=9) is None and MPI.Message.Iprobe(world, tag=9) is None
    )
    world.Barrier()
    sends = [world.Isend(ints([n]), right, 9) for n in range(3)] + [world.isend("last", right, 9)]
    assert world.Probe(status=status) and world.Probe() and (status.source, status.tag) == (left, 9)
    assert world.Iprobe(left, 9, status) and status.count == 4
    first, second = world.Improbe(), MPI.Message.Probe(world, status=status)
    world.Recv(into, left)
    assert into[0] == 2
    second.Recv(into)
    assert into[0] == 1
    first.Irecv(into).Wait()
    assert into[0] == 0 and not first
    assert world.mprobe().recv() == "last"
    MPI.Request.Waitall(sends)


def check_completing_several():
    requests, statuses = [world.irecv(source=rank, tag=tag) for tag in range(5)], []
    assert MPI.Request.testany(requests) == (MPI.UNDEFINED, False, None)
    assert MPI.Request.testall(requests) == (False, None) and MPI.Request.testsome(requests) == ([], [])
    world.ssend("d", rank, 3)
    assert MPI.Request.Get_status_any(requests) == (3, True) and MPI.Request.Get_status_some(requests) == [3]
    assert requests[3].Get_status() and not MPI.Request.Get_status_all(requests)
    assert MPI.Request.waitany(requests) == (3, "d")
    world.ssend("a", rank, 0)
    world.ssend("c", rank, 2)
    assert MPI.Request.waitsome(requests, statuses) == ([0, 2], ["a", "c"])
    assert [status.tag for status in statuses] == [0, 2]
    world.ssend("e", rank, 4)
    assert MPI.Request.Testany(requests) == (4, True)
    world.ssend("b", rank, 1)
    assert MPI.Request.waitall(requests, statuses) == [None, "b", None, None, None]
    assert statuses[0].source == MPI.ANY_SOURCE and MPI.Request.Testall(requests)
    assert MPI.Request.Waitany(requests) == MPI.UNDEFINED
    assert MPI.Request.Waitsome(requests) is MPI.Request.Testsome(requests) is None


def check_requests_must_be_a_sequence():
    with fails(TypeError):
        MPI.Request.Waitall(request for request in [MPI.REQUEST_NULL])


def check_cancel():
    request, status = world.Irecv(blank(1), tag=77), MPI.Status()
    request.Cancel()
    request.Wait(status)
    assert status.cancelled
    with fails(MPI.ERR_REQUEST):
        request.Cancel()


def check_truncation():
    send = world.Isend(ints([1, 2]), rank)
    with fails(MPI.ERR_TRUNCATE):
        world.Recv(blank(1), rank)
    send.Wait()
    requests, statuses = [world.irecv(source=rank), world.isend(bytes(40000), rank)], []
    with fails(MPI.ERR_IN_STATUS):
        MPI.Request.Waitall(requests, statuses)
    assert [status.error for status in statuses] == [MPI.ERR_TRUNCATE, MPI.SUCCESS]
    send = world.isend(bytes(40000), rank)
    with warnings.catch_warnings(record=True) as caught:
        assert len(world.recv(bytearray(50000), rank)) == 40000
    assert caught[0].category is UserWarning
    send.wait()


def check_bad_envelopes():
    for error, call in (
        (MPI.ERR_RANK, lambda: world.Send(b"", size)),
        (MPI.ERR_RANK, lambda: world.send(0, MPI.ANY_SOURCE)),
        (MPI.ERR_RANK, lambda: world.Irecv(None, -7)),
        (MPI.ERR_TAG, lambda: world.Isend(b"", 0, MPI.ANY_TAG)),
        (MPI.ERR_TAG, lambda: world.Probe(0, -5)),
        (MPI.ERR_COMM, lambda: MPI.COMM_NULL.Send(b"", 0)),
        (TypeError, lambda: world.Send(b"", None)),
        (TypeError, lambda: world.Recv(None, "0")),
        (BufferError, lambda: world.Recv(b"read-only")),
    ):
        with fails(error):
            call()


def check_persistent():
    MPI.Attach_buffer(MPI.BUFFER_AUTOMATIC)
    data, into = blank(5), blank(5)
    for init in (world.Send_init, world.Ssend_init, world.Bsend_init):
        pair = [world.Recv_init([into, 1, EVERY_OTHER], left), init([data, 1, EVERY_OTHER], right)]
        for turn in range(3):
            data[4] = rank + turn
            MPI.Prequest.Startall(pair)
            MPI.Request.Waitall(pair)
            assert into[4] == left + turn and all(pair)
        assert pair[0].Wait() and type(MPI.Request.f2py(pair[0].py2f())) is MPI.Prequest
        with fails(MPI.ERR_REQUEST):
            pair[1].Pready(0)
        pair[0].Cancel()
        pair[0].Start()
        for call in (pair[0].Start, lambda pair=pair: pair[0].Parrived(0)):
            with fails(MPI.ERR_REQUEST):
                call()
        pair[0].Cancel()
        for request in pair:
            request.Free()
        world.Barrier()
    assert MPI.Detach_buffer() is MPI.BUFFER_AUTOMATIC


def check_partitions_may_differ_and_come_in_any_order():
    spaced = MPI.INT.Create_resized(0, 8).Commit()
    data, into, other = blank(6), blank(12), blank(1)
    sends = [world.Psend_init(ints([99]), 1, right, 2), world.Psend_init(data, 6 / 2, right, 1)]
    receives = [world.Precv_init([into, spaced], 2, left, 1), world.Precv_init(other, 1, left, 2)]
    for turn in range(2):
        data[:] = ints(range(rank + turn, rank + turn + 6))
        MPI.Prequest.Startall(sends + receives)
        sends[1].Pready_range(1, 2)
        with fails(MPI.ERR_REQUEST):
            sends[1].Pready(2)
        while not receives[0].Parrived(1):
            pass
        assert not receives[0].Parrived(0) and into[10] == left + turn + 5
        world.Barrier()
        sends[1].Pready_list([0])
        sends[0].Pready(0)
        MPI.Request.Waitall(sends + receives)
        assert list(into[::2]) == list(range(left + turn, left + turn + 6)) and set(into[1::2]) == {-1}
    assert other[0] == 99 and MPI.Prequest().Parrived(0)


def check_partition_errors():
    receive = world.Precv_init(blank(2), 1, rank, 3)
    receive.Start()
    send = world.Psend_init(blank(3), 1, rank, 3)
    with fails(MPI.ERR_TRUNCATE):
        receive.Wait()
    for call in (
        lambda: send.Pready(1),
        lambda: world.Psend_init(blank(3), 0, rank),
        lambda: world.Precv_init(blank(3), 1),
    ):
        with fails(MPI.ERR_ARG):
            call()
    nobody = world.Precv_init(blank(2), 2, MPI.PROC_NULL, 0)
    nobody.Start()
    assert nobody.Parrived(1) and nobody.Test()


def check_buffers_are_let_go():
    data, into = bytearray(8), bytearray(8)
    world.Sendrecv(data, right, 0, into, left)
    requests = [world.Psend_init(data, 1, right, 4), world.Precv_init(into, 1, left, 4)]
    MPI.Prequest.Startall(requests)
    requests[0].Pready(0)
    MPI.Request.Waitall(requests)
    for request in requests:
        request.Free()
    data += into  # BufferError while any view is left
    into.clear()


def check_generalized_request():
    calls = []
    request = MPI.Grequest.Start(
        lambda status, tag: status.Set_tag(tag),
        lambda tag: calls.append("free"),
        lambda done, tag: calls.append(("cancel", done)),
        args=(12,),
    )
    request.Cancel()
    threading.Thread(target=request.complete, args=["result"]).start()
    status = MPI.Status()
    assert request.wait(status) == "result" and status.tag == 12
    assert calls == [("cancel", False), "free"]
    request = MPI.Grequest.Start()
    request.Complete()
    assert request.test() == (True, None)


def check_status():
    status = MPI.Status()
    status.source, status.tag, status.error, status.cancelled = 1, 2, MPI.ERR_ARG, True
    status.Set_elements(EVERY_OTHER, 6)
    assert status.Get_count(EVERY_OTHER) == 2 and status.Get_elements(MPI.LONG_DOUBLE) == MPI.UNDEFINED
    assert (
        status == MPI.Status(status) == pickle.loads(pickle.dumps(status)) == MPI.Status.f2py(status.py2f())
    )
    assert status != MPI.Status() and status.py2f()[MPI.F_TAG] == 2
    with fails(TypeError):
        MPI.Status(3)


def check_own_serializer():
    MPI.pickle.__init__(lambda obj: repr(obj).encode(), eval)
    assert world.sendrecv([rank], right, source=left) == [left] and MPI.pickle.dumps(7) == b"7"
    MPI.pickle.__init__(threshold=4)
    data, large = MPI.pickle.dumps_oob([pickle.PickleBuffer(b"abc"), pickle.PickleBuffer(b"large")])
    assert [bytes(each) for each in MPI.pickle.loads_oob(data, large)] == [b"abc", b"large"] and len(
        large
    ) == 1


run_checks(globals())
