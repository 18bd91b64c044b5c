"""`mpibed hunt`: looks for bugs that nobody has reported.

A `Ground` (see `base`) makes trials and turns their failures into findings: `programs` generates MPI
programs, and `placement` options of mpirun. `hunt` hands out batches to workers, and `findings` proves each
finding as a case and writes it.
"""
