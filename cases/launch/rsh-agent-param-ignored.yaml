# The plm_rsh_* parameters of 4.x were not translated to plm_ssh_* (PRRTE fix 70d78ef3e5).
title: plm_rsh_agent is ignored
issue: https://github.com/openpmix/prrte/pull/1850
affected: ">=5.0.0,<5.0.2"
defect: plm-rsh-not-translated

cluster:
  nodes: 2

files:
  agent.sh: |
    #!/bin/sh
    # Stand-in launch agent: shows that it was chosen and gives up.
    echo "custom agent was called" >&2
    exit 1
  bin/ssh: |
    #!/bin/sh
    echo "default ssh was called" >&2
    exit 255

run: PATH=$PWD/bin:$PATH mpirun --bind-to none --host n2 --mca plm_rsh_agent "$PWD/agent.sh" -n 1 hostname

symptom:
  output: {contains: "default ssh was called"}
expect:
  exit: nonzero  # the agent gives up
  output: {contains: "custom agent was called", lacks: "default ssh"}
