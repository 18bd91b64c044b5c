# Full nodes left the list between programs, which shifted the indexes (PRRTE fix 00bbb69533).
title: Relative hosts in a rankfile break with two programs
issue: https://github.com/open-mpi/ompi/issues/12446
affected: ">=5.0.0,<5.0.6"
defect: rankfile-skips-full-nodes
requires:
  release: ">=5.0"

cluster:
  nodes: 2

files:
  hostfile: |
    n1 slots=1 max_slots=1
    n2 slots=1 max_slots=1
  rankfile: |
    rank 0=+n0 slot=0
    rank 1=+n1 slot=0

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: |
  mpirun --oversubscribe --hostfile hostfile --map-by rankfile:file=rankfile \
    -n 1 sh -c 'hostname; sleep 0.3' : -n 1 sh -c 'hostname; sleep 0.3'

symptom:
  exit: 251  # mpirun sometimes loses its message about +n1
expect:
  stdout: {lines: ["n1", "n2"]}
