# mpirun searched the whole command line for --am, the program's arguments included. 4.1 has no fix.
title: mpirun takes a program's --am for its own
issue: https://github.com/open-mpi/ompi/issues/6372
affected: "<5.0.0"
series: "4.1"
requires:
  release: ">=3.1"

run: mpirun --host n1 echo shift --am early late

symptom:
  output: {contains: 'Unable to locate the variable file "early"'}
expect:
  output: {lines: ["shift --am early late"]}
