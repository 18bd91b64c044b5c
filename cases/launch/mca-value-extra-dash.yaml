# The rewriting of old single-dash options also touched the values of parameters (PRRTE fix 9072e6f62c).
title: An MCA value that starts with a dash gains another
issue: https://github.com/open-mpi/ompi/issues/11229
affected: ">=5.0.0,<5.0.2"
defect: dash-added-to-values
requires:
  release: ">=5.0"

cluster:
  nodes: 2

files:
  agent.sh: |
    #!/bin/sh
    # Stand-in launch agent: shows its first two arguments and gives up.
    echo "agent got: $1 $2" >&2
    exit 1

run: |
  mpirun --bind-to none --host n2 --prtemca plm_ssh_agent "$PWD/agent.sh" \
    --prtemca plm_ssh_args '-p 2200' -n 1 hostname

symptom:
  output: {contains: "agent got: --p 2200"}
expect:
  exit: nonzero  # the agent gives up
  output: {contains: "agent got: -p 2200"}
