# The word after -n was read without a look at whether there is one (fix 672e90b8d8).
title: mpiexec crashes if -n is its last word
issue: https://github.com/pmodels/mpich/pull/5598
affected: {mpich: "<4.0"}
requires:
  release: {mpich: ">=3.2"}

run: mpiexec -n; echo "mpiexec ended with $?"

symptom:
  stdout: {lines: ["mpiexec ended with 139"]}
expect:
  stderr: {contains: ["missing command line argument", "error parsing input array"]}
