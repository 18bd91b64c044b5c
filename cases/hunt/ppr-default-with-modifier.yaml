# Found by mpibed hunt.
# The variable takes modifiers, but here all that follows "ppr:" is taken for the pattern.
title: A default policy of ppr is refused once it has a modifier
affected: ">=5.0.10"
requires:
  release: ">=5.0.10"  # before that it is refused as in pe-in-default-policy

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --prtemca rmaps_default_mapping_policy ppr:2:node:PE=2 sleep 0.2

symptom:
  exit: 251  # mpirun sometimes loses its message about the pattern
expect:
  ranks:
    0: {cpus: 0-1}
    1: {cpus: 2-3}
