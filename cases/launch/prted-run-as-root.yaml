# mpirun hands --allow-run-as-root to the daemon, whose table of options lacked it.
title: root cannot launch on a second node
issue: https://github.com/openpmix/prrte/commit/17627f5a21
affected: ">=5.0.0,<5.0.3"
defect: daemon-lacks-root-option

cluster:
  nodes: 2
  user: root

# The ranks linger, because 5.0's mpirun sometimes never exits when they all end at once.
run: mpirun --bind-to none --allow-run-as-root --host n1,n2 -n 2 sh -c 'hostname; sleep 0.3'

symptom:
  exit: nonzero
  output: {contains: "unrecognized option"}
expect:
  stdout: {lines: ["n1", "n2"]}
