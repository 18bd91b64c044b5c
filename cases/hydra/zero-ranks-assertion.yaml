# A count of 0 reached an allocation. It now means the same as no count (fix 2e9aeb398f).
title: mpiexec -n 0 fails an assertion
issue: https://github.com/pmodels/mpich/issues/2306
affected: {mpich: "<3.3"}
requires:
  release: {mpich: ">=3.2"}

run: mpiexec -n 0 echo started

symptom:
  exit: nonzero
  stderr: {contains: "assert (pg->pg_process_count"}
expect:
  stdout: {lines: [started]}
