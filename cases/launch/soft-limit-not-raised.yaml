# Asked for more than the hard limit, mpirun kept the soft limit that it had (fix 6e42a3c66e).
title: opal_set_max_sys_limits does nothing if it asks for more than the hard limit
issue: https://github.com/open-mpi/ompi/pull/7756
affected: "<4.0.4"
requires:
  target: real
  release: "<5"

run: |
  ulimit -Sn 300
  ulimit -Hn 900
  mpirun --mca opal_set_max_sys_limits openfiles:4096 -n 1 sh -c 'echo "$(ulimit -Sn) files"'

symptom:
  stdout: {lines: ["300 files"]}
expect:
  stdout: {lines: ["900 files"]}
