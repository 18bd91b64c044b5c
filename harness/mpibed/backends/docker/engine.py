"""Reaching the Docker engine, and turning its failures into one plain message each."""

import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager

import docker
from docker.errors import APIError, DockerException
from testcontainers.core.docker_client import DockerClient

from mpibed.errors import TestbedError

_SECONDS = 300  # for one request; an engine that is this slow is broken
_CONNECT_SECONDS = 15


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


def connect() -> DockerClient:
    # After a failed attempt the SDK leaves its socket to the collector, which would warn of it much later.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        try:
            engine = DockerClient(timeout=_CONNECT_SECONDS)
        except (DockerException, OSError) as error:
            reason = cause(error)
        else:
            engine.client.api.timeout = _SECONDS
            return engine
        gc.collect()
    where = os.environ.get("DOCKER_HOST") or "its default socket"
    raise TestbedError(
        f"cannot reach the Docker engine at {where}: {reason}. "
        "Start the engine and check that `docker version` works for this user, or set DOCKER_HOST"
    )


@contextmanager
def connected() -> Iterator[docker.DockerClient]:
    with closing(connect().client) as client:
        yield client
