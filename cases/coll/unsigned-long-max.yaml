# The functions of the predefined operations treated MPI_UNSIGNED_LONG as a signed long (fix 6f5f8fc18).
title: MPI_MAX on MPI_UNSIGNED_LONG takes large values for negative ones
issue: https://github.com/open-mpi/ompi/pull/10538
affected: ">=4.1.2,<4.1.5"
defect: unsigned-long-signed
series: "4.1"

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    largest = array("L", [0])
    world.Reduce([array("L", [2**63 if world.rank else 1]), MPI.UNSIGNED_LONG], [largest, MPI.UNSIGNED_LONG], MPI.MAX)
    if world.rank == 0:
        print("largest:", hex(largest[0]))

run: mpirun -n 2 python prog.py

symptom:
  stdout: {lines: ["largest: 0x1"]}
expect:
  stdout: {lines: ["largest: 0x8000000000000000"]}
