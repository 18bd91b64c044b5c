# "This node is full now" was taken for an error, though its rank had been placed (PRRTE fix 693abfb3a5).
title: The sequential mapper fails as soon as it has filled a node
issue: https://github.com/open-mpi/ompi/issues/12102
affected: ">=5.0.0,<5.0.2"
defect: seq-fails-on-full-node
requires:
  release: ">=5.0"

cluster:
  nodes: 2

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun -n 2 --host n2,n1 --map-by seq --bind-to none sleep 0.2

symptom:
  exit: nonzero
  stderr: {contains: "Your job failed to map"}
expect:
  ranks:
    0: {host: n2}
    1: {host: n1}
