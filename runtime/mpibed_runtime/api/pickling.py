"""`MPI.pickle`: how the lower-case methods turn objects into messages and back."""

from __future__ import annotations

import os
import pickle as standard
from collections.abc import Callable, Iterable
from typing import Any

from mpibed_runtime.api.buffer import buffer
from mpibed_runtime.api.exception import PUBLIC_MODULE

DEFAULT_THRESHOLD = 256 * 1024


class Pickle:
    """A program changes the serializer by calling `MPI.pickle.__init__(dumps, loads)`."""

    __module__ = PUBLIC_MODULE

    def __init__(
        self,
        dumps: Callable[..., bytes] | None = None,
        loads: Callable[..., Any] | None = None,
        protocol: int | None = None,
        threshold: int | None = None,
    ) -> None:
        self._dumps, self._loads = dumps or standard.dumps, loads or standard.loads
        self.PROTOCOL = protocol
        self.THRESHOLD = threshold

    @property
    def PROTOCOL(self) -> int | None:
        return self._protocol

    @PROTOCOL.setter
    def PROTOCOL(self, protocol: int | None) -> None:
        self._protocol = (
            standard.HIGHEST_PROTOCOL if protocol is None and self._dumps is standard.dumps else protocol
        )

    @property
    def THRESHOLD(self) -> int:
        return self._threshold

    @THRESHOLD.setter
    def THRESHOLD(self, threshold: int | None) -> None:
        self._threshold = DEFAULT_THRESHOLD if threshold is None else threshold

    def dumps(self, obj: Any) -> bytes:
        return self._dumps(obj) if self._protocol is None else self._dumps(obj, self._protocol)

    def loads(self, data: Any) -> Any:
        return self._loads(data if self._loads is standard.loads else bytes(data))

    def dumps_oob(self, obj: Any) -> tuple[bytes, list[buffer]]:
        """Pickle an object, leaving out its buffers of `THRESHOLD` bytes or more."""
        large: list[buffer] = []

        def keep_in_band(memory: standard.PickleBuffer) -> bool:
            if memory.raw().nbytes < self.THRESHOLD:
                return True
            large.append(buffer(memory.raw()))
            return False

        return self._dumps(obj, standard.HIGHEST_PROTOCOL, buffer_callback=keep_in_band), large

    def loads_oob(self, data: Any, buffers: Iterable[Any]) -> Any:
        return self._loads(data, buffers=buffers)


pickle = Pickle()


def read_environment() -> None:
    for setting in ("PROTOCOL", "THRESHOLD"):
        if text := os.environ.get(f"MPI4PY_PICKLE_{setting}"):
            setattr(pickle, setting, int(text))


def unpickle(data: Any) -> Any:
    """An empty message, such as one from PROC_NULL, is None."""
    return pickle.loads(data) if len(data) else None
