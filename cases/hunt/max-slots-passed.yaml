# Found by mpibed hunt.
# By mpirun(1), max_slots protects a host from oversubscription, and the further ranks go elsewhere.
title: Oversubscription goes past a host's max_slots
affected: ">=3.1.0"

cluster:
  nodes: 2

files:
  hosts: |
    n1 slots=1 max_slots=1
    n2 slots=1

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --hostfile hosts --map-by node:oversubscribe -n 4 sh -c 'hostname; sleep 0.2'

symptom:
  stdout: {lines: [n1, n1, n2, n2]}
expect:
  stdout: {lines: [n1, n2, n2, n2]}
