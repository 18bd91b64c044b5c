"""Real Open MPI as a target: a release from conda-forge, or a build that is on the host.

`release` and `build` have the two classes of target, and `target` what they share. `deployment` puts either
on the nodes, and preloads the libraries of `images/preload` into its processes. One of those, the probe,
leaves the `records` from which `probed`, `facts` and `selections` tell what the jobs did.
"""

from mpibed.targets.openmpi.build import Build
from mpibed.targets.openmpi.release import Release

TARGETS = [Release, Build]
