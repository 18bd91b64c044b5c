# The value went into one variable, and the limit was taken from another (PRRTE fix 289e6ab694).
title: The value of MPIEXEC_TIMEOUT is ignored
issue: https://github.com/open-mpi/ompi/issues/12837
affected: ">=5.0.4,<5.0.6"
requires:
  release: ">=3.1"

run: MPIEXEC_TIMEOUT=2 mpirun -n 1 sh -c 'sleep 8 && echo outlived the limit'

symptom:
  exit: 0
  stdout: {lines: ["outlived the limit"]}
expect:
  hang: true  # mpirun's own time limit
  stdout: {lacks: outlived}
