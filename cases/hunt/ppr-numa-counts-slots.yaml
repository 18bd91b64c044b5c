# Found by mpibed hunt.
# The job gets a rank for each slot unless the pattern is by node or socket. seq and --nolocal fail alike.
title: Without -n, ppr:1:numa asks for more ranks than its pattern has
affected: ">=4.0,<5"
series: "4.1"
requires:
  release: "<5"

run: mpirun --map-by ppr:1:numa echo started

symptom:
  exit: 1
  stderr: {contains: "more processes than the ppr"}
expect:
  stdout: {lines: [started, started]}
