# Found by mpibed hunt.
# No host is over its slots, yet the default binding is turned off, and the rankfile's cores go with it.
title: With --oversubscribe, a rankfile binds nothing
affected: ">=5.0.7"
requires:
  release: ">=5.0"

files:
  ranks: |
    rank 0=n1 slot=2

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --host n1:4 --map-by rankfile:file=ranks:oversubscribe -n 1 sleep 0.2

symptom:
  ranks:
    0: {cpus: 0-7}
expect:
  ranks:
    0: {cpus: [2]}
