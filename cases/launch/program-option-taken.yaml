# With no option before the program, getopt skipped its name and went on (PRRTE fix 67ef22d23c).
title: mpirun takes the program's options if it has none of its own
issue: https://github.com/open-mpi/ompi/issues/12891
affected: ">=5.0.0,<5.0.6"
defect: getopt-skips-program

cluster:
  topology: "package:1 numa:1 core:1 pu:1"

files:
  solver: |
    #!/bin/sh
    echo "solver got $1"

run: |
  mpirun -n 1 ./solver --version
  mpirun ./solver --version

symptom:
  stdout: {contains: ["solver got --version", "mpirun (Open MPI)"]}
expect:
  stdout: {lines: ["solver got --version", "solver got --version"]}
