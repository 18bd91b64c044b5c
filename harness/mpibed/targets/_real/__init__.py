"""What the targets that are real MPIs share, wherever they come from.

`target` has their base class, and `forge` installs from conda-forge. `deployment` puts an installation on the
nodes, and preloads the libraries of `images/preload` into its processes. One of those, the probe, leaves the
`records` from which `probed`, `facts` and `selections` tell what the jobs did.
"""
