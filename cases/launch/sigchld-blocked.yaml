# A process inherits its signal mask, and mpirun did not clear it (fix 2e7e4bbc5b).
title: mpirun never ends if it starts with SIGCHLD blocked
issue: https://github.com/open-mpi/ompi/pull/5927
affected: "<3.1.3"
requires:
  release: ">=3.1,<5"
series: "4.1"

timeout: 10

files:
  masked.py: |
    """Execute a command with SIGCHLD blocked, as some job managers do."""
    import os
    import signal
    import sys

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    os.execvp(sys.argv[1], sys.argv[1:])

run: python masked.py mpirun -n 1 echo "the rank is done"

symptom:
  hang: true
  stdout: {lines: ["the rank is done"]}
expect:
  stdout: {lines: ["the rank is done"]}
