"""The code that runs inside the nodes of the `namespaces` and `docker` back ends.

An agent is process 1 of its node. It starts commands for the harness and for the `ssh` stand-in, and exits
when its connection to the harness ends, upon which the kernel kills the rest of the node.

This package is also imported on its own, as `agent`, by whichever Python the node has. So it uses the
standard library alone and relative imports, and keeps them light: they are part of every cluster's start.
"""

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# The same on both back ends, and shared by all nodes of a cluster.
BASE = "/run/mpibed"
ROOT = f"{BASE}/job"
HOME = f"{ROOT}/home"
BIN = f"{BASE}/bin"
SOCKETS = f"{BASE}/sockets"
# Each node's own.
TMPDIR = "/run/tmp"
SHM = "/dev/shm"

# In namespaces: these hold programs or files. The rest of /run is hidden, and with it the host's services.
KEPT_IN_RUN = ("/run/current-system", "/run/host", "/run/media", "/run/user")

# In namespaces: each node has its own of these. What it needs of the host's is linked from HOST_TMP.
PRIVATE = ("/tmp", "/var/tmp")
HOST_TMP = "/run/host-tmp"

# In containers: the volume of installs as jobs and agents see it.
INSTALLS = "/opt/mpibed/installs"
INSTALLS_WRITABLE = "/var/lib/mpibed"

USER = "user"
UID = 1000
