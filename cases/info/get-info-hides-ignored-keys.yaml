# The first fix proposed for han-low-module copied the info as it was. MPI-4 wants Get_info to return
# only the hints in use. The 4.1 series predates that rule, and shows every key.
title: Get_info shows a key that the library ignored
issue: https://github.com/open-mpi/ompi/pull/11823
defect: comm-info-bare-copy
requires:
  release: ">=5.0.0rc4"

files:
  prog.py: |
    from mpi4py import MPI

    info = MPI.Info.Create({"colour": "green", "ompi_comm_coll_preference": "tuned"})
    node = MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED, info=info)
    if node.rank == 0:
        for key in node.Get_info():
            print("key", key)

run: mpirun -n 2 --bind-to none --mca pml ob1 python prog.py

symptom:
  stdout: {contains: [key colour, key ompi_comm_coll_preference]}
expect:
  stdout: {contains: key mpi_assert_no_any_source, lacks: [key colour, key ompi_comm_coll_preference]}
