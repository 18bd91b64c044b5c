"""Shows a script's output as it comes, for `-v`, with control characters spelled out and secrets masked."""

import codecs
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from mpibed.backends.base import Sink
from mpibed.support.text import masked, one_line, printable

_LONGEST_LINE = 64 * 1024  # that is held back for its end


class Echo:
    """If it is `shared` by runs at the same time, it shows whole lines, each after the name of its run."""

    def __init__(self, secrets: Sequence[str], *, shared: bool) -> None:
        self._secrets = secrets
        self._shared = shared
        self._lock = threading.Lock()

    @contextmanager
    def attempt(self, name: str) -> Iterator[Sink]:
        """Yield what takes the output of one attempt."""
        prefix = f"{one_line(name)}| " if self._shared else ""
        streams = {stream: _Text(self._secrets, prefix) for stream in ("stdout", "stderr")}
        if not self._shared:
            self._write("stdout", f"--- {one_line(name)}\n")
        try:
            yield lambda stream, data: self._write(stream, streams[stream].take(data))
        finally:
            for stream, text in streams.items():
                self._write(stream, text.take(b"", final=True))

    def _write(self, stream: str, text: str) -> None:
        with self._lock, suppress(OSError):  # a reader that has gone must not cost the results
            print(text, end="", file=getattr(sys, stream), flush=True)


class _Text:
    """One stream. A character or a secret may come in pieces, so the start of one is held back."""

    def __init__(self, secrets: Sequence[str], prefix: str) -> None:
        self._secrets = secrets
        self._longest = max(map(len, secrets), default=0)
        self._prefix = prefix
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._shown = ""  # the end of it, unmasked, where a secret may have begun
        self._held = ""

    def take(self, data: bytes, *, final: bool = False) -> str:
        """Return what can be shown now. The final text ends its line."""
        text = self._shown + self._held + self._decoder.decode(data.replace(b"\0", b""), final)
        start = len(self._shown)
        end = len(text) if final else max(start, self._safe_end(text, start))
        ready = printable(masked(text, self._secrets)[start:end])
        self._shown, self._held = text[max(0, end - self._longest - 1) : end], text[end:]
        if self._prefix:
            lines = ready.removesuffix("\n").split("\n") if ready else []
            return "".join(f"{self._prefix}{line}\n" for line in lines)
        return f"{ready}\n" if final and text and not text.endswith("\n") else ready

    def _safe_end(self, text: str, start: int) -> int:
        if self._prefix and len(text) - (line := max(start, text.rfind("\n") + 1)) < _LONGEST_LINE:
            return line
        for end in range(max(0, len(text) - self._longest + 1), len(text)):
            if any(secret.startswith(text[end:]) for secret in self._secrets):
                return end
        return len(text)
