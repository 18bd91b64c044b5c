# The job got a rank for each slot before the mapper had read its file (PRRTE fix 29d38dbe03).
title: Without -n, a rankfile must have a line for every slot
issue: https://github.com/openpmix/prrte/pull/2296
affected: ">=5.0.0,<5.0.10"
defect: listed-ranks-from-slots
requires:
  release: ">=5.0"

files:
  ranks: |
    rank 0=n1 slot=1
    rank 1=n1 slot=5

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --host n1:4 --map-by rankfile:file=ranks sleep 0.2

symptom:
  exit: 213
  stderr: {matches: "(?i)rank:? +2"}
expect:
  ranks:
    0: {cpus: [1]}
    1: {cpus: [5]}
