title: Unbound ranks have no package rank, fall back to their pids, and say so
issue: https://github.com/open-mpi/ompi/pull/8176
affected: ">=4.1.0rc1,<4.1.0rc4"
series: "4.1"
defect: nic-by-local-rank
requires:
  release: ">=4.1.0rc1,<5"   # 5.0 gives an unbound rank a NIC without asking for its package rank
  target: python             # real pids differ from run to run

cluster:
  topology: "package:2 numa:1 core:4 pu:1"
  nics:
    hs0: {kind: efa, subnet: 10.9.0.0/24, numa: 0}
    hs1: {kind: efa, subnet: 10.9.0.0/24, numa: 0}
    hs2: {kind: efa, subnet: 10.9.0.0/24, numa: 1}
    hs3: {kind: efa, subnet: 10.9.0.0/24, numa: 1}

files:
  prog.py: |
    from mpi4py import MPI

    assert MPI.COMM_WORLD.allreduce(1) == MPI.COMM_WORLD.size

run: mpirun -n 4 --bind-to none python prog.py

symptom:
  stderr: {lacks: "detected multiple equidistant NICs"}
  ranks:
    0: {nic: hs0}
    3: {nic: hs3}
expect:
  stderr: {contains: "detected multiple equidistant NICs"}
  nics:
    n1: {hs0: {ranks: 1}, hs1: {ranks: 1}, hs2: {ranks: 1}, hs3: {ranks: 1}}
