# mpirun stripped a double quote from each end of every word (PRRTE fix 8b027da89c).
title: An argument loses the double quotes at its ends
issue: https://github.com/open-mpi/ompi/issues/12623
affected: ">=5.0.0,<5.0.4"
defect: quotes-stripped

run: mpirun -n 1 echo '"first"' 'say "second"'

symptom:
  stdout: {lines: ['first say "second']}
expect:
  stdout: {lines: ['"first" say "second"']}
