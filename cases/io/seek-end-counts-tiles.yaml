# ompio looked for the end in the first copy of the filetype, which in the default view is 4 or 6 MiB long
# (fix 3bb18ec7f).
title: MPI_File_seek to the end of a file of some megabytes stops short
issue: https://github.com/open-mpi/ompi/issues/12952
affected: [">=4.0.2,<4.1.8", ">=5.0.0,<5.0.7"]
defect: file-end-in-first-tile

files:
  prog.py: |
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_RDWR)
    handle.Set_size(10_000_000)
    handle.Seek(0, MPI.SEEK_END)
    print("position", handle.Get_position())
    handle.Close()

run: mpirun -n 1 python prog.py

symptom:
  stdout: {matches: "^position (4194304|6291456)$"}
expect:
  stdout: {lines: ["position 10000000"]}
