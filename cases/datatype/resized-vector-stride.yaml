# A type with one element in its description was repeated by raising that element's count, even where its data
# reach past its extent (fix f09d0118e).
title: Copies of a resized vector are laid out as one longer vector
issue: https://github.com/open-mpi/ompi/issues/6899
affected: "<4.0.2"
defect: repeat-extends-vector

files:
  prog.py: |
    """Pack two overlapping pairs from a column of a matrix: rows 0 and 1, and then rows 1 and 2."""
    from array import array
    from mpi4py import MPI

    pair = MPI.INT.Create_vector(2, 1, 4).Create_resized(0, 16)
    pairs = pair.Create_contiguous(2).Commit()
    packed = array("i", [-1] * 4)
    MPI.COMM_SELF.Sendrecv([array("i", range(16)), 1, pairs], 0, recvbuf=packed, source=0)
    print(*packed)

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["0 4 8 12"]}
expect:
  stdout: {lines: ["0 4 4 8"]}
