"""What a transport does when the machine is short of shared memory or descriptors."""

from __future__ import annotations

import errno
import resource
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from mpibed_runtime.core.process import Process


def fail_for_lack_of(process: Process, what: str, error: OSError, advice: str) -> NoReturn:
    """End the job because the machine is short of something, which is no verdict on the program."""
    pmix = process.pmix
    cause = f"rank {pmix.rank} on {pmix.host} could not get {what}: {error.strerror}. {advice}"
    process.trace.fault(cause)
    pmix.abort(1, cause)


def raise_file_limit(error: OSError) -> bool:
    """Double the limit on open files, if `error` ran into it and the hard limit allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if error.errno == errno.EMFILE and soft != hard:
        with suppress(ValueError):  # macOS has a ceiling below its hard limit
            wanted = 2 * soft if hard == resource.RLIM_INFINITY else min(2 * soft, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return True
    return False


def fail_for_descriptors(process: Process, error: OSError) -> NoReturn:
    fail_for_lack_of(process, "a descriptor for a peer", error, "Raise the limit with `ulimit -n`.")
