"""MPIs from conda-forge.

`catalogue` says which releases there are, and `install` puts a set of packages into the user's cache.
`channel` finds the user's mirror, `archives` downloads the packages, and `stock` trims an install and checks
it for damage. `installed` tells what an install holds, and puts it on the nodes.
"""
