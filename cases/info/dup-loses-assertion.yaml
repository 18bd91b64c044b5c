# The cause of han-low-module, as a program meets it: the info is applied before the pml subscribes to it.
title: dup_with_info loses mpi_assert_no_any_source
issue: https://github.com/open-mpi/ompi/issues/10335
affected: ">=5.0.0rc4,<5.0.4rc1"
defect: comm-info-dropped

files:
  prog.py: |
    from mpi4py import MPI

    copy = MPI.COMM_WORLD.Dup(MPI.Info.Create({"mpi_assert_no_any_source": "true"}))
    print("no_any_source:", copy.Get_info()["mpi_assert_no_any_source"])

run: mpirun -n 1 --bind-to none --mca pml ob1 python prog.py

symptom:
  stdout: {lines: ["no_any_source: false"]}
expect:
  stdout: {lines: ["no_any_source: true"]}
