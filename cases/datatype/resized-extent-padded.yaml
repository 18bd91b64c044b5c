# MPI_Type_create_resized did not mark the bounds as the user's, so a type built on it was padded to its
# alignment (fix 82f76a93a).
title: A type that is built on a resized one forgets its extent
issue: https://github.com/open-mpi/ompi/pull/8096
affected: "<4.0.6"
defect: resized-bounds-unmarked

files:
  prog.py: |
    from mpi4py import MPI

    spaced = MPI.INT.Create_resized(0, 6)
    print("extents:", spaced.extent, spaced.Create_contiguous(3).extent)

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["extents: 6 20"]}
expect:
  stdout: {lines: ["extents: 6 18"]}
