"""What a defect learns of a collective's arguments from inside a slot."""

SPY = """
from mpibed_runtime.api.caller import caller_arguments
from mpibed_runtime.coll.base.component import Component, Module, Offer

WATCHED = ("allreduce", "bcast", "scatter", "gatherv", "ialltoallw", "allgather_init")


def show(side):
    if side.in_place:
        return "in place"
    blocks = " ".join(f"{count}x{each.size}" for count, each in zip(side.counts, side.datatypes))
    return blocks + " from BOTTOM" * side.at_bottom or "unused"


class Spy(Module):
    def module_enable(self):
        self.keep_previous(*WATCHED)

    def slots(self):
        return {name: self.watched(name) for name in WATCHED}

    def watched(self, name):
        def slot(*arguments):
            given = caller_arguments(self.comm)
            seen = given and f"{given.operation}: {show(given.send)}, {show(given.recv)}"
            print(self.comm.rank, seen)
            return self.previous[name](*arguments)

        return slot


class COMPONENT(Component):
    def comm_query(self, comm):
        return Offer(90, Spy(comm))
"""
PROGRAM = """
from array import array
from mpi4py import MPI

world = MPI.COMM_WORLD
two, six, four = array("i", [0] * 2), array("i", [0] * 6), array("h", [0] * 4)


def at_bottom(data):
    types = [MPI.INT.Create_hindexed([1], [MPI.Get_address(data) + 4 * peer]).Commit() for peer in (0, 1)]
    return [MPI.BOTTOM, [1, 1], [0, 0], types]


world.Allreduce(MPI.IN_PLACE, six)
world.Bcast(buf=four, root=1)
world.Scatter(four, MPI.IN_PLACE if world.rank == 0 else [two, 1, MPI.INT])
world.Gatherv([two, 1 + world.rank, MPI.INT], recvbuf=[six, [1, 2], [0, 3], MPI.INT], root=1)
world.Ialltoallw(at_bottom(two), at_bottom(six)).Wait()
request = world.Allgather_init(None, six)
request.Start()
request.Wait()
world.Split_type(MPI.COMM_TYPE_SHARED)
"""


def test_a_slot_sees_each_side_as_given_and_nothing_of_the_librarys_own_calls(mpi):
    files = {"mca_coll_spy.py": SPY, "prog.py": PROGRAM}
    run = mpi("mpirun -n 2 --mca mca_base_component_path . python prog.py", files, {"nodes": 1}, "python")
    first, second = ([line[2:] for line in run.stdout.splitlines() if line[0] == rank] for rank in "01")
    on_both = ["alltoallw: 1x4 1x4 from BOTTOM, 1x4 1x4 from BOTTOM", "allgather: in place, 3x4", "None"]
    assert first == [
        "allreduce: in place, 6x4",
        "bcast: unused, 4x2",
        "scatter: 2x2, in place",
        "gatherv: 1x4, unused",
        *on_both,
    ]
    assert second == [
        "allreduce: in place, 6x4",
        "bcast: 4x2, unused",
        "scatter: unused, 1x4",
        "gatherv: 2x4, 1x4 2x4",
        *on_both,
    ]
