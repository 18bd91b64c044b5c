# The daemons' transport had lost the code that read its lists of interfaces (PRRTE fix 94457048d3).
title: prte_if_include has no effect on the daemons
issue: https://github.com/openpmix/prrte/pull/2030
affected: ">=5.0.0,<5.0.6"
requires:
  target: real
  release: ">=5.0"
  network: true

cluster:
  nodes: 2
  nics: {eth0: {}, eth1: {}}

# A rank's output goes from its daemon to mpirun, and so shows which NIC they use.
run: mpirun --prtemca prte_if_include eth1 --host n2 seq 500000 > numbers

symptom:
  exit: 0
  nics:
    n2: {eth0: {used: true}, eth1: {used: false}}
expect:
  nics:
    n2: {eth0: {used: false}, eth1: {used: true}}
