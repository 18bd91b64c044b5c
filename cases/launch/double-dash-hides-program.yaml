# The command line was cut at the marker before mpirun looked for the program (PRRTE fix eabc861f2f).
title: A program after -- is not found
issue: https://github.com/openpmix/prrte/pull/1855
affected: ">=5.0.0,<5.0.2"
defect: cut-at-double-dash
requires:
  release: ">=3.1"

run: mpirun -n 1 -- echo started

symptom:
  exit: 243  # there is no program. The message that says so is often lost
  stdout: {lines: []}
expect:
  stdout: {lines: [started]}
