title: Every key of a case
issue: https://github.com/open-mpi/ompi/issues/1
affected: [">=5.0.0,<5.0.3", "4.1.4"]
series: "5.0"
defect: comm-info-dropped
requires: {release: ">=4.1", components: [coll/han, coll/own], target: python, network: true}
cluster:
  nodes: 2
  topology: "package:1 core:2 pu:1"
  nics:
    eth0: {subnet: 10.7.0.0/24}
files: {mca_coll_own.py: ""}
copy: [plain.yaml]
run: mpirun --host n1,n2 --mca pml ob1 python -c 'from mpi4py import MPI; MPI.COMM_WORLD.Barrier()'
timeout: 60
repeat: 2
symptom: {exit: nonzero, signal: SIGSEGV, hang: false, stderr: {matches: "a+"}}
expect:
  exit: 0
  output: {lacks: wrong}
  ranks:
    all: {pml: ob1, comms: {world: {enabled: {contains: basic, lacks: [ucc]}}}}
    1: {host: n2, btl: {0: [tcp]}}
  nics: {n1: {eth0: {used: false}}}
