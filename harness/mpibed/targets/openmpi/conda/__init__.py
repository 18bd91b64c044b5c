"""Open MPI releases from conda-forge: which there are, and installing them into the user's cache."""

from mpibed.targets.openmpi.conda.catalogue import OLDEST, RELEASES, available_releases, is_known_to_lack
from mpibed.targets.openmpi.conda.install import install_release

__all__ = ["OLDEST", "RELEASES", "available_releases", "install_release", "is_known_to_lack"]
