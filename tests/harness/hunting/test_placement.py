"""The hunt for bugs of placement. Most tests ask the runtime's mapper directly, and start no process."""

import threading
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from msgspec import structs

from mpibed import targets
from mpibed.backends import Backends
from mpibed.case.loading import dump_case, parse_case
from mpibed.hunting import placement
from mpibed.hunting.base import Rig, Tally
from mpibed.hunting.placement import PlacementGround, launcher_of
from mpibed.hunting.placement.drawing import BATCH, batch, deck
from mpibed.hunting.placement.hydra import Hydra
from mpibed.hunting.placement.launches import Outcome, judge, launch
from mpibed.hunting.placement.promises import Rank
from mpibed.hunting.placement.request import Host, Request, Shape, node_name
from mpibed.support.errors import TestbedError
from mpibed.targets.base import Needs
from mpibed_runtime.defects.registry import apply_defects, load_defect
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import Level
from tests.runtime.launch.rmaps.placing import place

ORTE, PRRTE = (launcher_of(targets.resolve_one(name).traits(Needs())) for name in ("python@4.1", "python"))
TWO_NODES = Request((Shape(packages=2),) * 2, (Host(0, 2), Host(1, 2)), "counts", (3,))


@cache
def drawn_once(launcher, seed, turn):
    return list(batch(launcher, seed, turn))


def mapped(launcher, request):
    command = launcher.command(request)
    for name, text in command.files.items():
        Path(name).write_text(text)
    variables = dict(f"OMPI_MCA_{line}".split(" = ") for line in command.parameters.splitlines())
    programs = " : ".join(f"-n {count} a" for count in request.counts) or "a"
    topologies = {node_name(node): shape.text for node, shape in enumerate(request.shapes)}
    try:
        ranks = place(launcher.series, command.options + programs.split(), topologies, variables).placements
    except HelpError as refusal:
        return Outcome(refusal.status, [], str(refusal))
    cpus = [",".join(map(str, sorted(each.cpus or ["all"]))) for each in ranks]
    rows = [(each.rank, len(ranks), each.program + 1, each.host, cpus[each.rank]) for each in ranks]
    return Outcome(0, [Rank(*map(str, row)) for row in rows], "")


@pytest.fixture
def rig_of():
    with closing(Backends("local")) as backends:
        yield lambda name: Rig(targets.resolve_one(name), backends, threading.Event())


@pytest.fixture
def hunt(rig_of, monkeypatch, tmp_path):
    """Yield the findings of some turns on a `python` target, with `mapped` in place of each launch."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(placement, "batch", drawn_once)
    monkeypatch.setattr(
        placement, "launch", lambda _, launcher, requests, __: [mapped(launcher, r) for r in requests]
    )

    def run(target, turns, tally=None):
        if defect := target.partition("+")[2]:
            for step in (*load_defect(defect).replaces, *load_defect(defect).wraps):
                monkeypatch.setattr(step, "current", step.current)
            apply_defects({"MPIBED_DEFECTS": defect})
        ground, rig = PlacementGround(), rig_of(target)
        for turn in range(turns):
            yield from ground.hunt(rig, "1", turn, tally or Tally())

    return run


@pytest.mark.parametrize("target", ["python", "python@4.1"])
def test_the_runtime_keeps_every_promise(hunt, target):
    tally = Tally()
    assert [finding.case.title for finding in hunt(target, 22, tally)] == []
    assert tally.trials > 250
    assert len(tally.covered["mappers with a twist"]) > 100


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("python+default-policy-lacks-pe", ["refusal", "PE", "default policy"]),
        ("python+default-ppr-read-too-late", ["refusal", "ppr", "default policy"]),
        ("python+listed-ranks-from-slots", ["refusal", "no count"]),
        ("python+map-by-one-modifier", ["hwthreads"]),
        ("python+mapper-matched-with-value", ["refusal", "as range"]),
        ("python+ppr-lacks-socket", ["refusal", "ppr", "socket"]),
        ("python+programs-ranked-together", ["ranks", "several programs"]),
        ("python+rankfile-skips-full-nodes", ["relative", "several programs"]),
        ("python+seq-fails-on-full-node", ["refusal", "seq"]),
        ("python+slots-divided-by-pe", ["ranks", "PE", "no count"]),
        ("python@4.1+zero-slots-not-given", ["zero slots"]),
    ],
)
def test_it_finds_each_defect_and_shrinks_to_its_cause(hunt, target, words):
    assert any(all(word in finding.cause for word in words) for finding in hunt(target, 45))


def test_a_finding_is_reported_once_as_a_case_that_tells_the_bug_from_its_fix(hunt, rig_of):
    target = "python+ppr-lacks-socket"
    (finding,) = hunt(target, 22)
    case = parse_case(dump_case(finding.case).encode(), Path.cwd() / "found.yaml")
    assert case.cluster.nodes == 1
    case = structs.replace(case, defect="ppr-lacks-socket")
    assert [rig_of(name).run(case).outcome for name in (target, "python")] == ["reproduced", "fixed"]


def test_launches_share_a_script_and_leave_nothing_for_the_next(rig_of):
    from_file = replace(TWO_NODES, mapper="node", bind_to="none", spelling="parameter file")
    requests = [from_file, TWO_NODES, replace(TWO_NODES, counts=(5,))]
    outcomes = launch(rig_of("python"), PRRTE, requests, 120)
    assert [" ".join(f"{r.host}:{r.cpus}" for r in sorted(each.ranks)) for each in outcomes] == [
        "n1:all n2:all n1:all",
        "n1:0 n1:1 n2:0",
        "",
    ]
    assert [each.status for each in outcomes] == [0, 0, 1]


def test_a_failure_that_does_not_show_again_is_a_remark(hunt, monkeypatch):
    def crashes_in_a_batch(_, launcher, requests, __):
        return [Outcome(139, [], "")] if len(requests) > 1 else [mapped(launcher, requests[0])]

    monkeypatch.setattr(placement, "launch", crashes_in_a_batch)
    tally = Tally()
    assert list(hunt("python", 1, tally)) == []
    assert list(tally.remarks) == ["a failure of placement (crash) did not show again"]


def test_a_target_that_starts_nothing_is_an_error_and_no_finding(hunt, monkeypatch):
    monkeypatch.setattr(placement, "launch", lambda *_: [Outcome(139, [], "")])
    with pytest.raises(TestbedError, match="cannot start even one rank"):
        list(hunt("python", 1))


def test_trials_follow_from_the_seed_and_the_turn():
    assert list(batch(PRRTE, "1", 3)) == list(batch(PRRTE, "1", 3)) != list(batch(PRRTE, "2", 3))
    cards = [card for turn in range(len(deck(PRRTE)) // BATCH) for card, _ in batch(PRRTE, "1", turn)]
    assert len(cards) == len(set(cards))


@pytest.mark.parametrize(
    ("launcher", "changes", "seen", "kind"),
    [
        (PRRTE, {"bind_to": "core"}, "n1:0 n1:1 n2:0", None),
        (PRRTE, {"bind_to": "core"}, "n1:0 n1:1", "ranks"),
        (PRRTE, {"bind_to": "core"}, "n1:0 n1:1 n1:2", "hosts"),
        (PRRTE, {"bind_to": "core"}, "n1:0 n1:0 n2:0", "cpus"),
        (PRRTE, {"bind_to": "core", "overload": True}, "n1:0 n1:0 n2:0", None),
        (PRRTE, {"bind_to": "package"}, "n1:0,1 n1:1,2 n2:0,1", "cpus"),
        (ORTE, {"mapper": "slot", "pe": 2}, "n1:0,1 n1:2 n2:0,1", "cpus"),
        (ORTE, {"mapper": "node"}, "n1:0 n1:1 n2:0", "hosts"),
        (ORTE, {"mapper": "level", "level": Level.PACKAGE, "bind_to": "core"}, "n1:0 n1:1 n2:0", "cpus"),
        (Hydra(), {"bind_to": "core", "pe": 2}, "n1:0,1 n1:2,3 n2:0,1", None),
        (Hydra(), {"bind_to": "core", "pe": 2}, "n1:0,1 n1:1,2 n2:0,1", "cpus"),
        (Hydra(), {"mapper": "ppr", "per_object": 1}, "n1:all n1:all n2:all", "hosts"),
        (Hydra(), {"cpu_list": (1, 3)}, "n1:1 n1:3 n2:3", "cpus"),
    ],
)
def test_a_placement_is_judged_by_the_manual(launcher, changes, seen, kind):
    ranks = [Rank(str(rank), "3", "1", *each.split(":")) for rank, each in enumerate(seen.split())]
    failure = judge(launcher, replace(TWO_NODES, **changes), Outcome(0, ranks, ""))
    assert (failure and failure.kind) == kind


@pytest.mark.parametrize(
    ("size", "status", "kind"), [(4, 213, "refusal"), (5, 213, None), (5, 139, "crash"), (5, 124, "hang")]
)
def test_only_a_job_that_does_not_fit_may_be_refused_and_only_cleanly(size, status, kind):
    failure = judge(PRRTE, replace(TWO_NODES, counts=(size,)), Outcome(status, [], "no"))
    assert (failure and failure.kind) == kind
