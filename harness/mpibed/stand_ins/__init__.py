"""Stand-ins for the programs that bug reports name: Open MPI's examples and the OSU benchmarks.

`catalogue` lists them, and `sources/` has their C. `mentions` finds those that a script names. `building`
makes them with whatever `mpicc` is on the nodes' PATH, and `placing` puts them where the script will look.
"""

from mpibed.stand_ins.placing import StandIns

__all__ = ["StandIns"]
