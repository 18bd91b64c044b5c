# An explicit 0 was read as "no slot count given" (fix a4a388797d).
title: --host NAME:0 still runs ranks there
issue: https://github.com/open-mpi/ompi/pull/9234
affected: "<4.1.2"
defect: zero-slots-not-given
series: "4.1"
requires:
  release: "<5.0"  # every 5.0 release refuses this command

cluster:
  nodes: 2

run: mpirun --bind-to none --host n1:0,n2:2 hostname

symptom:
  stdout: {matches: '^n1$'}
expect:
  stdout: {lines: ["n2", "n2"]}
