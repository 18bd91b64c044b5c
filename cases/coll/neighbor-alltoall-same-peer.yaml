# Both directions used one tag, so where the two neighbours are one rank, the blocks were matched in the order
# of sending (fix 21221eb70).
title: MPI_Neighbor_alltoall swaps the directions on a short periodic axis
issue: https://github.com/open-mpi/ompi/pull/7243
affected: {openmpi: "<4.0.3", mpich: "<3.4"}
defect: neighbours-share-a-tag

files:
  prog.py: |
    """What a rank sends to its left must arrive from the right."""
    from array import array
    from mpi4py import MPI

    LEFTWARDS, RIGHTWARDS = 1, 2
    ring = MPI.COMM_WORLD.Create_cart([1], periods=[True])
    received = array("i", [0, 0])
    ring.Neighbor_alltoall(array("i", [LEFTWARDS, RIGHTWARDS]), received)
    print("from the left {}, from the right {}".format(*received))

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["from the left 1, from the right 2"]}
expect:
  stdout: {lines: ["from the left 2, from the right 1"]}
