# The argument check accepted partitioned requests only (fix 6568e7b01c).
title: MPI_Parrived rejects a null request
issue: https://github.com/open-mpi/ompi/issues/14003
affected: ">=5.0.0,<5.0.11"
defect: parrived-needs-active-request
requires:
  release: ">=5.0"

files:
  prog.py: |
    """MPI_Parrived on a null request must report true."""
    from mpi4py import MPI

    print("arrived:", MPI.Prequest().Parrived(0))

run: mpirun --bind-to none -n 1 python prog.py

symptom:
  stderr: {contains: "MPI_ERR_REQUEST"}
expect:
  stdout: {lines: ["arrived: True"]}
