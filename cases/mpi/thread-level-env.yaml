# A difference between the variable and the argument was treated as an argument error (fix defea5f181).
title: OMPI_MPI_THREAD_LEVEL aborts MPI_Init_thread
issue: https://github.com/open-mpi/ompi/pull/13329
affected: ">=5.0.0,<5.0.9"
defect: thread-level-override-fatal
requires:
  release: ">=5.0"  # 4.x ignores the variable here

files:
  prog.py: |
    """Ask for MPI_THREAD_SINGLE and report the level granted."""
    import mpi4py

    mpi4py.rc.thread_level = "single"
    from mpi4py import MPI

    print("thread level:", MPI.Query_thread())

run: OMPI_MPI_THREAD_LEVEL=3 mpirun --bind-to none -n 1 python prog.py

symptom:
  exit: nonzero
  output: {contains: "MPI_ERR_ARG"}
expect:
  stdout: {lines: ["thread level: 3"]}
