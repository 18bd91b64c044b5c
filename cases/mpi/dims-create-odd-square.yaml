# The search for factors stopped short of the square root (fix ff85c8215).
title: MPI_Dims_create makes a line of 9 or 25 ranks
issue: https://github.com/open-mpi/ompi/issues/7186
affected: "<4.0.3"
defect: factors-below-root

files:
  prog.py: |
    from mpi4py import MPI

    print(*(MPI.Compute_dims(ranks, 2) for ranks in (9, 15, 25)))

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["[9, 1] [5, 3] [25, 1]"]}
expect:
  stdout: {lines: ["[3, 3] [5, 3] [5, 5]"]}
