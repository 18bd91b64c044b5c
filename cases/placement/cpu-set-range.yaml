# The hyphen of the range was taken for part of the name pe-list (PRRTE fix 8bd181af08).
title: --cpu-set does not accept a range
issue: https://github.com/open-mpi/ompi/issues/12235
affected: ">=5.0.0,<5.0.3"
defect: mapper-matched-with-value
requires:
  release: ">=5.0"

run: |
  HWLOC_SYNTHETIC="pack:2 numa:1 core:4 pu:2" mpirun --oversubscribe -n 2 --cpu-set 4-7 --bind-to core \
    --do-not-launch --display map true

symptom:
  exit: nonzero
  output: {contains: "mapping directive is not recognized"}
expect:
  output:
    matches:
      - 'Process rank: 0 Bound: package\[1\]\[core:L?4-7\]'
      - 'Process rank: 1 Bound: package\[1\]\[core:L?[45]-7\]'  # 4-7 on 5.0.3 alone
