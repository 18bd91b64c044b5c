title: A package rank counted with a cpuset is the same for every rank
issue: https://github.com/open-mpi/ompi/pull/8176
series: "4.1"
defect: nic-cpuset-as-locality   # the first version of the fix; no release had it
requires:
  release: ">=4.1.0rc4,<5"       # 5.0 prints no such line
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

# The first command is the thread's. Its "bound to" line shows a locality string, and was taken as proof of a
# cpuset. A single rank gets the same NIC either way, so the second job shows the harm.
run: |
  mpirun --mca ess_base_verbose 5 -n 1 ./hello_c
  mpirun -n 8 --map-by socket --bind-to core python prog.py

symptom:
  stderr: {contains: "MCW rank 0 bound to SK0:", lacks: "detected multiple equidistant NICs"}
  nics:
    n1: {hs0: {ranks: 4}, hs1: {ranks: 0}, hs2: {ranks: 4}, hs3: {ranks: 0}}
expect:
  stdout: {contains: "Hello, world, I am 0 of 1"}
  stderr: {contains: "MCW rank 0 bound to SK0:"}
  nics:
    n1: {hs0: {ranks: 2}, hs1: {ranks: 2}, hs2: {ranks: 2}, hs3: {ranks: 2}}
