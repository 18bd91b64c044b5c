"""Gives a script the libraries of its `packages`, for the target's MPI.

`request` sorts what was asked for. `conda` chooses packages that leave the MPI as it is, `wheels` installs
pip's, and `source` builds the few that must be compiled for the MPI. `furnishing` puts it all on the nodes.
"""
