"""Searches one stream of output for a text or a regular expression, however long the stream is."""

import codecs
import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Iterator

from mpibed.results.evidence import Evidence
from mpibed.support import limits
from mpibed.support.errors import TestbedError
from mpibed.support.text import masked, shortened

# Of a long line, this many characters are shown before the find, and this many in all.
_BEFORE, _SHOWN = 100, 400

# Searches run in a process of their own. `re.search` cannot be interrupted and holds the interpreter's lock,
# so a slow one would stop the other workers from reading output, and their runs would pass for hangs.
# The timer counts CPU time, so a busy machine does not trip it, and it works even if the harness has gone.
_SEARCH = """
import marshal, re, signal, sys
pattern, text, seconds, reach = marshal.load(sys.stdin.buffer)
if isinstance(text, int):
    text = open(text, encoding="utf-8", errors="replace", newline="").read()
signal.setitimer(signal.ITIMER_PROF, seconds)
if match := re.search(pattern, text, re.MULTILINE):
    start = max(0, match.start() - reach)
    marshal.dump((text[start : match.start() + reach], match.start() - start), sys.stdout.buffer)
"""


class Output:
    """A stream. Each search returns the line of the first find, with the secrets masked, or None."""

    def __init__(self, evidence: Evidence, stream: str) -> None:
        self._text: str = getattr(evidence, stream)
        self._file = evidence.whole.get(stream)
        self._secrets = evidence.secrets
        # This much around a find holds the line that is shown, and all of any secret that overlaps it.
        self._reach = _SHOWN + max(map(len, self._secrets), default=0)

    def find(self, wanted: str) -> str | None:
        for text in self._pieces(overlap=len(wanted) + 2 * self._reach):
            if (position := text.find(wanted)) >= 0:
                start = max(0, position - self._reach)
                return self._line(text[start : position + self._reach], position - start)
        return None

    def search(self, pattern: str) -> str | None:
        """`^` and `$` match at every line."""
        if self._file and self._file.seek(0, os.SEEK_END) > limits.PATTERN_BYTES:
            raise TestbedError(
                f"`matches` cannot search more than {limits.PATTERN_BYTES // limits.MIB} MiB of output. "
                "Use `contains`, or have the script print less"
            )
        source: str | int = self._text
        descriptors = []
        if self._file:  # a long stream is handed over as an open file
            source = self._file.fileno()
            os.lseek(source, 0, os.SEEK_SET)
            descriptors.append(source)
        done = subprocess.run(
            [sys.executable, "-IS", "-c", _SEARCH],
            input=marshal.dumps((pattern, source, limits.PATTERN_SECONDS, self._reach)),
            capture_output=True,
            pass_fds=descriptors,
            process_group=0,  # Ctrl-C is for the harness to handle
        )
        if done.returncode == -signal.SIGPROF:
            raise TestbedError(
                f"the pattern '{shortened(pattern)}' took more than {limits.PATTERN_SECONDS} s. "
                "Leave out a leading .* and any repeat inside a repeat"
            )
        if done.returncode:
            raise TestbedError(f"the search for '{shortened(pattern)}' ended with status {done.returncode}")
        return self._line(*marshal.loads(done.stdout)) if done.stdout else None

    def _pieces(self, overlap: int) -> Iterator[str]:
        """Yield the stream in pieces, each of which starts with the end of the one before."""
        if not self._file:
            yield self._text
            return
        self._file.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        piece = ""
        while data := self._file.read(limits.OUTPUT_BYTES):
            piece = piece[-overlap:] + decoder.decode(data)
            yield piece

    def _line(self, text: str, position: int) -> str:
        """Return the line that holds a position, or of a long line the part around it."""
        text = masked(text, self._secrets)
        start = max(text.rfind("\n", 0, position) + 1, position - _BEFORE)
        return text[start : start + _SHOWN].partition("\n")[0]
