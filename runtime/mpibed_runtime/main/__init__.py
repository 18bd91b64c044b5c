"""Entry points of mpirun, the daemon and the rank, which wire the layers together."""
