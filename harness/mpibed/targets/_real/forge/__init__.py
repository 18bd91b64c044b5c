"""Open MPI releases from conda-forge.

`catalogue` says which there are, and `install` puts one into the user's cache. `channel` finds the user's
mirror, `archives` downloads the packages, and `stock` trims an installed release and checks it for damage.
"""
