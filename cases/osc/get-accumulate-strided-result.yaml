# osc/rdma fetched the items one by one, and then unpacked them from where it had stopped writing, past the
# end of its buffer (fix 0a0d64f6c).
title: MPI_Get_accumulate fills a strided result with junk
issue: https://github.com/open-mpi/ompi/pull/10742
affected: ">=4.1.1,<4.1.5"
requires:
  release: ">=4.1.1"  # before that, osc/rdma makes no such window in shared memory
  components: [osc/rdma]

files:
  prog.py: |
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    memory = array("q", [11, 22])
    window = MPI.Win.Create(memory, memory.itemsize, comm=world)
    if world.rank == 0:
        result = array("q", [0] * 3)
        strided = MPI.INT64_T.Create_vector(2, 1, 2).Commit()
        window.Lock(1)
        window.Get_accumulate([array("q", [1, 1]), MPI.INT64_T], [result, 1, strided], 1, (0, 2, MPI.INT64_T))
        window.Unlock(1)
        print("fetched", *result)
    window.Free()
    if world.rank == 1:
        print("the window has", *memory)

run: mpirun -n 2 --mca osc rdma python prog.py

symptom:
  stdout:
    contains: the window has 12 23
    matches: '^fetched (?!11 )-?\d+ 0 (?!22$)-?\d+$'
expect:
  stdout: {lines: ["fetched 11 0 22", "the window has 12 23"]}
