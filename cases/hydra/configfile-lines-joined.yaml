# The counter that told the first line from the others was never raised (fix 478c4870a2).
title: The second line of a -configfile becomes arguments of the first program
issue: https://github.com/pmodels/mpich/pull/7295
affected: {mpich: ">=4.2.0,<4.3.1"}
requires:
  release: {mpich: ">=3.2"}

files:
  programs: |
    -n 1 echo ocean
    -n 1 echo ice

run: mpiexec -configfile programs

symptom:
  stdout: {lines: ["ocean -n 1 echo ice"]}
expect:
  stdout: {lines: [ocean, ice]}
