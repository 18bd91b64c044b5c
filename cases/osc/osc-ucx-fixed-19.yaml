# 19 is pml/ucx's number, chosen to sit under ob1's 20. The rival here is osc/pt2pt at 10, so it takes 9.
title: Demoting osc/ucx to 19 is not enough on Omni-Path
issue: https://github.com/open-mpi/ompi/pull/10448
series: "4.1"
defect: osc-ucx-fixed-19
requires:
  release: ">=4.1.5rc1"  # before that it wins for another reason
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

# The reporter's commands. ompi_info starts no component, so it shows 60 with the defect and without.
# A real 4.1.5 opens UCX's output for pml/ucx before it knows the name osc_ucx_verbose, so both names are set.
run: |
  export OMPI_MCA_osc_ucx_verbose=999 OMPI_MCA_opal_common_ucx_verbose=999
  ompi_info -a | grep priority
  mpirun --host n1,n2 python get.py

symptom:
  stdout: {contains: '"osc_ucx_priority" (current value: "60"'}
  stderr: {matches: 'osc_ucx_component\.c:\d+ returning priority 19$'}
  ranks:
    all: {windows: [ucx]}
expect:
  stdout:
    contains: ['"osc_ucx_priority" (current value: "60"', "rank 0 got 2000 right", "rank 1 got 2000 right"]
  stderr: {matches: 'osc_ucx_component\.c:\d+ returning priority 9$'}
  ranks:
    all: {windows: [pt2pt]}
