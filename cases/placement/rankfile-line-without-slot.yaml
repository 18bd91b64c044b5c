# The mapper refuses such a line with a message that its help file lacks. 4.1 has no fix.
title: A rankfile line with no slot gets an apology for a missing help text
issue: https://github.com/open-mpi/ompi/issues/8270
affected: "<5.0.0"
requires:
  release: ["<5", ">=5.0.10"]  # earlier releases of 5.0 refuse the line for another reason

files:
  ranks: |
    rank 0=n1

run: mpirun -n 1 --rankfile ranks hostname

symptom:
  exit: 1
  stderr: {contains: ["You were supposed to get help about", no-slot-list]}
expect:
  stdout: {lines: [n1]}
