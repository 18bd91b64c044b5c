"""Finds out why this system forbids user namespaces, and says how to allow them."""

from pathlib import Path

# Each setting, the value that forbids, and one that allows.
_SETTINGS = (
    ("user.max_user_namespaces", "0", "15000"),
    ("user.max_net_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
)
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv")


def how_to_allow(root: Path = Path("/")) -> str:
    for name, forbids, allows in _SETTINGS:
        setting = root.joinpath("proc/sys", *name.split("."))
        if setting.exists() and setting.read_text().strip() == forbids:
            return f"This system sets {name}={forbids}. To allow namespaces: sudo sysctl -w {name}={allows}"
    if any((root / mark).exists() for mark in _CONTAINER_MARKS):
        return (
            "This is a container. Start it with --security-opt seccomp=unconfined --security-opt "
            "apparmor=unconfined --security-opt systempaths=unconfined, or use another back end"
        )
    return (
        "It needs a kernel with user namespaces, veth and bridge, and no security policy against them. "
        "Otherwise use the back end docker"
    )
