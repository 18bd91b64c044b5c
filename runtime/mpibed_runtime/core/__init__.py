"""What every framework works with. It holds state and data, and selects nothing.

`Process` is one rank's view of its job. A `Communicator` joins a `ProcessGroup` to a pml and to a table of
`Collectives`. A `Request` is an operation under way, which the loop in `progress` moves on. `Typemap`,
`Reduction` and `Info` are datatypes, operations and hints as the layers below the API see them.
"""
