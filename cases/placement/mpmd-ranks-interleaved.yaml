# MPI gives each program a block of ranks, in order. PRRTE ranked by place alone (PRRTE fix 1a52660b62).
title: The ranks of two programs are interleaved
issue: https://github.com/openpmix/prrte/pull/2123
affected: ">=5.0.0,<5.0.8"
defect: programs-ranked-together
requires:
  release: ">=5.0"

files:
  part: |
    #!/bin/sh
    echo "$1 is rank $OMPI_COMM_WORLD_RANK"
    sleep 0.2  # mpirun 5.0 can miss the exit of a rank that ends at once

run: "mpirun --map-by package -n 2 ./part ocean : -n 2 ./part ice"

symptom:
  stdout: {lines: [ocean is rank 0, ice is rank 1, ocean is rank 2, ice is rank 3]}
expect:
  stdout: {lines: [ocean is rank 0, ocean is rank 1, ice is rank 2, ice is rank 3]}
