"""What the tests of one pytest process share: the options, and back ends that stay warm between tests."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import pytest

from mpibed import targets
from mpibed.backends import Backends
from mpibed.running.environment import parse_passed
from mpibed.running.testbed import Testbed
from mpibed.support import limits
from mpibed.support.errors import MpibedError, UsageError
from mpibed.support.text import printable
from mpibed.targets.base import Target

_BACKENDS = pytest.StashKey[Backends]()
_TARGETS = pytest.StashKey[list[Target]]()


class Settings(msgspec.Struct, forbid_unknown_fields=True):
    """The arguments of `@pytest.mark.mpibed`."""

    ranks: Annotated[int, msgspec.Meta(ge=1, le=limits.RANKS)] | None = None
    cluster: Mapping[str, Any] | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0, le=limits.TIMEOUT)] = 60
    options: str = ""  # for mpirun


def marker_arguments(node: pytest.Item) -> dict[str, Any]:
    """Combine a test's markers with those of its class and its module. The nearest wins."""
    markers = reversed(list(node.iter_markers("mpibed")))
    return {name: value for marker in markers for name, value in marker.kwargs.items()}


def settings_of(node: pytest.Item) -> Settings:
    usage = "It takes ranks=, cluster=, timeout= and options="
    if any(marker.args for marker in node.iter_markers("mpibed")):
        raise UsageError(f"@pytest.mark.mpibed has an argument with no name. {usage}")
    try:
        return msgspec.convert(marker_arguments(node), Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"@pytest.mark.mpibed: {error}. {usage}") from None


def chosen_targets(config: pytest.Config) -> list[Target]:
    """Return the targets that `--mpi-target` names, which may be none."""
    if _TARGETS not in config.stash:
        try:
            config.stash[_TARGETS] = targets.resolve_all(config.getoption("mpi_target"))
        except MpibedError as error:
            pytest.exit(f"--mpi-target: {printable(str(error))}", pytest.ExitCode.USAGE_ERROR)
    return config.stash[_TARGETS]


def passed_environment(config: pytest.Config) -> dict[str, str]:
    return parse_passed(config.getoption("mpi_env"))


def backends_of(config: pytest.Config) -> Backends:
    if _BACKENDS not in config.stash:
        config.stash[_BACKENDS] = Backends(config.getoption("mpi_backend") or "auto")
        config.add_cleanup(config.stash[_BACKENDS].close)
    return config.stash[_BACKENDS]


def testbed_for(config: pytest.Config, settings: Settings, target: Target | None) -> Testbed:
    env = passed_environment(config)
    return Testbed(settings.cluster, target or targets.DEFAULT, backends_of(config), env=env)
