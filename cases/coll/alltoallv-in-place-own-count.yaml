# The temporary buffer was sized by the rank's own count, and with a size of 0 the call returned at once (fix
# ac98b329c).
title: MPI_Alltoallv in place exchanges nothing if a rank keeps nothing for itself
issue: https://github.com/open-mpi/ompi/pull/10073
affected: ">=4.1.2,<4.1.3"
defect: alltoallv-sized-by-own-block
series: "4.1"

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    data = array("i", [10 + world.rank])
    counts = [int(peer != world.rank) for peer in range(2)]
    world.Alltoallv(MPI.IN_PLACE, [data, counts, [0, 0], MPI.INT])
    print(f"rank {world.rank} has {data[0]}")

run: mpirun -n 2 python prog.py

symptom:
  stdout: {lines: ["rank 0 has 10", "rank 1 has 11"]}
expect:
  stdout: {lines: ["rank 0 has 11", "rank 1 has 10"]}
