# Found by mpibed hunt.
# SPAN shares the ranks among all sockets, and never asks whether a host may be oversubscribed.
title: SPAN puts more ranks on a host than it has slots
affected: "<5"
series: "4.1"
requires:
  release: "<5"

cluster:
  nodes: 2

run: mpirun --host n1:1,n2:4 --map-by socket:span -n 5 hostname

symptom:
  stdout: {lines: [n1, n1, n1, n2, n2]}
expect:
  stdout: {lines: [n1, n2, n2, n2, n2]}
