"""Decides which back ends the tests use. One that this machine lacks is a skip, or in CI a failure."""

import os
from contextlib import closing, contextmanager
from functools import cache

import pytest

from mpibed import backends
from mpibed.backends.docker import engine, image
from mpibed.support.errors import TestbedError

BUILT_BASE = "mpibed-base:local"


def _docker_problem():
    """Tests pull nothing. With no base named, they use one that the engine has."""
    try:
        with engine.connected() as client:
            if image.local_base(client):
                return None
            if image.local_id(client, BUILT_BASE):
                os.environ[image.BASE_VARIABLE] = BUILT_BASE
                return None
    except TestbedError as error:
        return str(error)
    return f"it has no base image: run `make base-image` or `docker pull {image.DEFAULT_BASE}`"


@cache
def _problem(name):
    return _docker_problem() if name == "docker" else backends.create(name).unavailable()


def missing(reason):
    if os.environ.get("MPIBED_TEST_ALL_BACKENDS") == "1":
        pytest.fail(f"MPIBED_TEST_ALL_BACKENDS is set, and {reason}", pytrace=False)
    pytest.skip(reason)


def need(name):
    if problem := _problem(name):
        missing(f"the back end {name} does not work here: {problem}")


@contextmanager
def opened(name):
    need(name)
    with closing(backends.create(name)) as backend:
        yield backend
