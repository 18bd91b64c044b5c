"""Keeps a command's output, up to the limit."""

from mpibed.backends.base import Stream
from mpibed.case import limits
from mpibed.evidence import Evidence


class Capture:
    """A sink that keeps the start of each stream and notes which ones went on."""

    def __init__(self) -> None:
        self._kept = {"stdout": bytearray(), "stderr": bytearray()}
        self._cut: set[str] = set()

    def __call__(self, stream: Stream, data: bytes) -> None:
        room = limits.OUTPUT_BYTES - len(self._kept[stream])
        self._kept[stream] += data[:room]
        if len(data) > room:
            self._cut.add(stream)

    def evidence(self, status: int | None) -> Evidence:
        """Begin the evidence of a command that ended with `status`, or passed its timeout."""
        stdout, stderr = (kept.decode(errors="replace") for kept in self._kept.values())
        return Evidence(status, status is None, stdout, stderr, frozenset(self._cut))
