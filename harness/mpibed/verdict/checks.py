"""Compares checks with evidence. Each result says what was expected and what was observed.

A result is undecided (`holds` is None) only where the target or the back end cannot show the fact.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from signal import Signals
from typing import Any

import msgspec

from mpibed.case.model import Checks, Members, NicCheck, RankCheck, TextCheck, leaves
from mpibed.results import CheckResult, to_json
from mpibed.results.evidence import Evidence, Facts, by_peer, rank_facts
from mpibed.support.limits import MIB
from mpibed.support.ranklist import expand_ranks, name_ranks
from mpibed.support.sections import Texts, listed
from mpibed.support.text import masked, plural
from mpibed.verdict.frames import check_frames
from mpibed.verdict.patterns import Output
from mpibed_runtime.topology import parse_cpu_list

_USED_BYTES = MIB

_SHOWN_CHARACTERS = 200
_SHOWN_ITEMS = 6
_UNSEEN = "this target cannot show it"
_ABSENT = object()

FactPath = tuple[str, ...]


def with_implied(expect: Checks) -> Checks:
    """Add what `expect` implies unless it says otherwise: no hang and, with that, exit status 0."""
    if expect.hang:
        return expect
    return msgspec.structs.replace(expect, hang=False, exit=0 if expect.exit is None else expect.exit)


def all_hold(results: Iterable[CheckResult]) -> bool | None:
    """Return False if any check fails, or else None if any is undecided."""
    answers = {result.holds for result in results}
    if False in answers:
        return False
    return None if None in answers else True


def evaluate(checks: Checks, evidence: Evidence) -> list[CheckResult]:
    results = list(_ending(checks, evidence))
    if checks.frames:
        results += check_frames(checks.frames, evidence)
    for name, check in (("stdout", checks.stdout), ("stderr", checks.stderr), ("output", checks.output)):
        if check:
            results += _text(name, check, evidence)
    ranks = rank_facts(evidence.job) if checks.ranks or checks.nics else {}
    for selector, facts in checks.ranks.items():
        results += _ranks(selector, facts, ranks, evidence.unseen)
    for node, nics in checks.nics.items():
        for nic, use in nics.items():
            results += _nic(node, nic, use, ranks, evidence)
    return results


def _ending(checks: Checks, evidence: Evidence) -> Iterator[CheckResult]:
    if checks.hang is not None:
        yield CheckResult("hang", _show(checks.hang), _show(evidence.hang), checks.hang == evidence.hang)
    if checks.exit is not None and evidence.exit is None:
        yield CheckResult("exit", str(checks.exit), "none: it hung", False)
    elif checks.exit is not None:
        holds = evidence.exit != 0 if checks.exit == "nonzero" else evidence.exit == checks.exit
        yield CheckResult("exit", str(checks.exit), str(evidence.exit), holds)
    if checks.signal is not None:
        seen = Signals[checks.signal].name in evidence.signals  # some have two names
        yield CheckResult("signal", checks.signal, ", ".join(sorted(evidence.signals)) or "none", seen)


def _text(name: str, check: TextCheck, evidence: Evidence) -> Iterator[CheckResult]:
    streams = ("stdout", "stderr") if name == "output" else (name,)
    outputs = [Output(evidence, stream) for stream in streams]
    searches = (("contains", check.contains), ("lacks", check.lacks), ("matches", check.matches))
    for kind, wanted in searches:
        for item in listed(wanted):
            found = (each.search(item) if kind == "matches" else each.find(item) for each in outputs)
            line = next((each for each in found if each is not None), None)
            holds = line is None if kind == "lacks" else line is not None
            observed = "not found" if line is None else f"found in {_show(line)}"
            yield CheckResult(f"{name}.{kind}", _show(masked(item, evidence.secrets)), observed, holds)
    if check.lines is not None:
        yield _lines(name, check.lines, streams, evidence)


def _lines(name: str, lines: Texts, streams: tuple[str, ...], evidence: Evidence) -> CheckResult:
    def some(lines: Iterable[str]) -> str:
        return _some([masked(line, evidence.secrets) for line in lines])

    # An empty item of a list stands for an empty line, whereas `lines: ""` means no output.
    texts = [lines] if isinstance(lines, str) else [item or "\n" for item in lines]
    wanted = [line for text in texts for line in _split(text)]
    if evidence.cut.intersection(streams):
        return CheckResult(f"{name}.lines", some(wanted) or "no lines", "more than a case can list", False)
    found = Counter(line for stream in streams for line in _split(getattr(evidence, stream)))
    differences = {"missing": Counter(wanted) - found, "extra": found - Counter(wanted)}
    observed = "; ".join(f"{word} {some(count.elements())}" for word, count in differences.items() if count)
    return CheckResult(f"{name}.lines", some(wanted) or "no lines", observed or "the same", not observed)


def _split(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _ranks(
    selector: str, check: RankCheck, ranks: dict[int, Facts], unseen: frozenset[str]
) -> Iterator[CheckResult]:
    key = f"ranks.{selector}"
    chosen = list(ranks) if selector == "all" else expand_ranks(selector)
    silent = [rank for rank in chosen if rank not in ranks]
    if silent or not chosen:
        observed = f"{_who(silent)} never reported" if silent else "no rank reported"
        yield CheckResult(key, "a report from each rank", observed, False)
    elif check == RankCheck():
        yield CheckResult(key, "a report from each rank", f"{_who(chosen)} reported", True)
    reported = {rank: ranks[rank] for rank in chosen if rank in ranks}
    if not reported:
        return
    for path, wanted in leaves(check):
        expected = _show(wanted)
        if _is_unseen(path, unseen):
            yield CheckResult(".".join((key, *path)), expected, _UNSEEN, None)
        else:
            yield CheckResult(".".join((key, *path)), expected, *_compare(path, wanted, reported))


def _is_unseen(path: FactPath, unseen: frozenset[str]) -> bool:
    dotted = ".".join(path)
    return any(fnmatchcase(dotted, hidden) or fnmatchcase(dotted, f"{hidden}.*") for hidden in unseen)


def _compare(path: FactPath, wanted: object, ranks: dict[int, Facts]) -> tuple[str, bool]:
    """Return what the ranks have, or what those that differ have, and whether all match."""
    # Both map a value, as it is shown, to the ranks that have it.
    matching: dict[str, list[int]] = {}
    differing: dict[str, list[int]] = {}
    for rank, facts in ranks.items():
        for value in _values(path, facts):
            group = matching if _matches(path, wanted, value) else differing
            group.setdefault(_show(value), []).append(rank)
    shown = [f"{text} on {_who(who)}" for text, who in (differing or matching).items()]
    more = "; ..." if len(shown) > _SHOWN_ITEMS else ""
    return "; ".join(shown[:_SHOWN_ITEMS]) + more, not differing


def _values(path: FactPath, facts: Facts) -> list[object]:
    """Look a fact up. A set of peers may give several values."""
    if path[0] == "btl" and len(path) > 1:
        known = by_peer(facts["btl"])
        of_peers = [known.get(peer, _ABSENT) for peer in expand_ranks(path[1])]
        # The peers of one set share one list object, which needs comparing only once.
        return list({id(names): names for names in of_peers}.values())
    value: Any = facts
    for key in path:
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return [value]


def _matches(path: FactPath, wanted: object, value: object) -> bool:
    if isinstance(wanted, dict):  # an empty mapping, which asks only that the fact exists
        return isinstance(value, dict)
    if isinstance(wanted, Members):
        present, absent = _members(path, wanted.contains), _members(path, wanted.lacks)
        return isinstance(value, list) and present <= set(value) and absent.isdisjoint(value)
    if path == ("cpus",) and isinstance(wanted, str | list):
        return value == sorted(parse_cpu_list(wanted) if isinstance(wanted, str) else wanted)
    return value == wanted


def _members(path: FactPath, texts: Texts) -> set[object]:
    if path == ("cpus",):
        return {cpu for text in listed(texts) for cpu in parse_cpu_list(text)}
    return set(listed(texts))


def _nic(
    node: str, nic: str, check: NicCheck, ranks: dict[int, Facts], evidence: Evidence
) -> Iterator[CheckResult]:
    key = f"nics.{node}.{nic}"
    if check.ranks is not None:
        count = sum((facts["host"], facts["nic"]) == (node, nic) for facts in ranks.values())
        if "nic" in evidence.unseen:
            yield CheckResult(f"{key}.ranks", str(check.ranks), _UNSEEN, None)
        elif not ranks:
            yield CheckResult(f"{key}.ranks", str(check.ranks), "no rank reported", False)
        else:
            yield CheckResult(f"{key}.ranks", str(check.ranks), str(count), count == check.ranks)
    if check.used is not None:
        if evidence.sent is None:
            yield CheckResult(f"{key}.used", _show(check.used), "this back end has no real interfaces", None)
        else:
            sent = evidence.sent[node][nic]
            holds = (sent > _USED_BYTES) == check.used
            yield CheckResult(f"{key}.used", _show(check.used), f"sent {sent:,} bytes", holds)


def _who(ranks: list[int]) -> str:
    return _clipped(name_ranks(ranks))


def _some(lines: list[str]) -> str:
    more = f" and {plural(len(lines) - _SHOWN_ITEMS, 'more line')}" if len(lines) > _SHOWN_ITEMS else ""
    return ", ".join(map(_show, lines[:_SHOWN_ITEMS])) + more


def _show(value: object) -> str:
    return "nothing" if value is _ABSENT else _clipped(to_json(value))


def _clipped(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."
