"""The node image: built from images/Dockerfile on first use, and tagged by a hash of its inputs.

Also the images that users name, which are pulled if need be.
"""

import fcntl
import hashlib
import io
import json
import os
import shutil
import tempfile
from typing import Any

from docker import DockerClient, auth
from docker.errors import DockerException, ImageNotFound

from mpibed.backends.docker import engine, owner
from mpibed.support.errors import TestbedError
from mpibed.support.paths import bundled, cache_directory
from mpibed.support.text import notify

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


def _login() -> dict[str, Any]:
    """Return the user's login to Docker Hub, which raises its rate limit, or none: the base is public."""
    config = auth.load_config()
    helper = config.get_credential_store(None)
    if helper and not shutil.which(f"docker-credential-{helper}"):
        return {}
    try:
        return config.resolve_authconfig() or {}
    except (DockerException, ValueError, KeyError):  # the helper failed, or its answer is no login
        return {}


def _forget_logins(client: DockerClient) -> None:
    """Keep a build from running every credential helper and sending all logins. Its base is local anyway."""
    with tempfile.NamedTemporaryFile("w") as file:
        # With no entry at all, the SDK would go back to the user's file.
        json.dump({"auths": {auth.INDEX_URL: {}}}, file)
        file.flush()
        client.api.reload_config(file.name)


def base_image(client: DockerClient) -> str:
    """Return the base's id. Only the default is ever pulled."""
    if found := local_base(client):
        return found
    name = base_name()
    notify(f"pulling {name}")
    try:
        return str(client.images.pull(name, auth_config=_login()).id)
    except (DockerException, OSError) as error:
        raise TestbedError(
            f"cannot pull the base image {name}: {engine.cause(error)}. {WITHOUT_REGISTRY}"
        ) from None


def users_image(client: DockerClient, name: str) -> str:
    """Return the id of an image that a target names."""
    if not local_id(client, name):
        _pull(client, name)
    with engine.doing(f"look up the image {name}"):
        about, native = client.images.get(name).attrs, client.version()["Arch"]
    if about["Architecture"] != native:
        raise TestbedError(f"the image {name} is for {about['Architecture']}, and the engine runs {native}")
    return str(about["Id"])


def _pull(client: DockerClient, name: str) -> None:
    notify(f"pulling {name}")
    try:
        for event in client.api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise DockerException(event["error"])
            if event.get("status") == "Pull complete":
                notify(f"  layer {event.get('id')} is complete")
    except (DockerException, OSError) as error:
        raise TestbedError(
            f"the engine has no image {name}, and cannot pull it: {engine.cause(error)}. "
            "`docker images` lists those that it has"
        ) from None


def _recipe() -> bytes:
    return (bundled("images") / "Dockerfile").read_bytes()


def _tag(base: str) -> str:
    return f"{_REPOSITORY}:{hashlib.sha256(_recipe() + base.encode()).hexdigest()[:16]}"


def is_built(client: DockerClient) -> bool:
    base = local_base(client)
    return bool(base and local_id(client, _tag(base)))


def node_image(client: DockerClient) -> str:
    """Return the node image's tag, building it if the engine lacks it."""
    tag = _tag(base_image(client))
    if not local_id(client, tag):
        with engine.doing("build the node image"):
            cache_directory().mkdir(parents=True, exist_ok=True)
            with (cache_directory() / "image.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not local_id(client, tag):
                    _build(client, tag)
    return tag


def _build(client: DockerClient, tag: str) -> None:
    notify(f"building the node image {tag} on {base_name()}; this happens once")
    _forget_logins(client)
    events = client.api.build(
        fileobj=io.BytesIO(_recipe()),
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


def output_of(client: DockerClient, script: str) -> bytes:
    """Run a shell script in a new container of the node image, and return its standard output.

    Unlike a node, and like the image's build, the container has the engine's usual network.
    """
    image = node_image(client)
    with engine.doing("run a container of the node image"):
        container = client.containers.create(
            image, ["sh", "-c", script], working_dir="/tmp", labels=owner.labels()
        )
        try:
            streams = container.attach(stdout=True, stderr=True, stream=True, demux=True)
            container.start()
            pieces = list(streams)
            status = container.wait()["StatusCode"]
        finally:
            container.remove(force=True)
    if status:
        errors = b"".join(error or b"" for _, error in pieces)
        raise TestbedError(errors.decode(errors="replace").strip().rpartition("\n")[2])
    return b"".join(output or b"" for output, _ in pieces)
