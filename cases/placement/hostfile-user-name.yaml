# The user's name was freed with the words of its line, and then again (fix 9331d09adf).
title: A hostfile line of the form user@host crashes mpirun
issue: https://github.com/open-mpi/ompi/pull/5869
affected: "<3.1.3"
series: "4.1"
requires:
  release: "<5"

run: |
  echo "$(id -un)@n1 slots=1" > hosts
  mpirun --hostfile hosts hostname

symptom:
  exit: 134
  stderr: {contains: "double free"}
expect:
  stdout: {lines: [n1]}
