"""What each `fault` does to the nodes, and what it leaves for the verdict."""

import json

import pytest

from mpibed import Testbed
from mpibed.backends import Backends
from mpibed.backends.base.link import Links
from mpibed.reports import html, terminal
from mpibed.results import Results
from mpibed.support.errors import Skip
from tests.harness.backends.availability import need
from tests.harness.backends.driving import cluster, running, shell
from tests.harness.backends.probes import install, needs_ipv6, probe
from tests.harness.support import PATIENCE, case_of, run_of, run_once

RAILS = (
    "nodes: 3\nnics: {eth0: {subnet: 10.7.0.0/24}, eth1: {subnet: 10.8.0.0/24}, eth2: {subnet: 10.8.0.0/24}}"
)
REACHED, SILENT = "reached", "TimeoutError"
WAITER = """
    files:
      wait.py: |
        import signal
        from mpi4py import MPI
        MPI.COMM_WORLD.Barrier()
        if MPI.COMM_WORLD.rank == 0:
            print("step 2", flush=True)
        signal.pause()
"""


@pytest.fixture(scope="module", params=["namespaces", "docker"])
def backends(request):
    need(request.param)
    backends = Backends(request.param)
    yield backends
    backends.close()


@pytest.fixture
def backend(backends):
    return backends.choose(lambda _: None)


def fault(nodes, words, node="n1"):
    """Inject a fault, or skip the test if this kernel cannot."""
    done = nodes.run({node: ["sh", "-c", f"fault {words}"]}, PATIENCE)[node]
    if lacking := [event.problem for event in nodes.injected() if event.lacking]:
        pytest.skip(lacking[0])
    assert done.status == 0, done.stderr


def judged(text, backend="namespaces"):
    if isinstance(backend, str):
        need(backend)
    return run_once(case_of(text), backend=backend)


def test_links_go_down_and_come_back_as_they_were(backend):
    state = "ip -o address; ip route show table all | sort; ip neigh | sort"
    with backend.start(cluster(RAILS)) as nodes:
        install(nodes, "n2")
        before = shell(nodes, state, "n2")
        fault(nodes, "link-down n2:eth0")
        assert [probe(nodes, "reach n2 0.2"), probe(nodes, "reach 10.8.0.3")] == [SILENT, REACHED]
        fault(nodes, "link-down n2", "n3")
        fault(nodes, "heal n2:eth0")
        assert [probe(nodes, "reach n2"), probe(nodes, "reach 10.8.0.3 0.2")] == [REACHED, SILENT]
        fault(nodes, "heal")
        assert shell(nodes, state, "n2") == before
        first, second, *heals = nodes.injected()
        assert (first.until, second.until) == (second.seconds, heals[1].seconds)


def test_a_partition_and_a_firewall_cut_only_what_they_name(backend):
    with backend.start(cluster(RAILS)) as nodes:
        install(nodes, "n1", "n2")
        fault(nodes, "partition n1 n2,n3")
        assert [probe(nodes, f"reach {to} 0.2") for to in ("n2", "10.8.0.4")] == [SILENT, SILENT]
        assert [probe(nodes, "reach n1 0.2", "n3"), probe(nodes, "reach n2", "n3")] == [SILENT, REACHED]
        fault(nodes, "heal n1")
        fault(nodes, "block n2 1024-65535")
        assert [probe(nodes, "reach n2 0.2"), probe(nodes, "reach n1", "n2")] == [SILENT, REACHED]
        fault(nodes, "heal")
        fault(nodes, "block n2:eth0 22,5000 --reject")
        assert [probe(nodes, f"reach {to}") for to in ("n2", "10.8.0.3")] == [
            "ConnectionRefusedError",
            REACHED,
        ]


def test_loss_delay_and_rate_work_in_both_directions(backend):
    with backend.start(cluster(RAILS)) as nodes:
        install(nodes, "n1", "n2")
        fault(nodes, "loss n2:eth0 25%")
        for sender, receiver, least, most in (
            ("n1", "n2", 600, 900),
            ("n2", "n1", 600, 900),
            ("n3", "n1", 990, 1000),
        ):
            before = int(probe(nodes, "arrivals", receiver))
            probe(nodes, f"spray {receiver} 1000", sender)
            assert least <= int(probe(nodes, "arrivals", receiver)) - before <= most
        fault(nodes, "heal")
        # Load can only make these slower.
        for words, size, least in (("delay n2:eth0 100ms", 1, 0.2), ("rate n2:eth0 8mbit", 300_000, 0.29)):
            fault(nodes, words)
            assert float(probe(nodes, f"send n2 {size}")) >= least
            assert float(probe(nodes, f"send n1 {size}", "n2")) >= least
            fault(nodes, "heal")


def test_the_next_case_has_no_fault(backend):
    with backend.start(cluster(RAILS)) as nodes:
        before = shell(nodes, "ip -o link | cut -d: -f2-; ip route; ip neigh | sort", "n2")
        for words in (
            "link-down n2:eth1",
            "partition n1",
            "delay n2 60s",
            "block n2 5000",
            "kill n2 --when go",
        ):
            fault(nodes, words)
    with backend.start(cluster(RAILS)) as nodes:
        install(nodes, "n2")
        assert nodes.start_script(["echo", "go"], lambda *_: None).wait(PATIENCE) == 0
        assert probe(nodes, "reach n2 30") == REACHED
        assert shell(nodes, "ip -o link | cut -d: -f2-; ip route; ip neigh | sort", "n2") == before
        assert nodes.injected() == []


@needs_ipv6
def test_healing_restores_ipv6():
    need("namespaces")
    with Testbed({"nics": {"e": {"subnet": ["fd00:1::/64", "fd00:2::/64"]}}}, backend="namespaces") as bed:
        result = bed.run("ip -o address >a; fault link-down n1; fault heal; ip -o address | cmp - a")
    assert (result.exit, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("victim", "program", "said"),
    [
        ("rank:1", "python wait.py", "process rank 1"),
        ("rank:0", "sh -c 'python wait.py; true'", "process rank 0"),
        ("n2", "python wait.py", "lost communication with the daemon on n2"),
    ],
)
def test_a_kill_that_the_script_asked_for_is_judged(backends, victim, program, said):
    run = judged(
        f"""
    cluster: {{nodes: 3}}
    run: |
      fault kill {victim} --when "step 2"
      mpirun --host n1,n2 {program}
    symptom: {{exit: nonzero}}{WAITER}""",
        backends,
    )
    assert run.outcome == "reproduced", run.reason
    assert said in run.stderr
    (event,) = run.faults
    assert (event.killed, event.when, event.line) == (victim, "step 2", 1)
    assert 0 < event.seconds < run.seconds


def test_when_waits_for_later_output_and_not_for_a_trace():
    run = judged("""
    cluster: {nodes: 2}
    run: |
      echo ready
      set -x
      fault link-down n2 --when ready
      fault heal --when ready,
      ssh n2 cat /sys/class/net/eth0/operstate
      printf rea; ssh n2 true; echo dy
      until ssh n2 grep down /sys/class/net/eth0/operstate; do :; done
      { fault kill n2 --when logged; ssh n2 'sleep 600 & echo logged; wait'; } >log
      echo "ready, $?"
    expect: {stdout: {lines: [ready, up, ready, down, "ready, 255"]}}
    """)
    assert run.outcome == "fixed", (run.reason, run.stdout)
    assert [event.command for event in run.faults] == ["link-down n2", "kill n2", "heal"]
    assert "fault link-down n2  at 'ready', until" in terminal.details(run)
    assert html.render(Results(runs=[run])).count('aria-label="at ') == 3


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("fault heal --when '<never>'", "line 1 of the script, `fault heal`, did not happen: no later line"),
        ("nic=eth9; fault link-down n1:$nic || true", "n1 has no NIC 'eth9'"),
        ("fault kill rank:0; true", "no rank 0 was running"),
    ],
)
def test_a_fault_that_did_not_happen_gives_no_verdict(script, reason):
    run = judged(f"run: |\n  {script}")
    assert run.outcome == "error"
    assert reason in run.reason
    assert run.faults[0].seconds is None
    assert "<never>" not in html.render(Results(runs=[run]))


@pytest.mark.parametrize(
    ("script", "checks", "outcome"),
    [
        ("fault kill n1; echo alive", "symptom: {exit: nonzero, stdout: {lines: []}}", "reproduced"),
        (
            "fault kill n2 --when up; ssh n2 mpirun -n 1 sh up.sh; echo $?",
            "expect: {stdout: {lines: [up, '255']}}",
            "fixed",
        ),
        ("fault kill rank:0 --when up; mpirun -n 1 sh up.sh | cat", "expect: {}", "unexpected"),
    ],
)
def test_the_script_or_its_launcher_may_be_the_victim(script, checks, outcome):
    run = judged(f"cluster: {{nodes: 2}}\nfiles: {{up.sh: 'echo up; sleep 600'}}\nrun: {script}\n{checks}")
    assert run.outcome == outcome, run.reason


def test_a_kernel_without_queues_gives_a_skip_that_names_them(monkeypatch):
    def without_queues(links, op, fields, ask_each=Links.ask_each):
        slow = op == "condition" and any(each["slow"] for each in fields.values())
        return {"n1": {"lacking": "the nodes' kernel lacks queues"}} if slow else ask_each(links, op, fields)

    monkeypatch.setattr(Links, "ask_each", without_queues)
    run = judged("run: fault delay n1 1ms; true")
    assert (run.outcome, run.reason) == ("skipped", "the nodes' kernel lacks queues")


def test_a_kill_from_elsewhere_is_still_no_verdict():
    run = judged("run: |\n  fault heal\n  mpirun -n 1 sh -c 'kill -KILL $$'\nsymptom: {exit: nonzero}")
    assert run.outcome == "error"


def test_local_skips_faults():
    run = run_of("run: fault link-down n1")
    assert (run.outcome, "needs real nodes" in run.reason) == ("skipped", True)
    with Testbed(backend="local") as bed, pytest.raises(Skip, match="needs real nodes"):
        bed.run("fault heal; true")


def test_exec_has_faults(tmp_path):
    need("namespaces")
    script = (
        "fault link-down n1 --when go; echo go; until grep down /sys/class/net/eth0/operstate; do :; done"
    )
    script += "; fault heal --when never"
    with running(
        "exec", "--backend=namespaces", "--json=r.json", "bash", "-c", script, cwd=tmp_path
    ) as process:
        output = process.communicate(timeout=PATIENCE)[0]
    assert output.startswith("go\ndown\nmpibed: `fault heal` did not happen")
    faults = json.loads((tmp_path / "r.json").read_text())["runs"][0]["faults"]
    assert [event["seconds"] is None for event in faults] == [False, True]
