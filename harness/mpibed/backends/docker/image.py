"""The node image: built from images/Dockerfile on first use, and tagged by a hash of its inputs."""

import fcntl
import hashlib
import io
import os

from docker import DockerClient
from docker.errors import DockerException, ImageNotFound

from mpibed.backends.docker import engine, owner
from mpibed.errors import TestbedError
from mpibed.paths import bundled, cache_directory
from mpibed.text import notify

BASE_VARIABLE = "MPIBED_BASE_IMAGE"
DEFAULT_BASE = "python:3.11-slim"
_REPOSITORY = "mpibed-node"
WITHOUT_REGISTRY = f"`make base-image` needs no registry; then set {BASE_VARIABLE}=mpibed-base:local"


def local_id(client: DockerClient, name: str) -> str | None:
    with engine.doing(f"look up the image {name}"):
        try:
            return str(client.images.get(name).id)
        except ImageNotFound:
            return None


def base_name() -> str:
    return os.environ.get(BASE_VARIABLE) or DEFAULT_BASE


def local_base(client: DockerClient) -> str | None:
    """Return the base's id, or None if it is the default and has yet to be pulled."""
    found = local_id(client, base_name())
    if not found and os.environ.get(BASE_VARIABLE):
        raise TestbedError(
            f"the engine has no image {base_name()}, which {BASE_VARIABLE} names. "
            f"Pull it, or build one: {WITHOUT_REGISTRY}"
        )
    return found


def base_image(client: DockerClient) -> str:
    """Return the base's id. Only the default is ever pulled."""
    if found := local_base(client):
        return found
    name = base_name()
    notify(f"pulling {name}")
    try:
        return str(client.images.pull(name).id)
    except (DockerException, OSError) as error:
        raise TestbedError(
            f"cannot pull the base image {name}: {engine.cause(error)}. {WITHOUT_REGISTRY}"
        ) from None


def node_image(client: DockerClient) -> str:
    """Return the node image's tag, building it if the engine lacks it."""
    recipe = (bundled("images") / "Dockerfile").read_bytes()
    tag = f"{_REPOSITORY}:{hashlib.sha256(recipe + base_image(client).encode()).hexdigest()[:16]}"
    if not local_id(client, tag):
        with engine.doing("build the node image"):
            cache_directory().mkdir(parents=True, exist_ok=True)
            with (cache_directory() / "image.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not local_id(client, tag):
                    _build(client, recipe, tag)
    return tag


def _build(client: DockerClient, recipe: bytes, tag: str) -> None:
    notify(f"building the node image {tag} on {base_name()}; this happens once")
    events = client.api.build(
        fileobj=io.BytesIO(recipe),
        tag=tag,
        buildargs={"BASE": base_name()},
        labels=owner.cache_labels(),
        forcerm=True,
        decode=True,
    )
    for event in events:
        if "error" in event:
            raise TestbedError(
                f"cannot build the node image on {base_name()}: {event['error'][-200:]}. "
                f"The base needs apt and a network, or all that the Dockerfile installs. {WITHOUT_REGISTRY}"
            )
        for line in filter(str.strip, event.get("stream", "").splitlines()):
            notify(f"  {line[:100]}")
