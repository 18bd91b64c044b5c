# HAN's allreduce broadcast the last segment with the count of a full one (fixes 3b0f9da0c and c68170df3).
title: HAN's allreduce writes past the end of the result
issue: https://github.com/open-mpi/ompi/pull/11812
affected: ">=4.1.0,<4.1.6"
requires:
  components: [coll/han]
cluster:
  nodes: 2

files:
  prog.py: |
    """Reduce three and a half segments of 4 items, into the front of a longer array."""
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    memory = array("i", [100 + world.rank] * 16)
    world.Allreduce(array("i", [1] * 14), [memory, 14, MPI.INT])
    print(f"rank {world.rank}: sum {memory[13]}, then {memory[14]}")

run: mpirun --host n1:2,n2:2 --mca coll_han_priority 100 --mca coll_han_allreduce_segsize 16 python prog.py

symptom:
  stdout:
    lines:
      - "rank 0: sum 4, then 100"
      - "rank 1: sum 4, then 100"
      - "rank 2: sum 4, then 100"
      - "rank 3: sum 4, then 100"
expect:
  stdout:
    lines:
      - "rank 0: sum 4, then 100"
      - "rank 1: sum 4, then 101"
      - "rank 2: sum 4, then 102"
      - "rank 3: sum 4, then 103"
