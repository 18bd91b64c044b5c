"""Talking to the Docker engine: reaching it, wording its failures, and packing files as it takes them."""

import gc
import os
import tarfile
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from docker import DockerClient
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.utils import kwargs_from_env, version_lt

from mpibed.support.errors import TestbedError

_SECONDS = 300  # for one request; an engine that is this slow is broken
_CONNECT_SECONDS = 15
_OLDEST_API = "1.30"  # Docker 17.06, the first that can wait for a container's removal
_SYSTEM_SOCKET = "/var/run/docker.sock"
# Where engines listen that need no root: Docker Desktop on macOS and on Linux, rootless Docker, and Podman.
_USER_SOCKETS = (
    "$HOME/.docker/run/docker.sock",
    "$HOME/.docker/desktop/docker.sock",
    "$XDG_RUNTIME_DIR/docker.sock",
    "$XDG_RUNTIME_DIR/podman/podman.sock",
)


def cause(error: BaseException) -> str:
    """Return the engine's own words, or else the innermost failure under the SDK's wrappers."""
    if isinstance(error, APIError) and error.explanation:
        return str(error.explanation)
    if inner := error.__cause__ or error.__context__:
        return cause(inner)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


@contextmanager
def doing(what: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise TestbedError(f"Docker could not {what}: {cause(error)}") from None


def _endpoint() -> dict[str, Any]:
    """Find the engine as the `docker` command does, or else on a socket of the user's own."""
    settings: dict[str, Any] = {**kwargs_from_env()}
    if "base_url" in settings:
        return settings
    name = os.environ.get("DOCKER_CONTEXT")
    try:
        context = ContextAPI.get_context(name)
    except Exception:  # the SDK raises a plain Exception for a damaged file
        context = None
    if context is None:
        what = f"the Docker context {name}" if name else "the current Docker context"
        raise TestbedError(f"cannot read {what}. Choose one of `docker context ls`, or set DOCKER_HOST")
    if context.Name != "default":
        return {"base_url": context.Host, "tls": context.TLSConfig}
    sockets = (_SYSTEM_SOCKET, *map(os.path.expandvars, _USER_SOCKETS))
    usable = (path for path in sockets if os.access(path, os.W_OK))
    return {"base_url": f"unix://{next(usable, _SYSTEM_SOCKET)}"}


def connect() -> DockerClient:
    where = os.environ.get("DOCKER_HOST")
    # After a failed attempt the SDK leaves its socket to the collector, which would warn of it much later.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        try:
            endpoint = _endpoint()
            where = endpoint["base_url"]
            client = DockerClient(**endpoint, timeout=_CONNECT_SECONDS, use_ssh_client=True)
        except (DockerException, OSError, ValueError) as error:
            reason = cause(error)
        else:
            client.api.timeout = _SECONDS
            return client
        gc.collect()
    raise TestbedError(
        f"cannot reach the Docker engine at {where or 'its default socket'}: {reason}. "
        "Start the engine and check that `docker version` works for this user, or set DOCKER_HOST"
    )


@contextmanager
def connected() -> Iterator[DockerClient]:
    with closing(connect()) as client:
        yield client


def require_fit(client: DockerClient) -> str:
    """Refuse an engine that by its own account cannot run a node. Describe any other."""
    with doing("describe itself"):
        about = client.version()
    if about["Os"] != "linux":
        raise TestbedError(f"the engine runs {about['Os']} containers. Switch it to Linux containers")
    if version_lt(about["ApiVersion"], _OLDEST_API):
        raise TestbedError(
            f"the engine {about['Version']} is too old: its API is {about['ApiVersion']}, "
            f"and nodes need {_OLDEST_API}. Upgrade it"
        )
    return f"engine {about['Version']} on {about['Arch']}"


def as_install(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Make a member root's and readable by all. The host's byte code is of no use to the nodes."""
    member.uid = member.gid = 0
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return None if member.name.endswith("/__pycache__") else member


def anchor_link(member: tarfile.TarInfo) -> None:
    """Make a link absolute if it climbs out of the archive. The engine refuses it otherwise."""
    target = os.path.normpath(os.path.join(os.path.dirname(member.name), member.linkname))
    if member.issym() and target.split("/")[0] == "..":
        member.linkname = os.path.normpath(f"/{target}")


@contextmanager
def packed(directories: Mapping[str, Path]) -> Iterator[IO[bytes]]:
    """Yield an archive, at its start, that holds each directory under the name given for it."""

    def accept(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        anchor_link(member)
        return as_install(member)

    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name, directory in directories.items():
                archive.add(directory.resolve(), name, filter=accept)
        file.seek(0)
        yield file
