# There was no default setting for CPUs per rank (PRRTE fix 1a32b55da8).
title: PE=n is refused in the default mapping policy
issue: https://github.com/open-mpi/ompi/issues/13586
affected: ">=5.0.0,<5.0.10"
defect: default-policy-lacks-pe
requires:
  release: ">=5.0"

run: |
  HWLOC_SYNTHETIC="pack:2 numa:1 core:4 pu:2" mpirun -n 2 \
    --prtemca rmaps_default_mapping_policy slot:PE=2:oversubscribe --do-not-launch --display map true

symptom:
  exit: 213  # mpirun sometimes loses its message about the modifier
expect:
  output:
    matches:
      - 'Process rank: 0 Bound: package\[0\]\[core:L?0-1\]'
      - 'Process rank: 1 Bound: package\[0\]\[core:L?2-3\]'
