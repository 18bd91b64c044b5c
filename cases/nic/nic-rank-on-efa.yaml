# The sibling of nic-by-package-rank that releases do have. The count of a rank's package peers stops at a peer
# whose rank in the job equals its own local rank: on n2, rank 3 has local rank 1, and stops at rank 1.
title: With ranks dealt out by node, the second node leaves one of its two EFA devices idle
issue: https://github.com/open-mpi/ompi/commit/88077e12c7
affected: ">=5.0.0rc13,<5.1"
defect: nic-rank-compared-to-local
requires:
  release: ">=5.0.0rc1"
  components: [mtl/ofi]

cluster:
  nodes: 2
  topology: "package:1 numa:1 core:4 pu:1"
  nics:
    eth0: {}
    efa_0: {kind: efa, subnet: 10.9.0.0/24}
    efa_1: {kind: efa, subnet: 10.9.0.0/24}

files:
  prog.py: |
    from mpi4py import MPI

    assert MPI.COMM_WORLD.allreduce(1) == MPI.COMM_WORLD.size

run: mpirun --host n1:2,n2:2 --map-by node --bind-to core python prog.py
timeout: 60

symptom:
  nics:
    n1: {efa_0: {ranks: 1}, efa_1: {ranks: 1}}
    n2: {efa_0: {ranks: 2}, efa_1: {ranks: 0}}
expect:
  nics:
    n1: {efa_0: {ranks: 1}, efa_1: {ranks: 1}}
    n2: {efa_0: {ranks: 1}, efa_1: {ranks: 1}}
