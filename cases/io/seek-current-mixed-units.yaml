# The current position, in etypes, was added to an offset in bytes (fix d72d39bfe).
title: MPI_File_seek from the current position goes to the wrong place
issue: https://github.com/open-mpi/ompi/issues/6858
affected: ">=4.0.0,<4.0.2"
defect: seek-adds-etypes-to-bytes
requires:
  release: {openmpi: ">=4.0", mpich: ">=3.2"}  # 3.1 goes wrong in another way, and ends at 1

files:
  prog.py: |
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
    handle.Set_view(0, MPI.INT, MPI.INT)
    handle.Seek(8)
    handle.Seek(1, MPI.SEEK_CUR)
    print("position", handle.Get_position())
    handle.Close()

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["position 3"]}
expect:
  stdout: {lines: ["position 9"]}
