"""A test harness and container testbed for MPI bugs."""
