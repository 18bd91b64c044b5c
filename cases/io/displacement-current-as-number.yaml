# ompio did not know the constant, and used its value as the displacement (fix 36f82a1c4).
title: MPI_File_set_view takes MPI_DISPLACEMENT_CURRENT for a number of bytes
issue: https://github.com/open-mpi/ompi/pull/8443
affected: "<4.1.1"
defect: displacement-current-unknown
series: "4.1"

files:
  prog.py: |
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_WRONLY | MPI.MODE_SEQUENTIAL)
    handle.Write_shared(b"header")
    handle.Set_view(MPI.DISPLACEMENT_CURRENT, MPI.BYTE, MPI.BYTE)
    print("the view starts at", handle.Get_view()[0])
    handle.Close()

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["the view starts at -54278278"]}
expect:
  stdout: {lines: ["the view starts at 6"]}
