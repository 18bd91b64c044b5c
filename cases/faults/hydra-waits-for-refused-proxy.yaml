# The proxy gives up and exits, but mpiexec did not watch the processes that it had launched (fix 7a2bdcdbb5).
title: mpiexec waits for ever for a proxy that a firewall keeps from calling back
issue: https://github.com/pmodels/mpich/issues/1620
affected: {mpich: "<4.1"}
requires:
  release: {mpich: ">=3.2"}
  network: true

cluster:
  nodes: 2

run: |
  fault block n1 1024-65535 --reject
  mpiexec -hosts n1,n2 -n 2 hostname
timeout: 8

symptom:
  hang: true
  stderr: {contains: unable to connect from "n2" to "n1"}
expect:
  exit: nonzero
  stderr: {contains: unable to connect from "n2" to "n1"}
