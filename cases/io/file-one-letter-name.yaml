# The basename function returned "/" for any name of one character (fix ee6d200468).
title: MPI_File_open fails for a one-letter name
issue: https://github.com/open-mpi/ompi/issues/12619
affected: ">=4.1.3,<5.0.4"
defect: basename-of-one-letter

files:
  prog.py: |
    """Open a file whose name is a single character."""
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "a", MPI.MODE_CREATE | MPI.MODE_RDWR | MPI.MODE_DELETE_ON_CLOSE)
    handle.Close()
    print(f"rank {MPI.COMM_WORLD.rank} done")

run: mpirun --bind-to none -n 2 python prog.py

symptom:
  exit: nonzero
  stderr: {contains: "MPI_ERR_OTHER"}
expect:
  stdout: {lines: ["rank 0 done", "rank 1 done"]}
