# The test for whether to reorder skipped the first pair of ranks (fix 579f6a19cc).
title: MPI_Comm_split_type ignores the key
issue: https://github.com/open-mpi/ompi/issues/8854
affected: "<4.1.2"
defect: split-type-skips-first-key
series: "4.1"

files:
  prog.py: |
    """Rank 0 gives the largest key, so it must come last in the new communicator."""
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    node = world.Split_type(MPI.COMM_TYPE_SHARED, key=1 if world.rank == 0 else 0)
    ranks = world.gather(node.rank)
    if world.rank == 0:
        print("new ranks:", ranks)

run: mpirun --bind-to none -n 3 python prog.py

symptom:
  stdout: {lines: ["new ranks: [0, 1, 2]"]}
expect:
  stdout: {lines: ["new ranks: [2, 0, 1]"]}
