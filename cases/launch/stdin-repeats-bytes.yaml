# After a short write to the rank's pipe, mpirun moved the rest of the piece up and kept its old length
# (PRRTE fix 55c720da12).
title: A rank that reads slowly gets parts of its standard input twice
issue: https://github.com/openpmix/prrte/issues/2220
affected: ">=5.0.0,<5.0.9"
requires:
  release: ">=3.1"

files:
  count: |
    #!/bin/sh
    sleep 0.3  # the pipe fills up
    got=$(dd bs=1000 2>/dev/null | wc -c)
    [ "$got" -gt 2000000 ] && echo "got more than was sent" || echo "got $((got)) bytes"

run: head -c 2000000 /dev/zero | mpirun -n 1 ./count

symptom:
  stdout: {lines: ["got more than was sent"]}
expect:
  stdout: {lines: ["got 2000000 bytes"]}
