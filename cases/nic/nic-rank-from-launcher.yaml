title: A package rank that the launcher supplies balances the NICs
issue: https://github.com/open-mpi/ompi/pull/8176
affected: ">=4.1.0rc1,<4.1.0rc4"
series: "4.1"
defect: nic-by-local-rank
requires:
  release: ">=4.1.0rc1,<5"   # 5.0 numbers the ranks of a package consecutively
  target: python             # Open MPI's own launchers never supply one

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

run: >
  mpirun -n 8 --map-by socket --bind-to core
  --mca mpibed_supply_package_rank 1 --mca opal_common_ofi_verbose 10 python prog.py

symptom:
  nics:
    n1: {hs0: {ranks: 4}, hs1: {ranks: 0}, hs2: {ranks: 0}, hs3: {ranks: 4}}
expect:
  stderr: {contains: "(package rank from the launcher)", lacks: "locality"}
  nics:
    n1: {hs0: {ranks: 2}, hs1: {ranks: 2}, hs2: {ranks: 2}, hs3: {ranks: 2}}
