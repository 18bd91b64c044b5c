# MPI_LONG was the same datatype inside as the 64-bit integer, so it could not have the 4 bytes that
# external32 gives it (fix 7988fb9be).
title: MPI_Pack_external writes 8 bytes for an MPI_LONG
issue: https://github.com/open-mpi/ompi/pull/9093
affected: "<4.1.2"
defect: long-is-int64
series: "4.1"

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    packed = bytearray(16)
    end = MPI.LONG.Pack_external("external32", array("l", [0x01020304]), packed, 0)
    print(packed[:end].hex())

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["0000000001020304"]}
expect:
  stdout: {lines: ["01020304"]}
