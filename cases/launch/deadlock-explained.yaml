title: Two ranks that both receive first are reported as a cycle
requires: {target: python}
cluster: {nodes: 2}
files:
  prog.py: |
    from mpi4py import MPI
    world = MPI.COMM_WORLD
    world.recv(source=1 - world.rank, tag=7)
    world.send("never sent", dest=1 - world.rank, tag=7)
run: mpirun --host n1,n2 python prog.py
expect:
  hang: true
  stderr:
    contains:
      - "rank 1 on n2: in recv, at prog.py:3"
      - "from rank 0, tag 7, on MPI_COMM_WORLD"
      - "Wait cycle: rank 0 -> rank 1 -> rank 0"
