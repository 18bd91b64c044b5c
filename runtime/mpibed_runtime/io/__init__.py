"""The io framework: MPI-IO.

Each file selects one `IoComponent`, which opens the `IoModule` that moves the file's data and keeps its
shared pointer. `base/` has the interface, the selection rule and file views. `ompio/` is the one component.
"""
