# osc/rdma opened no epoch for an empty group, yet demanded one at completion (fix f15dec8256).
title: MPI_Win_complete fails after an empty MPI_Win_start
issue: https://github.com/open-mpi/ompi/issues/8677
affected: ">=4.1.1,<4.1.2"
defect: osc-rdma-no-empty-epoch
series: "4.1"
requires:
  release: ">=4.1"  # 4.0.5's osc/rdma refuses this window

files:
  prog.py: |
    """Post/start/complete/wait with an empty group is legal and does nothing."""
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    win = MPI.Win.Allocate(8, comm=world)
    for _ in range(2):
        win.Post(MPI.GROUP_EMPTY)
        win.Start(MPI.GROUP_EMPTY)
        win.Complete()
        win.Wait()
    win.Free()
    print(f"rank {world.rank} done")

run: mpirun --bind-to none -n 2 --mca osc rdma python prog.py

symptom:
  stderr: {contains: "MPI_ERR_RMA_SYNC"}
expect:
  stdout: {lines: ["rank 0 done", "rank 1 done"]}
  ranks:
    all: {windows: [rdma]}
