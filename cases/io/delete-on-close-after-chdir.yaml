# ompio kept the name as it was given, and deleted it relative to the directory at the time of closing (fix
# e4cfa818a).
title: MPI_MODE_DELETE_ON_CLOSE deletes another file after a change of directory
issue: https://github.com/open-mpi/ompi/issues/9924
affected: "<4.1.3"
defect: delete-by-relative-name
series: "4.1"
requires:
  release: {openmpi: ">=3.1"}  # MPICH still does the same

files:
  prog.py: |
    import os
    from glob import glob
    from mpi4py import MPI

    handle = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_RDWR | MPI.MODE_DELETE_ON_CLOSE)
    os.mkdir("results")
    open("results/data", "w").close()
    os.chdir("results")
    handle.Close()
    os.chdir("..")
    print("left:", *glob("**/data", recursive=True))

run: mpirun -n 1 python prog.py

symptom:
  stdout: {lines: ["left: data"]}
expect:
  stdout: {lines: ["left: results/data"]}
