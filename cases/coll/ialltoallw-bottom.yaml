# coll/libnbc read equal send and receive pointers as an in-place call (fix bbb917e3b6).
title: A nonblocking collective takes MPI_BOTTOM for MPI_IN_PLACE
issue: https://github.com/open-mpi/ompi/issues/9650
affected: "<4.1.3"
defect: libnbc-bottom-as-in-place
series: "4.1"

files:
  prog.py: |
    """Both buffers are MPI_BOTTOM; absolute addresses live in the datatypes."""
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    send, recv = array("i", [10 + world.rank]) * world.size, array("i", [-1]) * world.size


    def spec(buf):
        base = MPI.Get_address(buf)
        types = [MPI.INT.Create_hindexed([1], [base + 4 * p]).Commit() for p in range(world.size)]
        return [MPI.BOTTOM, [1] * world.size, [0] * world.size, types]


    out, into = spec(send), spec(recv)
    world.Ialltoallw(out, into).Wait()
    print(f"rank {world.rank} has {list(recv)}")

run: mpirun --bind-to none -n 2 python prog.py

symptom:
  stdout: {lines: ["rank 0 has [-1, -1]", "rank 1 has [-1, -1]"]}
expect:
  stdout: {lines: ["rank 0 has [10, 11]", "rank 1 has [10, 11]"]}
