"""Each check against made-up evidence, and the outcome that follows."""

from dataclasses import replace

import pytest

from mpibed.results.evidence import Evidence, published
from mpibed.support import limits
from mpibed.verdict import judge
from mpibed.verdict.checks import all_hold, evaluate
from mpibed_runtime.public import Job
from tests.harness.support import case_of

WORLD = {"enabled": ["basic", "tuned"], "failed": ["sm"], "coll": {"allreduce": "tuned"}}
RANKS = {
    0: {"host": "n1", "cpus": [0, 1], "pml": "ob1", "nic": "eth0", "btl": {"0": ["self"], "1-3": ["tcp"]}},
    1: {"host": "n2", "cpus": [2], "pml": "ob1", "comms": {"world": WORLD}, "windows": ["sm", "rdma"]},
}
SEEN = Evidence(
    exit=3,
    hang=False,
    stdout="b\na.c\nb\n",
    stderr="oops",
    job=Job(ranks=RANKS),
    signals=frozenset({"SIGSEGV", "SIGABRT"}),
    sent={"n1": {"eth0": 2**20 + 1}, "n2": {"eth0": 2**20}},
)
TRUE = """\
exit: 3
exit: nonzero
signal: SIGSEGV
signal: SIGIOT
hang: false
stdout: {contains: [a.c, "b\\na"], lacks: [oops, abc], matches: ['^a.c$', 'b\\s+a']}
stdout: {lines: [a.c, b, b]}
stdout: {lines: "b\\nb\\na.c\\n"}
output: {lines: [oops, a.c, b, b], contains: [oops, a.c]}
ranks: {all: {pml: ob1, mtl: null}, 0-1: {}}
ranks: {0: {rank: 0, cpus: 0-1, windows: []}, 1: {cpus: 2}}
ranks: {0: {cpus: [1, 0]}, 1: {cpus: {contains: [2], lacks: 0-1}}}
ranks: {0: {btl: {2: [tcp], 1-3: {contains: tcp, lacks: [sm]}}}}
ranks: {1: {comms: {world: {enabled: [basic, tuned], coll: {allreduce: tuned}}}}}
ranks: {1: {comms: {world: {}}, windows: {contains: [rdma]}}}
nics: {n1: {eth0: {ranks: 1, used: true}}, n2: {eth0: {ranks: 0, used: false}}}"""
FALSE = """\
exit: 0
signal: SIGKILL
hang: true
stdout: {contains: [b, oops]}
stdout: {contains: .c.}
stderr: {lacks: oop}
output: {lacks: oops}
stdout: {matches: '^c'}
stdout: {lines: [a.c, b]}
stdout: {lines: [a.c, b, b, ""]}
stdout: {lines: []}
ranks: {all: {host: n1}}
ranks: {all: {pml: null}}
ranks: {2: {}}
ranks: {1-2: {pml: ob1}}
ranks: {2: {mtl: null}}
ranks: {0: {cpus: 0}}
ranks: {0: {btl: {0-1: [tcp]}}}
ranks: {0: {btl: {4: {lacks: sm}}}}
ranks: {1: {windows: [rdma, sm]}}
ranks: {1: {windows: {lacks: sm}}}
ranks: {1: {comms: {world: {enabled: [basic]}}}}
ranks: {1: {comms: {1: {enabled: {lacks: han}}}}}
ranks: {1: {comms: {world: {coll: {bcast: tuned}}}}}
ranks: {1: {comms: {1: {}}}}
nics: {n1: {eth0: {ranks: 2}}}
nics: {n2: {eth0: {used: true}}}"""


def results_of(checks, **changes):
    case = case_of(f"cluster: {{nodes: 2}}\nsymptom:\n  {checks}")
    return evaluate(case.symptom, replace(SEEN, **changes))


def holds(checks, **changes):
    return all_hold(results_of(checks, **changes))


@pytest.mark.parametrize("checks", TRUE.splitlines())
def test_checks_that_hold(checks):
    assert holds(checks) is True


@pytest.mark.parametrize("checks", FALSE.splitlines())
def test_checks_that_do_not(checks):
    assert holds(checks) is False


def test_nothing_holds_of_ranks_when_none_reported():
    for checks in ("ranks: {all: {}}", "ranks: {all: {pml: null}}", "nics: {n1: {eth0: {ranks: 0}}}"):
        assert holds(checks, job=None) is False


def test_no_exit_check_holds_after_a_hang():
    assert [holds(f"exit: {status}", exit=None, hang=True) for status in (0, "nonzero")] == [False, False]


def test_the_lines_of_an_output_that_was_cut_are_too_many_to_match():
    cut = frozenset({"stdout"})
    assert holds("stderr: {lines: oops}", cut=cut)
    assert holds("stdout: {lines: [a.c, b, b]}", cut=cut) is False


def test_a_pattern_that_takes_too_long_is_an_error(monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.1)
    case = case_of("symptom: {stdout: {matches: '^(a+)+$'}}")
    verdict = judge(case, replace(SEEN, stdout="a" * 27 + "!"))
    assert verdict.outcome == "error"
    assert "'^(a+)+$' took more than 0.1 s" in verdict.reason


def test_a_fact_that_cannot_be_shown_is_undecided():
    unseen = frozenset({"btl", "comms.*.failed", "nic"})
    for checks in (
        "ranks: {0: {btl: {1: [sm]}}}",
        "ranks: {1: {comms: {world: {failed: []}}}}",
        "nics: {n1: {eth0: {ranks: 1}}}",
    ):
        assert holds(checks, unseen=unseen) is None
    assert holds("ranks: {1: {comms: {world: {enabled: [basic, tuned]}}}}", unseen=unseen) is True
    assert holds("ranks: {0: {pml: cm, btl: {1: [sm]}}}", unseen=unseen) is False
    assert holds("nics: {n1: {eth0: {used: false}}}", sent=None) is None


def test_a_result_names_what_differs():
    lines, host = results_of("{stdout: {lines: [a.c, b, z]}, ranks: {all: {host: n1}}}")
    assert lines.observed == 'missing "z"; extra "b"'
    assert (host.key, host.expected, host.observed) == ("ranks.all.host", '"n1"', '"n2" on rank 1')


USED = "nics: {n1: {eth0: {used: true}}}"


@pytest.mark.parametrize(
    ("text", "changes", "outcome"),
    [
        ("expect: {}", {"exit": 0, "signals": frozenset()}, "fixed"),
        ("expect: {}", {"exit": 0}, "unexpected"),
        ("expect: {}", {}, "unexpected"),
        ("expect: {exit: 3}", {"signals": frozenset()}, "fixed"),
        ("expect: {stderr: {contains: oops}}", {"exit": None, "hang": True}, "unexpected"),
        ("expect: {hang: true}", {"exit": None, "hang": True}, "fixed"),
        ("symptom: {stderr: {contains: oops}}", {"exit": None, "hang": True}, "reproduced"),
        ("symptom: {exit: 4}", {}, "unexpected"),
        ("symptom: {exit: 3}\nexpect: {exit: nonzero}", {}, "error"),
        ("symptom: {exit: 3}", {"unmodelled": ("MPI-IO",)}, "skipped"),
        ("symptom: {exit: 3}", {"unmodelled": ("MPI-IO",), "faults": ("disk",)}, "error"),
        ("symptom: {exit: 3}", {"killed_daemons": {"n2"}}, "error"),
        (
            "symptom: {output: {contains: lost communication}}",
            {"killed_daemons": {"n2"}, "stderr": "lost communication"},
            "reproduced",
        ),
        (f"expect: {{exit: 3, {USED}}}", {"sent": None}, "skipped"),
        (f"symptom: {{{USED}}}\nexpect: {{exit: 3}}", {"sent": None}, "skipped"),
        (f"symptom: {{exit: 3}}\nexpect: {{{USED}}}", {"sent": None}, "reproduced"),
    ],
)
def test_outcomes(text, changes, outcome):
    verdict = judge(case_of(text), replace(SEEN, **changes))
    assert verdict.outcome == outcome
    assert verdict.reason or outcome in ("fixed", "reproduced")


def test_btl_is_listed_by_peer_only_for_small_jobs():
    def job(size):
        return Job(ranks={rank: {"btl": {f"0-{size - 1}": ["tcp"]}} for rank in range(size)})

    assert published(job(2))[1]["btl"] == {"0": ["tcp"], "1": ["tcp"]}
    assert published(job(1024))[1]["btl"] == {"0-1023": ["tcp"]}
    assert holds("ranks: {all: {btl: {700: [tcp]}}}", job=job(1024))
