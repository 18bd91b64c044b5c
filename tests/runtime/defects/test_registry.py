import os

import pytest

from mpibed.case.loading import load_cases
from mpibed.support.families import by_family
from mpibed.support.paths import bundled
from mpibed.support.releases import in_ranges
from mpibed_runtime.defects import registry
from mpibed_runtime.defects.registry import Defect, apply_defects, defect_names, load_defect
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.mca.step import step
from tests.harness.support import RELEASES

CASES = load_cases([bundled("cases")])


def test_every_defect_has_a_case():
    assert {case.defect for case in CASES} >= set(defect_names())


@pytest.mark.parametrize("case", [case for case in CASES if case.defect], ids=lambda case: case.name)
def test_a_case_and_its_defect_agree_on_the_releases(case):
    """A rejected fix was in no release, though the case that catches it may catch the original bug too."""
    predicted = by_family(case.affected).get("openmpi", [])
    affected = list(load_defect(case.defect).affected) or predicted
    required = by_family(case.requires.release).get("openmpi", ">=0")
    for release in RELEASES["openmpi"]:
        if str(release).startswith(case.series) and in_ranges(release, required):
            assert in_ranges(release, predicted) == in_ranges(release, affected), release


class Greeter:
    name = "rank"

    @step
    def greet(self, word):
        return f"{word} {self.name}"

    @step
    def part(self):
        return "bye"


def test_wrappers_go_around_one_replacement_in_the_order_of_their_names(monkeypatch):
    replaces = {Greeter.greet: lambda self, word: f"{self.name} {word}", Greeter.part: lambda self: "gone"}
    defects = {
        "c": Defect(summary="", wraps={Greeter.greet: lambda inner, *rest: f"c({inner(*rest)})"}),
        "a": Defect(summary="", wraps={Greeter.greet: lambda inner, *rest: f"a({inner(*rest)})"}),
        "b": Defect(summary="", replaces=replaces),
    }
    monkeypatch.setattr(registry, "load_defect", defects.get)
    assert Greeter().greet("hello") == "hello rank"
    for _ in range(2):  # as a daemon does, and then its forked rank
        apply_defects({"MPIBED_DEFECTS": os.pathsep.join(defects)})
    assert (Greeter().greet("hello"), Greeter().part()) == ("c(a(rank hello))", "gone")
    assert Greeter.greet.name.endswith(".Greeter.greet")


def test_two_defects_cannot_replace_one_step():
    with pytest.raises(HelpError, match="both replace osc"):
        apply_defects({"MPIBED_DEFECTS": os.pathsep.join(["osc-ucx-fixed-19", "osc-ucx-ignores-devices"])})


def test_a_bad_defect_is_explained(tmp_path):
    (tmp_path / "not_a_defect.py").write_text("DEFECT = 1")
    with pytest.raises(HelpError, match="must set"):
        load_defect(str(tmp_path / "not_a_defect.py"))
    with pytest.raises(HelpError, match="comm-info-dropped"):
        load_defect("comm-info")
