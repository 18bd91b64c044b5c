# A node's leader scattered with its own send count and type, which mean nothing off the root (fix
# 27b4fb3eb6).
title: HAN scatter delivers nothing to other nodes
issue: https://github.com/open-mpi/ompi/issues/12383
affected: ">=5.0.0,<5.0.3"
defect: han-scatter-nonroot-count

cluster:
  nodes: 2

files:
  prog.py: |
    """Non-root ranks pass no send buffer (count 0), which MPI allows."""
    from array import array
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    send = array("i", range(10, 10 + world.size)) if world.rank == 0 else None
    recv = array("i", [-1])
    world.Scatter(send, recv, root=0)
    print(f"rank {world.rank} got {recv[0]}")

run: mpirun --bind-to none --host n1:2,n2:2 -n 4 python prog.py

symptom:
  stdout: {lines: ["rank 0 got 10", "rank 1 got 11", "rank 2 got -1", "rank 3 got -1"]}
expect:
  stdout: {lines: ["rank 0 got 10", "rank 1 got 11", "rank 2 got 12", "rank 3 got 13"]}
  ranks:
    2-3: {host: n2}
