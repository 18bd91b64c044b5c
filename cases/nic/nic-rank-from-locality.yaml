title: Each node counts package ranks from its own ranks' locality strings
issue: https://github.com/open-mpi/ompi/pull/8176
affected: ">=4.1.0rc1,<4.1.0rc4"
series: "4.1"
defect: nic-by-local-rank
requires:
  release: ">=4.1.0rc1,<5"   # 5.0 numbers the ranks of a package consecutively
  components: [mtl/ofi]

cluster:
  nodes: 2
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

run: mpirun --host n1:4,n2:4 --map-by socket --bind-to core python prog.py

symptom:
  nics:
    n1: {hs0: {ranks: 2}, hs1: {ranks: 0}, hs2: {ranks: 0}, hs3: {ranks: 2}}
    n2: {hs0: {ranks: 2}, hs1: {ranks: 0}, hs2: {ranks: 0}, hs3: {ranks: 2}}
expect:
  stderr: {lacks: "detected multiple equidistant NICs"}
  ranks:
    4: {host: n2, nic: hs0}
    5: {host: n2, nic: hs2}
    6: {host: n2, nic: hs1}
    7: {host: n2, nic: hs3}
  nics:
    n1: {hs0: {ranks: 1}, hs1: {ranks: 1}, hs2: {ranks: 1}, hs3: {ranks: 1}}
