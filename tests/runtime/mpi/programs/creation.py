"""Creates communicators in every way on five ranks, and asserts what each must be."""

from array import array

from checking import fails, world
from mpi4py import MPI

me = world.rank


def members(comm, remote=False):
    group = comm.remote_group if remote else comm.group
    return group.Translate_ranks(None, world.group)


def works(comm):
    """Whether every peer answers under the rank that the groups promise."""
    return comm.allgather(me) == members(comm, comm.Is_inter())


def splits():
    part = world.Split(MPI.UNDEFINED if me == 2 else me % 2, -me)
    assert part == MPI.COMM_NULL if me == 2 else members(part) == [[4, 0], [3, 1]][me % 2] and works(part)
    assert members(world.Split(0, me == 0)) == [1, 2, 3, 4, 0]
    with fails(MPI.ERR_ARG):
        world.Split(-7)


def subgroups():
    own = world.group.Incl([[4, 2, 0], [1, 3]][me % 2])
    for comm in world.Create(own), world.Create_group(own, tag=2**31 - 1):
        assert members(comm) == [[4, 2, 0], [1, 3]][me % 2] and works(comm)
    assert world.Create(MPI.GROUP_EMPTY) == world.Create_group(MPI.GROUP_EMPTY) == MPI.COMM_NULL
    with fails(MPI.ERR_GROUP):
        MPI.COMM_SELF.Create(world.group)


def overlapping_copies():
    """Copies of two parents that are under way at once, in either order, get spaces of their own."""
    parents = [world.Dup(), world.Dup()]
    started = {index: parents[index].Idup() for index in ([0, 1] if me % 2 else [1, 0])}
    MPI.Request.Waitall([request for _, request in started.values()])
    copies = [started[index][0] for index in range(2)]
    sends = [copy.isend(index, (me + 1) % 5) for index, copy in enumerate(copies)]
    assert [copies[1].recv(), copies[0].recv()] == [1, 0]
    MPI.Request.waitall(sends)
    assert [world.Compare(other) for other in (world, copies[0], world.Split(0, -me), MPI.COMM_SELF)] == [
        MPI.IDENT,
        MPI.CONGRUENT,
        MPI.SIMILAR,
        MPI.UNEQUAL,
    ]


def free_with_a_collective_under_way():
    copy, total = world.Dup(), array("i", [0])
    request = copy.Iallreduce(array("i", [me]), total)
    copy.Free()
    world.Barrier()
    request.Wait()
    assert total[0] == 10


def persistent_starts_in_any_order():
    data = [array("i", [10 * (me == 0) * number]) for number in (1, 2)]
    requests = [world.Bcast_init(each) for each in data]
    for request in requests[:: 1 if me == 0 else -1]:
        request.Start()
    MPI.Request.Waitall(requests)
    assert [each[0] for each in data] == [10, 20]


def intercommunicators():
    sides = [[0, 2, 4], [1, 3]]
    ours, theirs = sides[me % 2], sides[1 - me % 2]
    inter = world.Split(me % 2).Create_intercomm(1, world, theirs[1], tag=5)
    copy, request = inter.Idup()
    inter.Ibarrier().Wait()
    request.Wait()
    for comm in inter, inter.Dup(), copy:
        assert (members(comm), members(comm, remote=True)) == (ours, theirs) and works(comm)
    assert members(inter.Merge(high=me % 2 == 0)) == [1, 3, 0, 2, 4]
    assert members(tie := inter.Merge()) == [0, 2, 4, 1, 3] and works(tie)
    part = inter.Split(me // 4, -me)
    assert part == MPI.COMM_NULL if me == 4 else members(part) == [[2, 0], [3, 1]][me % 2] and works(part)
    part = inter.Create(inter.group.Incl([1]))
    assert members(part, remote=True) == [5 - me] and works(part) if me in (2, 3) else part == MPI.COMM_NULL
    near = inter.Split_type(MPI.COMM_TYPE_SHARED)
    assert members(near, remote=True) == [rank for rank in theirs if (rank < 3) == (me < 3)] and works(near)
    apart = world.Split(me < 3).Create_intercomm(0, world, 3 if me < 3 else 0)
    assert apart.Split_type(MPI.COMM_TYPE_SHARED) == MPI.COMM_NULL  # each group has a node to itself


def grids():
    grid = world.Create_cart([2, 2], periods=[True, False])
    if me == 4:
        assert grid == MPI.COMM_NULL
        return
    # Along the periodic axis both neighbours are one rank, and the directions must not cross.
    received = array("i", [-1] * 4)
    grid.Neighbor_alltoall(array("i", [10 * me + edge for edge in range(4)]), received)
    across, beside = 10 * (me ^ 2), 10 * (me ^ 1)
    assert list(received) == [across + 1, across, *([beside + 3, -1] if me % 2 else [-1, beside + 2])]
    column = grid.Dup().Sub([True, False])
    assert (members(column), column.dims, column.periods) == ([me % 2, me % 2 + 2], [2], [1])
    with fails(MPI.ERR_ARG):
        grid.Create_cart([5])


def graphs():
    star = world.Create_graph([2, 3, 4], [1, 2, 0, 0])
    assert star == MPI.COMM_NULL if me > 2 else star.neighbor_allgather(me) == [[1, 2], [0], [0]][me]
    left, right = (me - 1) % 5, (me + 1) % 5
    ring = world.Create_dist_graph_adjacent([left], [right])
    assert ring.neighbor_alltoall([me]) == [left]
    for _ in range(10):
        # Each rank describes two edges that are not its own, between the same pair.
        far = world.Create_dist_graph([right], [2], [(me + 2) % 5] * 2, [right, 9])
        assert far.Get_dist_neighbors() == ([left] * 2, [right] * 2, ([left, 9], [me, 9]))
        assert far.neighbor_alltoall([(me, 0), (me, 1)]) == [(left, 0), (left, 1)]
        far.Free()
    with fails(MPI.ERR_ARG):
        world.Create_graph([1], [1])


def mistakes():
    """Every rank makes the same one, so all get the error and the job can go on."""
    for error_class, mistake in [
        (MPI.ERR_ARG, lambda: world.Split_type(99)),
        (MPI.ERR_ARG, lambda: world.Split_type(me % 2)),
        (MPI.ERR_ARG, lambda: world.Create_intercomm(5, world, 0)),
        (MPI.ERR_ARG, lambda: MPI.COMM_SELF.Create_intercomm(0, world, 5)),
        (MPI.ERR_ARG, lambda: MPI.COMM_SELF.Create_intercomm(0, world, me)),
        (MPI.ERR_COMM, lambda: MPI.COMM_SELF.Create_intercomm(0, MPI.COMM_NULL, 0)),
        (MPI.ERR_ARG, lambda: world.Create_dist_graph([0], [2], [1])),
        (MPI.ERR_DIMS, lambda: world.Create_cart([0])),
        (MPI.ERR_ARG, lambda: world.Create_graph([1, 0], [0])),
        (MPI.ERR_ARG, lambda: world.Create_dist_graph_adjacent([7], [])),
        (MPI.ERR_TRUNCATE, lambda: MPI.COMM_SELF.Iallgather(bytearray(2), bytearray(1)).Wait()),
    ]:
        with fails(error_class):
            mistake()


splits()
mistakes()
subgroups()
overlapping_copies()
free_with_a_collective_under_way()
persistent_starts_in_any_order()
intercommunicators()
grids()
graphs()
print("ok")
