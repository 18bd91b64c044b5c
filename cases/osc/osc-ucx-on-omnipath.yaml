# UCX's transports match on Omni-Path but its devices do not, so pml/ucx gives way: to pml/cm, or in a
# build with no mtl to pml/ob1. osc/ucx should give way too. The report saw wrong data; nobody found why, so
# this case asserts the selection.
title: osc/ucx outbids osc/pt2pt on Omni-Path
issue: https://github.com/open-mpi/ompi/issues/10433
affected: ">=4.0.0,<4.1.5rc1"
series: "4.1"
defect: osc-ucx-ignores-devices
requires:
  components: [osc/ucx, osc/pt2pt]

cluster:
  nodes: 2
  nics:
    eth0: {}
    hfi1_0: {kind: omnipath}

files:
  get.py: |
    import mpi4py
    mpi4py.rc.threads = False  # osc/pt2pt refuses MPI_THREAD_MULTIPLE
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    row = 2000
    rows = bytearray(b"".join(bytes([65 + rank]) * row for rank in range(world.size)))
    win = MPI.Win.Create(rows if world.rank == 0 else None, comm=world)
    mine = bytearray(row)
    win.Fence()
    win.Get(mine, 0, world.rank * row)
    win.Fence()
    win.Free()
    print(f"rank {world.rank} got {mine.count(65 + world.rank)} right")

run: mpirun --host n1,n2 python get.py

symptom:
  ranks:
    all: {windows: [ucx]}
expect:
  stdout: {lines: ["rank 0 got 2000 right", "rank 1 got 2000 right"]}
  ranks:
    all: {windows: [pt2pt]}
