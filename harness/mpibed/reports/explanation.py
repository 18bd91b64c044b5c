"""The text of `mpibed explain`: where two runs first differ, then what each decided."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from mpibed.reports.difference import Difference, Pair, first_difference, misplaced_ranks
from mpibed.reports.matrix import outcome_text
from mpibed.reports.traffic import carried, differing_nics
from mpibed.results import Decision, NodeLayout, Run
from mpibed.results.stacks import describe
from mpibed.support.ranklist import name_ranks
from mpibed.support.text import one_line, plural
from mpibed_runtime.topology import format_cpu_list

_SHOWN_RANKS = 8
_SHOWN_LINES = 20


def explain(runs: Sequence[Run]) -> str:
    lines = list(_comparison((runs[0], runs[1]))) if len(runs) == 2 else []
    for run in runs:
        reason = f" ({run.reason})" if run.reason else ""
        lines += ["", f"== {run.case} on {run.target}: {outcome_text(run)}{reason}"]
        if not run.ranks:
            lines.append("No rank started.")
        if run.exit:
            lines += _section(f"The script exited with {run.exit}", run.stderr.splitlines()[-_SHOWN_LINES:])
        lines += _section("Placement", (line for node in run.layout for line in _placement(node, run)))
        lines += _section("Variables", _variables(run))
        lines += _section("Selections", (line for each in _merged(run) for line in _decision(each)))
        lines += _section("Hang", run.hang_report.splitlines())
        lines += _section("Stacks", describe(each for each in run.stacks if each.kind != "hang").splitlines())
        if run.unseen:
            lines += _section("Not shown by this target", [", ".join(run.unseen)])
    return "\n".join(lines).strip("\n")


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return ["", title, *body] if body else []


def _comparison(runs: Pair) -> list[str]:
    lines, traffic = list(_first_difference(runs)), list(_traffic_difference(runs))
    if traffic:
        heading = ["", "The NICs used differ too"] if lines else ["First difference: the NICs used"]
        return [*lines, *heading, *traffic]
    return lines or [f"No recorded decision differs between {runs[0].target} and {runs[1].target}."]


def _traffic_difference(runs: Pair) -> Iterator[str]:
    nics = differing_nics(*runs) if all(run.ranks for run in runs) else []
    if not nics:
        return
    for index, run in enumerate(runs):
        yield f"  {run.target}"
        yield from (
            f"    {pair[index].name} on {node} {carried(pair[index])}" for node, pair in nics[:_SHOWN_LINES]
        )


def _first_difference(runs: Pair) -> Iterator[str]:
    if bool(runs[0].ranks) != bool(runs[1].ranks):
        stopped, started = sorted(runs, key=lambda run: bool(run.ranks))
        yield f"First difference: the launch. No rank started on {stopped.target}"
        yield f"  {started.target} started {plural(len(started.ranks), 'rank')}"
    elif ranks := misplaced_ranks(runs):
        yield f"First difference: the placement of {_who(ranks)}"
        for run in runs:
            yield f"  {run.target}"
            for facts in [facts for facts in run.ranks if facts["rank"] in ranks][:_SHOWN_RANKS]:
                cpus = format_cpu_list(facts["cpus"] or ())
                yield f"    rank {facts['rank']} on {facts['host']}, CPUs {cpus}"
    elif difference := first_difference(runs):
        yield from _difference(runs, difference)


def _difference(runs: Pair, difference: Difference) -> Iterator[str]:
    either = next(filter(None, difference.decisions))
    when = "the moment of " if difference.after else ""
    yield f"First difference: {when}{_name(either)}, on {_who(difference.ranks)}"
    for index, (run, decision) in enumerate(zip(runs, difference.decisions, strict=True)):
        if decision is None:
            yield f"  {run.target}: never made"
            continue
        moment = ""
        if difference.after:
            before = difference.after[index]
            moment = f", after {_name(before)}" if before else ", before any other"
        yield f"  {run.target}: {_choice(decision)}{moment}"
        yield from (f"    {line}" for line in _bids(decision))


def _merged(run: Run) -> list[Decision]:
    """Join the decisions that ranks made alike, even if at different moments."""
    merged: dict[str, Decision] = {}
    for decision in run.decisions:
        blank = replace(decision, ranks=[])
        merged.setdefault(repr(blank), blank).ranks.extend(decision.ranks)
    return list(merged.values())


def _name(decision: Decision) -> str:
    subject = f"communicator {decision.subject}" if decision.framework == "coll" else decision.subject
    name = f"{decision.framework} selection"
    return one_line(f"{name} for {subject}" if subject else name)


def _choice(decision: Decision) -> str:
    if decision.reason and not (decision.chosen or decision.bids):
        return one_line(decision.reason)
    chosen = ", ".join(decision.chosen) or "none"
    return one_line(f"{chosen} ({decision.reason})" if decision.reason else chosen)


def _decision(decision: Decision) -> Iterator[str]:
    yield f"{_name(decision)}, on {_who(decision.ranks)}: {_choice(decision)}"
    yield from (f"  {line}" for line in _bids(decision))


def _bids(decision: Decision) -> Iterator[str]:
    width = max((len(bid.component) for bid in decision.bids), default=0)
    for bid in sorted(decision.bids, key=lambda bid: (bid.priority is None, -(bid.priority or 0))):
        mark = "*" if bid.component in decision.chosen else " "
        priority = "-" if bid.priority is None else bid.priority
        yield f"{mark} {one_line(bid.component):{width}} {priority:>5}  {one_line(bid.reason)}".rstrip()


def _variables(run: Run) -> Iterator[str]:
    for name, variable in run.variables.items():
        yield one_line(f"{name} = {variable.value} (from the {variable.source})")


def _placement(node: NodeLayout, run: Run) -> Iterator[str]:
    here = [facts for facts in run.ranks if facts["host"] == node.name]
    everywhere = sorted(cpu for core in node.cores for cpu in core.cpus)
    unbound = [facts["rank"] for facts in here if facts["cpus"] in (None, everywhere)]
    yield f"{node.name}: {_who(unbound)} on any CPU" if unbound else node.name
    for (package, numa), cores in groupby(node.cores, key=lambda core: (core.package, core.numa)):
        cpus = {cpu for core in cores for cpu in core.cpus}
        yield f"  package {package}, NUMA node {numa}, CPUs {format_cpu_list(cpus)}"
        bound: dict[str, list[int]] = {}
        for facts in here:
            if facts["rank"] not in unbound and cpus.intersection(facts["cpus"]):
                bound.setdefault(format_cpu_list(facts["cpus"]), []).append(facts["rank"])
        yield from (f"    {_who(ranks)} on CPUs {where}" for where, ranks in bound.items())
    for nic in node.nics:
        users = [facts["rank"] for facts in here if facts["nic"] == nic.name]
        chosen = f"chosen by {_who(users)}; " if users else ""
        sent = "traffic not measured on this back end" if nic.sent is None else carried(nic)
        near = format_cpu_list(nic.numa_nodes)
        yield f"  NIC {nic.name} ({nic.kind}, near NUMA node {near}): {chosen}{sent}"


def _who(ranks: list[int]) -> str:
    return name_ranks(ranks) if ranks else "the launcher"
