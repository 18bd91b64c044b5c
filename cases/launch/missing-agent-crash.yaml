# The abort called into a framework that was not open yet (fix 05d003b109).
title: mpirun crashes after it reports that the launch agent is missing
issue: https://github.com/open-mpi/ompi/pull/7340
affected: "<4.0.3"
series: "4.1"
requires:
  release: "<5"

cluster:
  nodes: 2

run: mpirun --mca plm_rsh_agent no-such-agent --host n2 hostname

symptom:
  exit: 139
  stderr: {contains: no-such-agent}
expect:
  exit: 243
  stderr: {contains: no-such-agent}
