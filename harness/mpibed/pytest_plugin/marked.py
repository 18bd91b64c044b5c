"""Runs the body of a test that is marked with `ranks=` on every rank of an MPI job.

Such a test is replaced by a `RanksTest`, so that neither it nor its fixtures run in the outer pytest. Each
rank runs a pytest of its own, and their reports are combined into one.
"""

import json
import os
import shlex
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import pytest

from mpibed.cluster import Cluster
from mpibed.pytest_plugin.session import Settings, chosen_targets, marker_arguments, settings_of, testbed_for
from mpibed.pytest_plugin.shipping import folder_of, ship
from mpibed.results.stacks import describe
from mpibed.running.testbed import Attempt
from mpibed.support.errors import MpibedError, Skip
from mpibed.support.ranklist import name_ranks
from mpibed.support.text import masked, printable
from mpibed.targets.base import Needs, Target

_SHOWN_FAILURES = 3

# Outcome -> the text of a report -> the ranks that gave it.
Reports = dict[str, dict[str, list[int]]]


def on_ranks(test: pytest.Item) -> list[pytest.Item]:
    """Return what runs in the place of a test: itself, or one `RanksTest` for each target."""
    has_positional = any(marker.args for marker in test.iter_markers("mpibed"))
    # A misspelt `ranks=` must not let the body run here as if it were an ordinary test.
    if not has_positional and marker_arguments(test).keys() <= {"cluster"}:
        return [test]
    assert test.parent
    targets = chosen_targets(test.config)
    if not targets:
        return [RanksTest.from_parent(test.parent, name=test.name, test=test, target=None)]
    return [
        RanksTest.from_parent(test.parent, name=f"{test.name}[{target.name}]", test=test, target=target)
        for target in targets
    ]


class RanksTest(pytest.Item):
    def __init__(self, *, test: pytest.Item, target: Target | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._test = test
        self._target = target
        self.own_markers = list(test.own_markers)
        self.keywords.update({marker.name: marker for marker in test.own_markers})

    def reportinfo(self) -> tuple[os.PathLike[str] | str, int | None, str]:
        path, line, title = self._test.reportinfo()
        return path, line, title + self.name.removeprefix(self._test.name)

    def runtest(self) -> None:
        try:
            self._run()
        except Skip:
            raise
        except MpibedError as error:
            _fail(str(error))

    def _run(self) -> None:
        settings = settings_of(self._test)
        if settings.ranks is None:
            _fail("@pytest.mark.mpibed has timeout= or options=, which need ranks= too")
        testbed = testbed_for(self.config, settings, self._target)
        prepare = partial(ship, self._test, host_files=testbed.backend.host_files)
        script = _launch(settings, settings.ranks, testbed.cluster, testbed.target.traits(Needs()).family)
        with testbed.attempt(script, files={}, timeout=settings.timeout, prepare=prepare) as attempt:
            print(printable(attempt.observation.stdout), end="")
            print(printable(attempt.observation.stderr), end="", file=sys.stderr)
            attempt.evidence.require_sound()
            _conclude(attempt, _read_reports(attempt), settings.ranks)


def _launch(settings: Settings, ranks: int, cluster: Cluster, family: str) -> str:
    """Return the test's mpirun command. It spreads the ranks evenly over the nodes, in blocks."""
    share, extra = divmod(ranks, len(cluster.nodes))
    slots = [(node, share + 1 if index < extra else share) for index, node in enumerate(cluster.nodes)]
    hosts = ",".join(f"{node.name}:{count}" for node, count in slots if count)
    words = ["mpirun", "-n", str(ranks), "--host", hosts, *shlex.split(settings.options)]
    if cluster.root and family == "openmpi":
        words.append("--allow-run-as-root")
    if "--bind-to" not in words and any(count > len(node.topology.cores) for node, count in slots):
        words += ["--bind-to", "none"]
    # The nodes do not exist yet, so `shipping.folder_of` is spelled from HOME, which lies beside it.
    return f'{shlex.join(words)} python "$HOME/../pytest/on_rank.py" "$HOME/../pytest"'


def _read_reports(attempt: Attempt) -> Reports:
    reports: Reports = defaultdict(lambda: defaultdict(list))
    paths: list[Path] = list(attempt.nodes.get(folder_of(attempt.nodes)).glob("*.report"))
    for path in sorted(paths, key=lambda path: int(path.stem)):
        report = json.loads(path.read_text())
        reports[report["outcome"]][masked(report["text"], attempt.evidence.secrets)].append(int(path.stem))
    return reports


def _conclude(attempt: Attempt, reports: Reports, ranks: int) -> None:
    """Fail, skip or return. A pass needs every rank to finish the test, and the job to end well."""
    seen = attempt.observation
    if failures := list(reports["failed"].items()):
        everyone = name_ranks(rank for _, who in failures for rank in who)
        first_text, _ = failures[0]
        # pytest marks the lines of the exception with "E".
        cause = next((line[1:].strip() for line in first_text.splitlines() if line.startswith("E ")), "")
        sections = [f"On {name_ranks(who)}:\n\n{text}" for text, who in failures[:_SHOWN_FAILURES]]
        _fail("\n\n".join([f"{everyone} of {ranks} failed: {cause}".removesuffix(": "), *sections]))
    if seen.hang:
        _skip_if_asked(reports, ranks)  # the others may wait for a rank that has left the test
        _fail(f"the job hangs\n\n{seen.hang_report}")
    if seen.signals:
        _fail(f"a rank died of {', '.join(seen.signals)}\n\n{describe(seen.stacks)}\n\n{seen.stderr}")
    finished = {
        rank for kind in ("passed", "skipped", "xfailed") for who in reports[kind].values() for rank in who
    }
    if silent := set(range(ranks)) - finished:
        _fail(f"{name_ranks(silent)} of {ranks} did not finish the test\n\n{seen.stderr}")
    if seen.exit != 0:
        _fail(f"every rank finished the test, but mpirun exited with {seen.exit}\n\n{seen.stderr}")
    _skip_if_asked(reports, ranks)


def _skip_if_asked(reports: Reports, ranks: int) -> None:
    if reports["xfailed"]:
        pytest.xfail(next(iter(reports["xfailed"])))
    if reports["skipped"]:
        reason, who = next(iter(reports["skipped"].items()))
        raise Skip(reason if len(who) == ranks else f"on {name_ranks(who)}: {reason}")


def _fail(message: str) -> NoReturn:
    raise pytest.fail.Exception(printable(message), pytrace=False) from None
