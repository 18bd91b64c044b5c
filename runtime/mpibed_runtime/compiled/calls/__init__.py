"""One function for each of MPI's, with the standard's parameters. `table` tells how they are written."""
