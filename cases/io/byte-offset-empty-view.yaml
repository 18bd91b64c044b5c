# The offset was divided by the size of the filetype (fix 5c3094a0f).
title: MPI_File_get_byte_offset divides by zero in an empty view
issue: https://github.com/open-mpi/ompi/issues/8841
affected: "<4.1.2"

files:
  prog.py: |
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
    handle.Set_view(0, MPI.BYTE, MPI.BYTE.Create_contiguous(0).Commit())
    print("offset", handle.Get_byte_offset(0))
    handle.Close()

run: mpirun -n 1 python prog.py

symptom:
  signal: SIGFPE
  stderr: {contains: file_get_byte_offset}
expect:
  stdout: {lines: ["offset 0"]}
