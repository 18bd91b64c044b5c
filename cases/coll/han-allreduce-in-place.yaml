# Later pipeline stages added a segment's offset to MPI_IN_PLACE as if it were a buffer (fix 17c8a1b03a).
title: HAN allreduce crashes with MPI_IN_PLACE
issue: https://github.com/open-mpi/ompi/issues/11473
affected: ">=4.1.0,<4.1.6"
defect: han-allreduce-in-place
series: "4.1"
requires:
  components: [coll/han]

cluster:
  nodes: 2

files:
  prog.py: |
    """In-place allreduce, long enough for HAN to cut it into several segments."""
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    data = array("i", [world.rank + 1]) * 131072
    world.Allreduce(MPI.IN_PLACE, data, op=MPI.SUM)
    print(f"rank {world.rank} values {sorted(set(data))}")

run: mpirun --bind-to none --host n1:2,n2:2 -n 4 --mca coll_han_priority 100 python prog.py

symptom:
  signal: SIGSEGV
expect:
  stdout: {lines: ["rank 0 values [10]", "rank 1 values [10]", "rank 2 values [10]", "rank 3 values [10]"]}
  ranks:
    all: {comms: {world: {coll: {allreduce: han}}}}
