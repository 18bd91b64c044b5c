# The buffer for a file's -x lines was doubled once at most, whatever their length (fix 09b873673b).
title: A long -x line in a --tune file corrupts mpirun's heap
issue: https://github.com/open-mpi/ompi/pull/8155
affected: "<4.1.0"
series: "4.1"
requires:
  release: "<5"

run: |
  printf -- '-x LONG=%03000d\n-x SHORT=1\n' 0 > site.tune
  mpirun --tune site.tune -n 1 sh -c 'echo "${#LONG} characters"'

symptom:
  exit: 134
  stderr: {contains: "realloc(): invalid next size"}
expect:
  stdout: {lines: ["3000 characters"]}
