"""mpirun and the node daemon: from a command line to running ranks, and back to an exit status."""
