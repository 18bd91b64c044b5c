title: With ranks spread over the nodes, the second node leaves half of its NICs idle
issue: https://github.com/open-mpi/ompi/commit/88077e12c7
affected: ">=5.0.0rc13,<5.1"
defect: nic-rank-compared-to-local
requires:
  release: ">=5.0.0rc1"
  components: [mtl/ofi]

# The NICs share a subnet because Open MPI balances within one fabric, which for tcp is the subnet.
cluster:
  nodes: 2
  topology: "package:2 numa:1 core:4 pu:1"
  nics:
    hs0: {subnet: 10.9.0.0/24, numa: 0}
    hs1: {subnet: 10.9.0.0/24, numa: 0}
    hs2: {subnet: 10.9.0.0/24, numa: 1}
    hs3: {subnet: 10.9.0.0/24, numa: 1}

files:
  prog.py: |
    from mpi4py import MPI

    assert MPI.COMM_WORLD.allreduce(1) == MPI.COMM_WORLD.size

run: >
  mpirun --host n1:4,n2:4 --map-by package --rank-by span --bind-to core
  --mca pml cm --mca mtl ofi --mca btl self
  --mca opal_common_ofi_provider_include 'tcp;ofi_rxm' python prog.py
timeout: 60

symptom:
  nics:
    n1: {hs0: {ranks: 1}, hs1: {ranks: 1}, hs2: {ranks: 1}, hs3: {ranks: 1}}
    n2: {hs0: {ranks: 2}, hs1: {ranks: 0}, hs2: {ranks: 2}, hs3: {ranks: 0}}
expect:
  nics:
    n1: {hs0: {ranks: 1}, hs1: {ranks: 1}, hs2: {ranks: 1}, hs3: {ranks: 1}}
    n2: {hs0: {ranks: 1}, hs1: {ranks: 1}, hs2: {ranks: 1}, hs3: {ranks: 1}}
