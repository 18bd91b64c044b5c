"""The check `frames`: whether a function, a source line or a library is on the stack of a crash or a hang."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from mpibed.case.model import Members
from mpibed.results import CheckResult, to_json
from mpibed.results.evidence import Evidence
from mpibed.results.stacks import RUNTIME, Frame, Stack
from mpibed.support.sections import listed
from mpibed.support.text import masked, shortened

# What compilers add to a name: GCC's clones, C++'s parameters, and gfortran's module and underscore.
_CLONE = re.compile(r"( \[clone [^\]]*\])+$|(\.(cold|part|isra|constprop|lto_priv|localalias|_omp_fn|\d+))+$")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[^<>]*>")
_PARAMETERS = re.compile(r"(?<!operator)\(.*")
_FORTRAN = re.compile(r"__\w+?_MOD_(\w+)|([a-z]\w*)_")
_FORTRAN_FILE = re.compile(r".*\.f(or|\d\d)?", re.IGNORECASE)
_COMPILED_SOURCE = re.compile(r"\.([ch](pp|xx)?|cc|f(or|\d\d)?)(:\d+)?$", re.IGNORECASE)
# The runtime is written in Python, and has none of the functions and libraries inside a real MPI.
_OF_A_REAL_MPI = re.compile(
    r"(mca|ompi|opal|orte|prte|pmix|uc[pstc]|fi|ofi|NBC|ADIOI?|MPI[DRU]\w*)_|libopen-"
)


def check_frames(check: Members, evidence: Evidence) -> Iterator[CheckResult]:
    for kind, wanted in (("contains", check.contains), ("lacks", check.lacks)):
        for name in listed(wanted):
            found, observed = _look_for(name, evidence)
            holds = None if found is None else found == (kind == "contains")
            expected = to_json(shortened(masked(name, evidence.secrets), 200))
            yield CheckResult(f"frames.{kind}", expected, masked(observed, evidence.secrets), holds)


def sanitizer_finding(evidence: Evidence) -> str | None:
    """Say what the sanitizer that the user asked for found first."""
    finding = next((each for each in evidence.stacks if each.kind == "sanitizer"), None)
    if not finding or not evidence.sanitizing:
        return None
    place = f" in {finding.culprit.name} {finding.culprit.place}" if finding.culprit else ""
    return masked(f"AddressSanitizer reports {finding.cause}{place}", evidence.secrets)


def _look_for(name: str, evidence: Evidence) -> tuple[bool | None, str]:
    """Say whether a stack has such a frame, or None if that cannot be told, and what was seen."""
    stacks = evidence.stacks
    holders = {frame: stack for stack in reversed(stacks) for frame in stack.frames}
    for frame, stack in holders.items():
        if _matches(name, frame):
            return True, f"{frame.name} {frame.place}. {stack.heading}"
    if evidence.missing_stacks:
        return None, evidence.missing_stacks
    if not stacks:
        return False, "no rank crashed or hung"
    if not evidence.has_internal_frames and _OF_A_REAL_MPI.match(name):
        return None, "the runtime has none of the functions inside a real MPI"
    own = [frame for frame in holders if frame.own]
    if not all(frame.function for frame in own):
        return None, "the program is stripped of its symbols"
    if _COMPILED_SOURCE.search(name) and not all(frame.file for frame in own):
        return None, "the program was compiled without -g"
    return False, f"not in {_summary(stacks[0])}"


def _summary(stack: Stack) -> str:
    names = dict.fromkeys(frame.name for frame in stack.frames if frame.function and not frame.folded)
    return shortened(" < ".join(names), 200) or "a stack with no names"


def _matches(wanted: str, frame: Frame) -> bool:
    names = set(_names(frame))
    if _FORTRAN_FILE.fullmatch(frame.file) or _FORTRAN.fullmatch(frame.function):
        wanted, names = wanted.lower(), {name.lower() for name in names}
    # Only `*` is special, since brackets and question marks occur in names.
    pattern = re.sub(r"[\[?]", r"[\g<0>]", wanted)
    return any(fnmatchcase(name, pattern) for name in names if name)


def _plain(function: str) -> str:
    """Turn "int ns::get<int>(int) [clone .cold]" into "ns::get"."""
    name, count = _CLONE.sub("", function).replace("(anonymous namespace)::", ""), 1
    while count:
        name, count = _TEMPLATE_ARGUMENTS.subn("", name)
    name = _PARAMETERS.sub("", name)
    return name if "operator" in name else name.rpartition(" ")[2]


def _names(frame: Frame) -> Iterator[str]:
    """Yield each way to spell a frame."""
    function = _plain(frame.function)
    last = re.split(r"::|\.", function)[-1]
    yield from (frame.function, function, last, frame.binary)
    if fortran := _FORTRAN.fullmatch(function):
        yield fortran[1] or fortran[2]
    if call := re.fullmatch(r"P?(MPI_\w+)", function):
        yield from (call[1], f"P{call[1]}")
    if frame.binary == RUNTIME and frame.file.startswith("api/") and not last.startswith("_"):
        # One case runs on both kinds of target, so mpi4py's methods answer to the calls that they make.
        kind = function.partition(".")[0]
        calls = (last.capitalize(), f"{'Comm' if kind.endswith('comm') else kind}_{last.lower()}")
        yield from (f"{prefix}MPI_{call}" for call in calls for prefix in ("", "P"))
    if frame.file:
        for file in (frame.file, PurePosixPath(frame.file).name):
            yield from (file, f"{file}:{frame.line}")
