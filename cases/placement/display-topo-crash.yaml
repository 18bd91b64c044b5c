# ORTE's record of a topology was printed as if it were hwloc's (fix 8e0ba099b2).
title: --display-topo crashes mpirun
issue: https://github.com/open-mpi/ompi/pull/10670
affected: "<4.1.5"
series: "4.1"
requires:
  release: "<5"

run: mpirun --display-map --display-devel-allocation --display-topo -n 1 echo started

symptom:
  exit: 139
  stderr: {contains: ["Segmentation fault", opal_hwloc_print]}
expect:
  stdout: {contains: ["Type: Machine", started]}
