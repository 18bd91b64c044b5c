# The daemons' lookup of a subnet stopped at its first match, as that of btl/tcp did (fix c16540b916).
title: A subnet in oob_tcp_if_exclude leaves out one interface only
issue: https://github.com/open-mpi/ompi/pull/9756
affected: "<4.1.3"
requires:
  target: real
  release: "<5"
  network: true

cluster:
  nodes: 2
  nics:
    eth0: {subnet: 10.7.0.0/24}
    eth1: {subnet: 10.7.1.0/24}
    eth2: {subnet: 10.8.0.0/24}

# A rank's output goes from its daemon to mpirun, and so shows which NIC they use.
run: mpirun --mca oob_tcp_if_exclude 10.7.0.0/16 --host n2 seq 500000 > numbers

symptom:
  exit: 0
  nics:
    n2: {eth1: {used: true}, eth2: {used: false}}
expect:
  nics:
    n2: {eth1: {used: false}, eth2: {used: true}}
