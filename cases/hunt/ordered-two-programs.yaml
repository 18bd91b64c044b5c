# Found by mpibed hunt.
# By mpirun(1), the second rank on a node gets the second CPU of the list. Each program starts at the top.
title: An ordered pe-list binds the ranks of two programs to one core
affected: ">=5.0.10"
requires:
  release: ">=5.0"

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: "mpirun --map-by pe-list=0,1:ordered -n 1 sleep 0.2 : -n 1 sleep 0.2"

symptom:
  ranks:
    0-1: {cpus: [0]}
expect:
  ranks:
    0: {cpus: [0]}
    1: {cpus: [1]}
