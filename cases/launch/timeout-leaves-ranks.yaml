# mpirun never noted that the launch was over, and so skipped its own node's ranks (fix 8c2b0d0117).
title: --timeout leaves the ranks on mpirun's node running
issue: https://github.com/open-mpi/ompi/issues/9369
affected: "<4.1.2"
requires:
  target: real
  release: ">=3.1"

files:
  linger: |
    #!/bin/sh
    echo $$ > pid
    exec sleep 20

run: |
  mpirun --timeout 2 -n 1 ./linger
  # A rank that has ended may still be listed for a moment, or as a zombie.
  for _ in $(seq 20); do
    grep -qs '^State:.S' "/proc/$(cat pid)/status" || { echo "the rank is gone"; exit; }
    sleep 0.1
  done
  echo "the rank still runs"

symptom:
  stdout: {contains: "the rank still runs"}
expect:
  hang: true  # mpirun's own time limit
  stdout: {contains: "the rank is gone"}
