# Found by mpibed hunt.
# By `mpirun --help map-by`, directives may be in either case, and it spells this one PPR itself.
title: --map-by PPR:2:NODE is refused in capitals
affected: ">=5.0.0"
requires:
  release: ">=5.0"

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --map-by PPR:2:NODE sh -c 'echo started; sleep 0.2'

symptom:
  exit: 213  # mpirun sometimes loses its message about the qualifier
expect:
  stdout: {lines: [started, started]}
