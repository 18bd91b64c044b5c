# btl/tcp takes addresses in one subnet to be reachable from each other, so a rank dials its peer's bridge
# address and reaches its own node. The report is closed, but no release handles this layout.
title: TCP hangs when every node has the same docker0 address
issue: https://github.com/open-mpi/ompi/issues/6377
affected: ">=3.1"
defect: tcp-trusts-same-subnet
requires:
  network: true

cluster:
  nodes: 2
  nics:
    eth0: {}
    docker0: {address: 172.17.0.1/16, connected: false}

files:
  prog.py: |
    """Swap 1 MiB between two nodes, enough to be striped over every usable interface."""
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    peer = 1 - world.rank
    for _ in range(4):
        world.Sendrecv(bytearray(1 << 20), peer, recvbuf=bytearray(1 << 20), source=peer)
    if world.rank == 0:
        print("done")

run: mpirun --bind-to none --host n1,n2 -n 2 --mca pml ob1 --mca btl self,tcp python prog.py
timeout: 15

symptom:
  hang: true
  output: {contains: "accepted a TCP connection"}
expect:
  stdout: {lines: ["done"]}
