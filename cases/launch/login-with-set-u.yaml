# The daemon's command line extended variables that may be unset (fix 098679f6df).
title: No daemon starts if the login shell has set -u
issue: https://github.com/open-mpi/ompi/pull/9233
affected: "<4.1.2"
series: "4.1"
requires:
  release: "<5"

cluster:
  nodes: 2

files:
  strict-ssh: |
    #!/bin/sh
    # Stands for a login whose .bashrc has set -u.
    node=$1
    shift
    exec ssh "$node" "set -u; $*"

run: |
  prefix=$(dirname "$(dirname "$(command -v mpirun)")")
  mpirun --prefix "$prefix" --mca plm_rsh_agent "$PWD/strict-ssh" --host n2 hostname

symptom:
  exit: nonzero
  stderr: {contains: "LD_LIBRARY_PATH: unbound variable"}
expect:
  stdout: {lines: [n2]}
