import pickle

from checking import fails, left, rank, right, run_checks, size, world
from mpi4py import MPI


def check_handles():
    copy = world.Dup()
    alias = MPI.Intracomm(comm=copy)
    assert alias == copy != world and alias is not copy and copy != 5
    assert MPI.Comm.f2py(copy.py2f()) == copy and not MPI.Comm.f2py(MPI.COMM_NULL.py2f())
    assert (world.Compare(world), world.Compare(copy)) == (MPI.IDENT, MPI.CONGRUENT)
    assert pickle.loads(pickle.dumps(world)) is world
    assert pickle.loads(pickle.dumps(MPI.Intracomm(world))) == world
    for error, call in (
        (ValueError, lambda: pickle.dumps(copy)),
        (ValueError, lambda: MPI.Comm.f2py(12345)),
        (TypeError, lambda: MPI.Comm(MPI.INT)),
        (TypeError, lambda: MPI.Intercomm(copy)),
        (TypeError, lambda: MPI.Cartcomm(copy)),
        (MPI.ERR_COMM, world.Free),
        (MPI.ERR_COMM, MPI.COMM_NULL.Get_rank),
    ):
        with fails(error):
            call()
    assert copy.name == ""
    copy.name = "mine"
    assert (alias.name, world.name, MPI.COMM_NULL.name) == ("mine", "MPI_COMM_WORLD", "MPI_COMM_NULL")
    borrowed = MPI.Intracomm(world)
    for handle in (copy, borrowed, world, MPI.COMM_NULL):
        handle.free()
    assert world and not copy and not borrowed and not MPI.Comm.Get_parent()


def check_subclass():
    class Counting(MPI.Intracomm):
        def __init__(self, comm=None):
            super().__init__()
            self.note = "mine"

    own = Counting(world)
    assert own.note == "mine" and own.allreduce(1) == size and type(own.Dup()) is Counting


def check_groups():
    everyone = world.group
    ends, rest = everyone.Incl([2, 0]), everyone.Excl([2, 0])
    assert ends.Translate_ranks() == [2, 0] and everyone.Translate_ranks([0, 1], ends) == [1, MPI.UNDEFINED]
    assert MPI.Group.Union(ends, rest).Compare(everyone) == MPI.SIMILAR
    assert MPI.Group.Difference(everyone, ends).Compare(rest.Dup()) == MPI.IDENT
    assert everyone.Range_incl([(2, 0, -2)]).Compare(ends) == MPI.IDENT
    assert everyone.Range_excl([(0, 2, 2)]).size == rest.size == size - 2
    nobody = MPI.Group.Intersection(ends, rest)
    assert nobody == MPI.GROUP_EMPTY and nobody.rank == MPI.UNDEFINED
    nobody.Free()
    assert not nobody and MPI.GROUP_EMPTY
    for comm in (world.Create(ends), world.Create_group(ends), MPI.Intracomm.Create_from_group(ends)):
        assert comm.allgather(rank) == [2, 0] if rank in (0, 2) else comm == MPI.COMM_NULL


def check_splits():
    half = world.Split(rank % 2, -rank)
    assert half.allgather(rank) == list(range(rank % 2, size, 2))[::-1] and half.is_intra
    assert not world.Split(MPI.UNDEFINED) and world.Split(rank / size).size == size
    node = world.Split_type(MPI.COMM_TYPE_SHARED)
    assert set(node.allgather(MPI.Get_processor_name())) == {"n1" if rank < 2 else "n2"}
    copy, request = half.Idup(MPI.INFO_NULL)
    request.Wait()
    assert copy.allreduce(1) == half.size
    copy.Disconnect()
    assert not copy


def check_intercommunicators():
    low = rank == 0
    local = world.Split(low)
    inter = local.Create_intercomm(0, world if local.rank == 0 else MPI.COMM_NULL, int(low), tag=3)
    assert inter.is_inter and inter.remote_size == inter.remote_group.size == size - local.size
    assert inter.Merge(high=not low).Compare(world) == MPI.CONGRUENT
    assert type(inter.Dup()) is type(inter.Split(MPI.UNDEFINED)) is MPI.Intercomm
    twin = MPI.Intercomm.Create_from_groups(
        inter.group, 0, inter.remote_group, 0, errhandler=MPI.ERRORS_ABORT
    )
    assert twin.Compare(inter) == MPI.CONGRUENT and twin.Get_errhandler() == MPI.ERRORS_ABORT
    assert not MPI.Intercomm.Create_from_groups(MPI.GROUP_EMPTY, 0, world.group, 0)


def check_cartesian():
    assert MPI.Compute_dims(12, 2) == [4, 3] and MPI.Compute_dims(12, [0, 2, 0]) == [3, 2, 2]
    grid = world.Create_cart([1, size], [False, True])
    assert grid.topo == (grid.dims, grid.periods, grid.coords) == ([1, size], [0, 1], [0, rank])
    assert (grid.topology, grid.ndim, grid.is_topo, world.topology) == (MPI.CART, 2, True, MPI.UNDEFINED)
    assert grid.Shift(1, 1) == (left, right) and grid.Get_cart_rank([0, -1]) == size - 1
    assert grid.Get_coords(1) == [0, 1] and grid.Sub([False, True]).inoutedges == ([left, right],) * 2
    small = world.Create_cart([2])
    assert type(small) is MPI.Cartcomm and bool(small) == (rank < 2)
    assert world.Cart_map([2]) == (rank if rank < 2 else MPI.UNDEFINED)
    with fails(MPI.ERR_ARG):
        world.Cart_map([size + 1])


def check_graphs():
    index, edges = list(range(1, size + 1)), [(node + 1) % size for node in range(size)]
    graph = world.Create_graph([0, *index], edges)
    assert (graph.index, graph.edges, graph.nnodes, graph.nedges) == (index, edges, size, size)
    assert graph.neighbors == graph.Get_neighbors(rank) == [right] and graph.Get_neighbors_count(0) == 1
    assert world.Graph_map(index, edges) == rank
    ring = world.Create_dist_graph_adjacent([left], [right], [4], [5])
    assert ring.Get_dist_neighbors() == ([left], [right], ([4], [5]))
    ring = world.Create_dist_graph([rank], [1], [right], MPI.UNWEIGHTED)
    assert ring.Get_dist_neighbors_count() == (1, 1, False) and ring.neighbor_allgather(rank) == [left]
    empty = world.Create_dist_graph_adjacent(None, None, MPI.WEIGHTS_EMPTY, MPI.WEIGHTS_EMPTY)
    assert empty.Get_dist_neighbors_count() == (0, 0, True)


def check_info():
    info = MPI.Info.Create({"a": "1"})
    info["b"] = "2"
    info.update([("c", "3")], d="4")
    copy = pickle.loads(pickle.dumps(info.copy()))
    assert dict(copy) == {"a": "1", "b": "2", "c": "3", "d": "4"} and copy.values() == list("1234")
    del info["a"]
    assert info.popitem() == ("d", "4") and info.pop("a", "gone") == "gone" and "b" in info
    assert (info.Get_nkeys(), info.Get_nthkey(1), info.Get("z")) == (2, "c", None)
    info.clear()
    for error, call in (
        (KeyError, info.popitem),
        (KeyError, lambda: info["a"]),
        (KeyError, lambda: MPI.INFO_NULL.update(a="1")),
        (MPI.ERR_INFO_NOKEY, lambda: info.Delete("a")),
        (MPI.ERR_INFO_KEY, lambda: info.Get_nthkey(0)),
        (MPI.ERR_INFO_KEY, lambda: info.Set("k" * MPI.MAX_INFO_KEY, "1")),
        (MPI.ERR_INFO_VALUE, lambda: info.Set("k", "")),
    ):
        with fails(error):
            call()
    assert MPI.INFO_NULL.items() == [] and not MPI.INFO_NULL.copy()
    assert MPI.INFO_ENV["maxprocs"] == str(size) and MPI.Info.Create_env("prog")["command"] == "prog"
    comm = world.Dup()
    comm.info = MPI.Info.Create({"mpi_assert_allow_overtaking": "true"})
    assert comm.info["mpi_assert_allow_overtaking"] == "true"


def check_attributes():
    deleted = []
    doubled = MPI.Comm.Create_keyval(
        lambda comm, key, value: 2 * value, lambda *args: deleted.append(args[2])
    )
    shared, private = MPI.Comm.Create_keyval(True), MPI.Comm.Create_keyval(nopython=True)
    comm = world.Dup()
    for keyval, value in ((doubled, 1), (doubled, 2), (shared, deleted), (private, 3)):
        comm.Set_attr(keyval, value)
    copy = comm.Dup()
    assert [copy.Get_attr(keyval) for keyval in (doubled, shared, private)] == [4, deleted, None]
    comm.Delete_attr(doubled)
    assert MPI.Comm.Free_keyval(doubled) == MPI.KEYVAL_INVALID
    copy.Free()
    assert deleted == [1, 2, 4]
    for handle, keyval in ((comm, doubled), (MPI.INT, shared)):
        with fails(MPI.ERR_KEYVAL):
            handle.Get_attr(keyval)
    comm.Set_attr(MPI.Comm.Create_keyval(lambda *_: 1 / 0), None)
    with fails(MPI.ERR_OTHER):
        comm.Dup()
    assert world.Get_attr(MPI.TAG_UB) >= 32767 and world.Get_attr(MPI.APPNUM) == 0


def check_error_handlers():
    seen = []
    handler = MPI.Comm.Create_errhandler(lambda comm, code: seen.append((comm.name, code)))
    comm = world.Dup()
    comm.name = "watched"
    comm.Set_errhandler(handler)
    with fails(MPI.ERR_RANK):
        comm.Send(b"", size)
    request = comm.Irecv(bytearray(1), rank)
    comm.Send(b"long", rank)
    with fails(MPI.ERR_TRUNCATE):
        request.Wait()
    comm.Call_errhandler(MPI.ERR_OTHER)
    assert seen == [("watched", code) for code in (MPI.ERR_RANK, MPI.ERR_TRUNCATE, MPI.ERR_OTHER)]
    with fails(MPI.ERR_ARG):
        comm.Set_errhandler(MPI.Win.Create_errhandler(print))
    with fails(RuntimeError):
        for _ in range(32):
            MPI.Comm.Create_errhandler(print)
    handler.Free()
    MPI.ERRORS_RETURN.Free()
    assert not handler and world.Get_errhandler() == MPI.ERRORS_RETURN


def check_error_codes():
    error = MPI.Exception(MPI.ERR_RANK)
    assert (str(error), repr(error)) == ("MPI_ERR_RANK: invalid rank", "MPI.Exception(6)")
    assert MPI.Exception() < error == MPI.ERR_RANK and error and {error: 1}[MPI.ERR_RANK]
    assert pickle.loads(pickle.dumps(error)).Get_error_code() == MPI.ERR_RANK
    family = MPI.Add_error_class()
    code = MPI.Add_error_code(family)
    MPI.Add_error_string(code, "out of cheese")
    assert (MPI.Get_error_class(code), MPI.Get_error_string(code)) == (family, "out of cheese")
    assert world.Get_attr(MPI.LASTUSEDCODE) == family
    for remove, number in ((MPI.Remove_error_class, family), (MPI.Remove_error_string, MPI.ERR_RANK)):
        with fails(MPI.ERR_ARG):
            remove(number)
    MPI.Remove_error_string(code)
    MPI.Remove_error_code(code)
    with fails(MPI.ERR_ARG):
        MPI.Get_error_class(code)


run_checks(globals())
