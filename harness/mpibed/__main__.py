"""`python -m mpibed` is the `mpibed` command."""

from mpibed.cli import main

main()
