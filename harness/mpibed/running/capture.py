"""Keeps a command's output: in memory up to one limit, and in a temporary file up to another."""

import os
import shutil
import tempfile
from typing import BinaryIO

from mpibed.backends.base import Stream
from mpibed.results.evidence import Evidence
from mpibed.support import limits
from mpibed.support.errors import TestbedError

_GAP = b"\n[... output left out here ...]\n"


class TooMuchOutput(TestbedError):
    pass


class Capture:
    """A sink for both streams. Close it once the checks have been evaluated."""

    def __init__(self, *, bounded: bool = True) -> None:
        """If `bounded`, keep all output, and raise `TooMuchOutput` once a stream passes `JUDGED_BYTES`.

        If not, take any amount, and keep only the start of each stream.
        """
        self.size = 0
        self._bounded = bounded
        self._starts = {"stdout": bytearray(), "stderr": bytearray()}
        self._whole: dict[str, BinaryIO] = {}
        self._cut: set[str] = set()

    def __call__(self, stream: Stream, data: bytes) -> None:
        # Open MPI 5.0's mpirun ends its messages with a NUL byte, and may write one before a rank's line.
        data = data.replace(b"\0", b"")
        self.size += len(data)
        start = self._starts[stream]
        if stream not in self._cut and len(start) + len(data) <= limits.OUTPUT_BYTES:
            start += data
            return
        self._cut.add(stream)
        if self._bounded:
            self._spill(stream, data)
        start += data[: limits.OUTPUT_BYTES - len(start)]

    def _spill(self, stream: Stream, data: bytes) -> None:
        if stream not in self._whole:
            self._whole[stream] = tempfile.TemporaryFile()  # noqa: SIM115
            self._whole[stream].write(self._starts[stream])
        self._whole[stream].write(data)
        if self._whole[stream].tell() > limits.JUDGED_BYTES:
            limit = f"{limits.JUDGED_BYTES // limits.MIB:,} MiB"
            self._bounded = False  # so that it is raised once
            raise TooMuchOutput(f"{stream} passed the limit of {limit}. Have the script print less")

    def evidence(self, status: int | None) -> Evidence:
        """Begin the evidence of a command that ended with `status`, or passed its timeout."""
        stdout, stderr = (self._kept(stream).decode(errors="replace") for stream in self._starts)
        hang, cut = status is None, frozenset(self._cut)
        return Evidence(status, hang, stdout, stderr, cut, dict(self._whole), timed_out=hang)

    def _kept(self, stream: str) -> bytearray:
        """Return all of a stream, or of a long one the start and the end."""
        if stream not in self._whole:
            return self._starts[stream]
        self._whole[stream].seek(-(limits.OUTPUT_BYTES // 16), os.SEEK_END)
        end = _GAP + self._whole[stream].read()
        return self._starts[stream][: -len(end)] + end

    def copy(self, stream: Stream, file: BinaryIO) -> None:
        """Write all of a stream to a file."""
        if stream in self._whole:
            self._whole[stream].seek(0)
            shutil.copyfileobj(self._whole[stream], file)
        else:
            file.write(self._starts[stream])

    def close(self) -> None:
        for file in self._whole.values():
            file.close()
