# HWTCPUS after PE=2 was dropped, so each rank got two cores and not two threads (PRRTE fix e592bb9beb).
title: Only the first --map-by modifier counts
issue: https://github.com/open-mpi/ompi/issues/12967
affected: ">=5.0.0,<5.0.7"
defect: map-by-one-modifier
requires:
  release: ">=5.0"

run: |
  HWLOC_SYNTHETIC="pack:2 numa:1 core:4 pu:2" mpirun --oversubscribe -n 2 --map-by package:PE=2:HWTCPUS \
    --do-not-launch --display map true

symptom:
  output: {matches: 'Process rank: 1 Bound: package\[1\]\[core:L?4-5\]'}
expect:
  output:
    matches:
      - 'Process rank: 0 Bound: package\[0\]\[hwt:L?0-1\]'
      - 'Process rank: 1 Bound: package\[1\]\[hwt:L?8-9\]'
