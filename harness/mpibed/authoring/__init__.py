"""Tools that write cases: from a pasted report, from two recorded runs, or by shrinking another case."""
