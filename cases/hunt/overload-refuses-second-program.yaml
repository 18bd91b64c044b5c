# Found by mpibed hunt.
# The second program starts at the first core, which is taken. With overloading allowed, it is not passed over.
title: With overload-allowed, a second program finds no CPU although most are free
affected: ">=5.0.0"
requires:
  release: ">=5.0"

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: "mpirun --bind-to core:overload-allowed -n 1 sleep 0.2 : -n 1 sleep 0.2"

symptom:
  exit: 213  # mpirun sometimes loses its message about the CPUs
expect:
  ranks:
    0-1: {host: n1}
