"""mpi4py's interface, one module per MPI concept. `namespace` lists what `mpi4py.MPI` exports.

A class such as `Comm` or `Datatype` is a `Handle` to an `Opaque` object, which holds its counterpart from
`core`. `specs` turns a program's buffers into `BufferRegion`s, so the layers below see only packed bytes.

Importing these modules starts nothing, so a daemon may load them before it forks ranks. The `mpi4py` package
itself is in `site/`, which only the runtime's own `python` has on its path.
"""
