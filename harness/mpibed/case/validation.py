"""What a case must satisfy beyond its types, so that it is refused before anything starts."""

import os
import re
import signal
import warnings
from collections.abc import Callable

from mpibed.case.components import check_spelling
from mpibed.case.faults import check_faults
from mpibed.case.files import working_files
from mpibed.case.matrix import check_matrix
from mpibed.case.model import Case, Checks, Members, NicCheck, RankCheck, Releases, TextCheck, leaves
from mpibed.cluster import Cluster, resolve
from mpibed.support.errors import Invalid, Keys, offer
from mpibed.support.families import TITLES, ByFamily, by_family
from mpibed.support.ranklist import parse_ranks
from mpibed.support.releases import check_range
from mpibed.support.sections import Texts, listed
from mpibed.support.text import shortened
from mpibed_runtime.public import defect_names
from mpibed_runtime.topology import parse_cpu_list

_COMPONENT = re.compile(r"[a-z0-9_]+/[A-Za-z0-9_]+")
_COMMUNICATOR = re.compile(r"world|self|[1-9][0-9]*")


def validate(case: Case) -> None:
    """Raise `Invalid` at the first fault."""
    for key, text in (("title", case.title), ("run", case.run)):
        if not text.strip():
            raise Invalid((key,), "is empty")
    if "\0" in case.run:
        raise Invalid(("run",), "holds a NUL character, which bash cannot read")
    _releases(case.affected, ("affected",))
    _releases(case.requires.release, ("requires", "release"))
    for family, ranges in by_family(case.requires.release).items():
        if not ranges:
            raise Invalid(("requires", "release", family), "allows no release. Leave the family out instead")
    _each(case.requires.components, _component, ("requires", "components"))
    check_matrix(case.matrix)
    _defect(case)
    working_files(case)
    case.packages.check()
    check_spelling(case)
    cluster = resolve(case.cluster, case.directory)
    check_faults(case.run, cluster)
    _checks(case.expect, cluster, ("expect",))
    if case.symptom is not None:
        if case.symptom == Checks():
            raise Invalid(("symptom",), "has no checks, so it would always hold; say what the bug looks like")
        _checks(case.symptom, cluster, ("symptom",))
    elif case.defect or case.affected:
        key = "defect" if case.defect else "affected"
        raise Invalid((key,), "needs a `symptom`, which says what the bug looks like")


def _each(texts: Texts | None, parse: Callable[[str], object], keys: Keys) -> None:
    """Apply a parser, which raises ValueError, to one text or to each of a list."""
    for index, text in enumerate(listed(texts)):
        try:
            parse(text)
        except ValueError as error:
            raise Invalid((*keys, index) if isinstance(texts, list) else keys, str(error)) from None


def _releases(ranges: Releases, keys: Keys) -> None:
    if not isinstance(ranges, ByFamily):
        _each(ranges, check_range, keys)
    elif not by_family(ranges):
        raise Invalid(keys, f"names no family; give ranges for {' or '.join(TITLES)}")
    else:
        for family in TITLES:
            _each(getattr(ranges, family), check_range, (*keys, family))


def _component(text: str) -> None:
    if not _COMPONENT.fullmatch(text):
        raise ValueError(f"'{shortened(text)}' is not FRAMEWORK/COMPONENT, such as coll/han")


def _defect(case: Case) -> None:
    if case.defect is None:
        return
    if not case.defect.endswith(".py"):
        if case.defect not in defect_names():
            choices = offer(case.defect, defect_names())
            raise Invalid(
                ("defect",), f"unknown defect '{shortened(case.defect)}'; {choices}, or ./your_defect.py"
            )
    elif not os.path.isfile(case.directory / case.defect):
        raise Invalid(("defect",), f"there is no file {case.directory / case.defect}")


def _checks(checks: Checks, cluster: Cluster, keys: Keys) -> None:
    if checks.hang and checks.exit is not None:
        raise Invalid((*keys, "exit"), "can never hold: a run that hangs has no exit status")
    if checks.signal is not None and checks.signal not in signal.Signals.__members__:
        choices = offer(checks.signal, sorted(signal.Signals.__members__))
        raise Invalid((*keys, "signal"), f"unknown signal '{shortened(checks.signal)}'; {choices}")
    if checks.frames is not None:
        _frames_check(checks.frames, (*keys, "frames"))
    for stream in ("stdout", "stderr", "output"):
        if (text := getattr(checks, stream)) is not None:
            _text_check(text, (*keys, stream))
    for ranks, facts in checks.ranks.items():
        if ranks != "all":
            _each(ranks, parse_ranks, (*keys, "ranks", ranks))
        _rank_check(facts, (*keys, "ranks", ranks))
    for node, nics in checks.nics.items():
        _nic_checks(node, nics, cluster, (*keys, "nics", node))


def _frames_check(check: Members, keys: Keys) -> None:
    if check == Members():
        raise Invalid(keys, "checks nothing; give contains or lacks")
    _each(check.contains, _frame_name, (*keys, "contains"))
    _each(check.lacks, _frame_name, (*keys, "lacks"))


def _frame_name(text: str) -> None:
    if not text.strip("* "):
        raise ValueError("names no frame; give a function, such as MPI_Recv, or a line, such as prog.c:12")


def _text_check(check: TextCheck, keys: Keys) -> None:
    if check == TextCheck():
        raise Invalid(keys, "checks nothing; give contains, lacks, matches or lines")
    _each(check.contains, _not_empty, (*keys, "contains"))
    _each(check.lacks, _not_empty, (*keys, "lacks"))
    _each(check.matches, _pattern, (*keys, "matches"))


def _not_empty(text: str) -> None:
    if not text:
        raise ValueError("is empty, and all output contains the empty text; `lines: []` means no output")


def _pattern(text: str) -> None:
    _not_empty(text)
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            re.compile(text, re.MULTILINE)
    except FutureWarning as warning:
        raise ValueError(
            f"{str(warning).lower()}; put a backslash before it. Python has no POSIX classes: "
            r"for [[:digit:]] write \d"
        ) from None
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}. For plain text use `contains`") from None


def _rank_check(check: RankCheck, keys: Keys) -> None:
    for path, wanted in leaves(check):
        if wanted == Members():
            raise Invalid((*keys, *path), "checks nothing; give contains or lacks, or [] for an empty list")
    if isinstance(check.cpus, str):
        _each(check.cpus, parse_cpu_list, (*keys, "cpus"))
    elif isinstance(check.cpus, Members):
        _each(check.cpus.contains, parse_cpu_list, (*keys, "cpus", "contains"))
        _each(check.cpus.lacks, parse_cpu_list, (*keys, "cpus", "lacks"))
    for peers in check.btl or ():
        _each(peers, parse_ranks, (*keys, "btl", peers))
    for name in check.comms or ():
        if not _COMMUNICATOR.fullmatch(name):
            raise Invalid((*keys, "comms", name), "a communicator is world, self, or 1, 2, ... in order made")


def _nic_checks(name: str, checks: dict[str, NicCheck], cluster: Cluster, keys: Keys) -> None:
    nodes = {node.name: node for node in cluster.nodes}
    if name not in nodes:
        raise Invalid(keys, f"the cluster has no such node; {offer(name, nodes)}")
    if not checks:
        raise Invalid(keys, "checks nothing; name a NIC")
    nics = [nic.name for nic in nodes[name].nics]
    for nic, check in checks.items():
        if nic not in nics:
            raise Invalid((*keys, nic), f"{name} has no such NIC; {offer(nic, nics)}")
        if check == NicCheck():
            raise Invalid((*keys, nic), "checks nothing; give ranks or used")
