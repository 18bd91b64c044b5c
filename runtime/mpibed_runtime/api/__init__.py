"""mpi4py's interface, one module per MPI concept. `namespace` lists what `mpi4py.MPI` exports.

Importing these modules starts nothing, so a warm parent may load them before it forks ranks. The
`mpi4py` package itself is in `site/`, which only the runtime's own `python` has on its path.
"""
