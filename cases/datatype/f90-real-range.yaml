# The range of a real was taken from its largest value alone. Fortran's RANGE also counts the smallest, which
# gives 37 for 4 bytes (fix 9b3bdf70b).
title: MPI_Type_create_f90_real picks too small a type for a range of 38
issue: https://github.com/open-mpi/ompi/pull/6194
affected: "<3.1.4"
defect: real-range-by-largest

files:
  prog.py: |
    from mpi4py import MPI

    print("bytes:", *(MPI.Datatype.Create_f90_real(6, exponents).size for exponents in (37, 38, 39)))

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["bytes: 4 4 8"]}
expect:
  stdout: {lines: ["bytes: 4 8 8"]}
