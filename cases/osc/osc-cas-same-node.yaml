# In a window that is allocated on one node, osc/rdma gives its peers no BTL endpoint, since it reaches them by
# shared memory. Compare-and-swap used that null endpoint anyway (probable fix 0512c135a7). The report shows the
# same symptom on several nodes.
title: MPI_Compare_and_swap crashes between ranks of one node
issue: https://github.com/open-mpi/ompi/issues/9146
affected: ">=4.1.0,<4.1.5"
series: "4.1"
requires:
  release: ">=4.1"  # 4.0.5's osc/rdma refuses this window

files:
  prog.py: |
    """Every rank does a compare-and-swap on rank 0's window."""
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    win = MPI.Win.Allocate(8, 8, comm=world)
    memoryview(win.tomemory()).cast("q")[0] = 0
    world.Barrier()
    old = array("q", [-1])
    win.Lock_all()
    win.Compare_and_swap(array("q", [1]), array("q", [0]), old, 0)
    win.Unlock_all()
    seen = world.gather(old[0])
    if world.rank == 0:
        print("old values:", sorted(seen))
    win.Free()

run: mpirun --bind-to none -n 2 --mca osc rdma python prog.py

symptom:
  signal: SIGSEGV
expect:
  stdout: {lines: ["old values: [0, 1]"]}
  ranks:
    all: {windows: [rdma]}
