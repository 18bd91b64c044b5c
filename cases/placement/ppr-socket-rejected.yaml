# "socket" was translated to "package" for a plain --map-by, but not inside ppr (PRRTE fix cd20892c49).
title: --map-by ppr:N:socket is rejected
issue: https://github.com/open-mpi/ompi/issues/12852
affected: ">=5.0.0,<5.0.6"
defect: ppr-lacks-socket
requires:
  release: ">=5.0"

run: |
  HWLOC_SYNTHETIC="pack:2 numa:1 core:4 pu:2" mpirun --oversubscribe --map-by ppr:2:socket \
    --do-not-launch --display map true

symptom:
  exit: 213  # mpirun sometimes loses its message about the qualifier
expect:
  output: {matches: 'Data for node: n1\s+Num slots: 8\s+Max slots: 0\s+Num procs: 4'}
