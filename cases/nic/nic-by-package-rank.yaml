title: Ranks that alternate between packages leave half of the NICs idle
issue: https://github.com/open-mpi/ompi/pull/8176
affected: ">=4.1.0rc1,<4.1.0rc4"
series: "4.1"
defect: nic-by-local-rank
requires:
  release: ">=4.1.0rc1,<5"   # 5.0 numbers the ranks of a package consecutively
  components: [mtl/ofi]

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

run: mpirun -n 8 --map-by socket --bind-to core python prog.py

symptom:
  nics:
    n1: {hs0: {ranks: 4}, hs1: {ranks: 0}, hs2: {ranks: 0}, hs3: {ranks: 4}}
expect:
  nics:
    n1: {hs0: {ranks: 2}, hs1: {ranks: 2}, hs2: {ranks: 2}, hs3: {ranks: 2}}
  ranks:
    all: {pml: cm, mtl: ofi}
    0: {cpus: [0], nic: hs0}
    1: {cpus: [4], nic: hs2}
    2: {cpus: [1], nic: hs1}
    3: {cpus: [5], nic: hs3}
    4: {cpus: [2], nic: hs0}
    5: {cpus: [6], nic: hs2}
    6: {cpus: [3], nic: hs1}
    7: {cpus: [7], nic: hs3}
