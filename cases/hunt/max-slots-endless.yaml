# Found by mpibed hunt.
# The mapper offers the last rank to the full host again and again, and logs "Out of resource" each time.
title: mpirun never ends when an oversubscribed job exceeds max_slots
affected: ">=5.0.0"
requires:
  release: ">=5.0"

cluster:
  nodes: 2

files:
  hosts: |
    n2 slots=4 max_slots=4

timeout: 8

run: |
  mpirun --hostfile hosts --bind-to core --oversubscribe -n 5 true 2>errors.log
  echo "status $?"

symptom:
  hang: true
expect:
  stdout: {matches: "^status [1-9]", lacks: [status 134, status 139]}
