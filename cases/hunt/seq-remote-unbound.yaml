# Found by mpibed hunt.
# mpirun sends a sequential map in finished form, and has bound only the ranks of its own host by then.
title: With the sequential mapper, --bind-to does nothing on other hosts
affected: "<5"
series: "4.1"
requires:
  release: "<5"

cluster:
  nodes: 2

run: mpirun --host n2 --map-by seq --bind-to core -n 1 true

symptom:
  ranks:
    0: {host: n2, cpus: 0-7}
expect:
  ranks:
    0: {host: n2, cpus: [0]}
