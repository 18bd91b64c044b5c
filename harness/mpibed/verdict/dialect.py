"""Finds what ties a case to one family of MPI: its launcher's flags, its variables, its own tools.

Another family would refuse such a flag, and would ignore such a variable without a word. The run would then
not be the one that the case is about.
"""

import re
from collections.abc import Iterator

from mpibed.case.model import Case
from mpibed.support.families import TITLES, FamilyName, by_family
from mpibed.support.tools import LAUNCHERS
from mpibed.verdict.shell_script import Script

# Both launchers take one dash or two. Flags that both have, such as --host and --bind-to, are not here.
_FLAGS: dict[FamilyName, str] = {
    "openmpi": """mca gmca omca prtemca pmixmca gpmixmca tune am x H N c oversubscribe nooversubscribe
        allow-run-as-root rank-by rankfile rf report-bindings display display-map display-allocation
        display-devel-map tag-output timestamp-output output output-filename merge-stderr-to-stdout npernode
        npersocket pernode bynode byslot bycore bind-to-core bind-to-socket cpu-set cpu-list cpus-per-proc
        cpus-per-rank use-hwthread-cpus nolocal stdin with-ft enable-recovery runtime-options do-not-launch
        default-hostfile launch-agent app prefix noprefix dvm dvm-uri report-uri ompi-server debug-daemons
        leave-session-attached get-stack-traces report-state-on-timeout""",
    "mpich": """ppn hosts genv genvall genvnone genvlist env envall envnone envlist f launcher launcher-exec
        bootstrap iface prepend-rank l prepend-pattern outfile-pattern errfile-pattern print-all-exitcodes
        disable-auto-cleanup configfile pmi-port usize membind nameserver localhost""",
}
# What both launchers take with a value, so that the value is not mistaken for the program.
_WITH_VALUE = {"n", "np", "host", "hostfile", "machinefile", "wdir", "bind-to", "map-by", "timeout", "path"}
# Values of --map-by and --bind-to that Hydra lacks, and may ignore.
_OPEN_MPI_POLICY = re.compile(r"(ppr|slot|node|package|seq|dist|rankfile|pe-list)\b|\w*:[A-Za-z]")

# A macro that a program tests for, as in `#ifdef OMPI_MAJOR_VERSION`, ties it to nothing.
_WORDS: dict[FamilyName, re.Pattern[str]] = {
    "openmpi": re.compile(
        r"\b(?:(?:OMPI|PRTE|PMIX)_MCA_\w+|OMPI_(?:COMM_\w+|MPI_THREAD_LEVEL)|OPAL_SYSCONFDIR|mca-params\.conf"
        r"|ompi_comm_\w+|ompi_info|[\w.-]+ +slots=\d+)"
    ),
    "mpich": re.compile(r"\b(?:MPIR_CVAR_\w+|HYDRA_\w+|mpichversion|mpivars)"),
}
_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#|//) .*")


def named_families(case: Case) -> list[FamilyName]:
    """Return the families that a case speaks of in `affected` or `requires`."""
    return list(by_family(case.affected) | by_family(case.requires.release))


def foreign_usage(case: Case, script: Script, family: FamilyName) -> str | None:
    """Say what the case uses of another family. A case that names this family is taken to allow for it."""
    if family in named_families(case):
        return None
    for other in TITLES.keys() - {family}:
        for flag, value in _launch_flags(script):
            if other == "openmpi" and flag.endswith(("map-by", "bind-to")) and _OPEN_MPI_POLICY.match(value):
                return f"uses Open MPI's {flag} {value}"
            if is_flag_of(other, flag):
                return f"uses {TITLES[other]}'s flag {flag}"
        text = _COMMENT.sub("", "\n".join([case.run, *case.files.values()]))
        # A case that has the words of both families tells them apart itself.
        if (word := _WORDS[other].search(text)) and not _WORDS[family].search(text):
            return f"uses {TITLES[other]}'s {word[0]}"
    return None


def is_flag_of(family: FamilyName, flag: str) -> bool:
    return flag.lstrip("-") in _FLAGS[family].split()


def _launch_flags(script: Script) -> Iterator[tuple[str, str]]:
    """Yield the flags of each launcher that the script runs, with the values of those that both take."""
    for command in script.commands:
        if not command.launches:
            continue
        start = next(index for index, name in enumerate(command.programs) if name in LAUNCHERS)
        words = iter(command.words[start + 1 :])
        for word in words:
            if not word.startswith("-"):
                break
            flag, equals, value = word.partition("=")
            if flag.lstrip("-") in _WITH_VALUE and not equals:
                value = next(words, "")
            yield flag, value.strip("'\"")
