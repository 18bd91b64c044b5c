"""Rules that the recorded placements do not reach. The first two tables were checked on real releases."""

import contextlib
import random

import pytest

from mpibed_runtime.launch.options import NotModelledError
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.topology import format_cpu_list, load
from tests.fidelity import layouts
from tests.runtime.launch.rmaps.placing import place
from tests.runtime.topology.generated import mutated

SMALL = "package:2 numa:1 core:2 pu:2"
PRETENDED = "pack:2 numa:1 core:4 pu:2"
FILES = {
    "hosts": "n1 slots=2\nn2 slots=3\n",
    "single": "n1 slots=1 max_slots=1\nn2 slots=1 max_slots=1\n",
    "capped": "n1 slots=1 max_slots=1\nn2 slots=1\n",
    "order": "n2\nn1\nn2\n",
    "ranks": "rank 0=n1 slot=0\nrank 1=n2 slot=1:0-1\nrank 2=n2 slot=1\n",
    "relative": "rank 0=+n0 slot=0\nrank 1=+n1 slot=0\n",
    "missing-cpu": "rank 0=n1 slot=99\n",
    "inverted": "n1 slots=2 max_slots=1\n",
    "twice": "n1 slots=1\nn1 slots=1\n",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


def brief(job):
    return " ".join(
        each.host + (f":{format_cpu_list(each.cpus)}" if each.cpus else "") for each in job.placements
    )


@pytest.mark.parametrize(
    ("series", "command", "expected"),
    [
        ("4.1", "--rankfile ranks a", "n1:0-1 n2:4-7 n2:2-3"),
        ("4.1", "--host n1:0,n2:2 --bind-to none --oversubscribe a", "n2 n2"),
        ("4.1", "--cpu-set 2-3 --host n1:2,n2:2 -n 4 a", "n1:4-7 n1:4-7 n2:4-7 n2:4-7"),
        ("4.1", "--map-by :span -n 3 a", "n1:0-3 n1:4-7 n1:0-3"),
        ("4.1", "--mca rmaps_base_oversubscribe 1 -n 5 a", "n1 n1 n1 n1 n1"),
        ("4.1", "--mca rmaps_base_mapping_policy socket -n 2 a", "n1:0-3 n1:4-7"),
        ("4.1", "--bind-to hwthread a", "n1:0 n1:4 n1:1 n1:5 n1:2 n1:6 n1:3 n1:7"),
        ("4.1", "--host localhost:2,n2:* -n 4 a", "n1:0-3 n1:4-7 n2:0-3 n2:4-7"),
        ("4.1", "--map-by seq --hostfile order -n 3 a", "n2 n1:0-3 n2"),
        ("4.1", "--cpus-per-proc 2 -n 2 a", "n1:0-3 n1:4-7"),
        ("4.1", "--map-by ppr:1:socket:nothing a", "n1:0-1 n1:4-5"),
        ("4.1", "--npernode -1 a", "n1:0-3 n1:4-7 n1:0-3 n1:4-7"),
        ("5.0", "--host n1:6 --map-by slot -n 6 a", "n1 n1 n1 n1 n1 n1"),
        ("5.0", "--map-by seq --hostfile order a", "n2:0-1 n1:0-1 n2:2-3"),
        ("5.0", "--default-hostfile hosts a", "n1:0-1 n1:2-3 n2:0-1 n2:2-3 n2:4-5"),
        ("5.0", "--host n2:2 -n 1 a : --host n1:2 -n 2 b", "n2:0-1 n1:0-1 n1:2-3"),
        ("5.0", "--host n1 -n 1 a : --host n1 -n 1 b", "n1:0-1 n1:2-3"),
        ("5.0", "--map-by pe-list=1,0:ordered --host n1:4,n2:4 -n 4 a", "n1:2-3 n1:0-1 n2:2-3 n2:0-1"),
        ("5.0", "--map-by ppr:1:socket:PE=2 a", "n1:0-3 n1:4-7"),
        ("5.0", "--map-by ppr:2:package:span --bind-to core a", "n1:0-1 n1:4-5 n1:2-3 n1:6-7"),
        ("5.0", "--map-by :hwtcpus a", "n1:0 n1:1 n1:2 n1:3"),
        ("5.0", "--use-hwthread-cpus a", "n1:0 n1:1 n1:2 n1:3 n1:4 n1:5 n1:6 n1:7"),
        ("5.0", "--mca rmaps_default_mapping_policy :oversubscribe -n 5 a", "n1 n1 n1 n1 n1"),
        ("5.0", "--mca rmaps_base_mapping_policy socket -n 2 a", "n1:0-1 n1:2-3"),
        # The real releases fail these through faults of their own.
        ("4.1", "--host n1:2,n2:2 --nolocal --bind-to none a", "n2 n2"),
        ("4.1", "--map-by ppr:1:numa a", "n1:0-1 n1:4-5"),
        ("4.1", "--map-by seq --hostfile order --bind-to core a", "n2:0-1 n1:0-1 n2:2-3"),
        ("4.1", "--host n1,n2 --rankfile relative a", "n1:0-1 n2:0-1"),
        ("4.1", "--host n1,n2:4 --map-by socket:span --bind-to none a", "n1 n2 n2 n2 n2"),
        ("4.1", "--hostfile capped --oversubscribe -n 4 a", "n1 n2 n2 n2"),
        ("5.0", "--hostfile capped --map-by node:oversubscribe -n 4 a", "n1 n2 n2 n2"),
        ("5.0", "--bind-to core:overload-allowed -n 1 a : -n 1 b", "n1:0-1 n1:2-3"),
        ("5.0", "--map-by pe-list=0,1:ordered -n 1 a : -n 1 b", "n1:0-1 n1:2-3"),
        ("5.0", "--oversubscribe --hostfile single --rankfile relative -n 1 a : -n 1 b", "n1:0-1 n2:0-1"),
        ("5.0", "--host n1:1,n2:3,n3:2 --map-by node --bind-to none a", "n1 n2 n3 n2 n3 n2"),
        ("5.0", "--host n1,n2,n1 --mca rmaps seq --bind-to none a", "n1 n2 n1"),
        ("5.0", "--rankfile ranks a", "n1:0-1 n2:4-7 n2:2-3"),
    ],
)
def test_placements(series, command, expected):
    assert brief(place(series, command, SMALL)) == expected


@pytest.mark.parametrize(
    ("series", "command", "status", "phrase"),
    [
        ("4.1", "--rankfile ranks -n 4 a", 1, "no line for rank 3"),
        ("4.1", "--rankfile relative a", 1, "relative host"),
        ("4.1", "--map-by seq --hostfile order -n 4 a", 1, "a host for each rank"),
        ("4.1", "--rankfile missing-cpu a", 1, "cannot be found on n1"),
        ("4.1", "--host n1 -n 1 a : --host n1 -n 1 b", 1, "already filled"),
        ("4.1", "--npernode x a", 1, "--npernode takes a whole number"),
        ("4.1", "--npersocket 1x a", 1, "--npersocket takes a whole number"),
        ("4.1", "--cpus-per-proc x a", 1, "--cpus-per-proc takes a whole number"),
        ("4.1", "--map-by core:nothing -n 1 a", 1, "modifier is not recognized"),
        ("4.1", "--map-by slot:oversubscribe --nooversubscribe -n 1 a", 1, "Conflicting"),
        ("4.1", "--host n2:6 --map-by slot --bind-to core a", 205, "more processes than cpus"),
        ("4.1", "--map-by slot --bind-to socket --oversubscribe -n 5 a", 1, "more processes than cpus"),
        ("4.1", "--rankfile ranks --map-by core a", 1, "Conflicting"),
        ("4.1", "--bynode --map-by core -n 1 a", 1, "Conflicting"),
        ("4.1", "--rank-by l3cache -n 2 a", 1, "has no l3cache"),
        ("4.1", "--hostfile inverted a", 1, "max_slots is less than slots"),
        ("4.1", "--cpu-list 0 --bind-to cpu-list:ordered -n 3 a", 1, "no available cpus"),
        ("5.0", "--map-by slot:hwtcpus:corecpus -n 1 a", 255, "Conflicting"),
        ("5.0", "--map-by slot:ordered --bind-to package -n 1 a", 251, "Conflicting"),
        ("5.0", "--map-by slot:PE=3 -n 1 a", 213, "may not span packages"),
        ("5.0", "--map-by slot --bind-to l3cache -n 1 a", 213, "has no l3cache"),
        ("5.0", "--host n1 --map-by rankfile:file=relative a", 251, "out of range"),
        ("5.0", "--host n1 --map-by rankfile:file=ranks a", 213, "host n2, which is not allocated"),
        ("5.0", "--host n1:2 -n 1 a : --host +n3 -n 1 b", 250, "out of range"),
        ("5.0", "--host +x a", 250, "not a relative host"),
        ("5.0", "--prtemca rmaps_default_mapping_policy socket a", 213, "directive is not recognized"),
        ("5.0", "-N 3 --map-by hwthread a", 213, "Conflicting"),
        ("4.1", "--hostfile nofile a", 1, "unable to open the hostfile"),
        ("5.0", "--hostfile nofile a", 250, "unable to open the hostfile"),
        ("5.0", "--hostfile twice a", 250, "line 2: the slots of n1 are given more than once"),
        ("5.0", "--rankfile nofile a", 68, "unable to open the rankfile"),
        ("5.0", "--map-by rankfile -n 1 a", 229, "Name the rankfile"),
        ("5.0", "--host n1:2 --nolocal a", 252, "already filled"),
        ("5.0", "--host n1:2,n2:2 a : -n 1 b", 251, "its own -n"),
        ("5.0", "--map-by nothing -n 1 a", 213, "directive is not recognized"),
        ("5.0", "--map-by slot:PE=x -n 1 a", 255, "PE=x"),
        ("5.0", "--map-by core --map-by slot -n 1 a", 213, "more than once"),
        ("5.0", "--cpu-set 0,3 -n 2 a", 213, "spans the packages"),
        ("5.0", "--bind-to hwthread a", 213, "failed to map"),
        ("5.0", "--mca rmaps_base_oversubscribe 1 -n 5 a", 1, "not enough slots"),
    ],
)
def test_refusals(series, command, status, phrase):
    with pytest.raises(HelpError, match=phrase) as refusal:
        place(series, command, SMALL)
    assert refusal.value.status == status


@pytest.mark.parametrize("command", ["--map-by dist a", "--host +e a", "--map-by ppr:1:core,2:socket a"])
def test_what_is_not_modelled_is_refused(command):
    with pytest.raises(NotModelledError):
        place("4.1", command)


@pytest.mark.parametrize(
    "command", ["-n 999999999 --oversubscribe a", "--host n1:999999999 --bind-to none a"]
)
@pytest.mark.parametrize("series", ["4.1", "5.0"])
def test_a_huge_job_is_refused(series, command):
    with pytest.raises(HelpError, match="limit of 65536"):
        place(series, command)


def test_too_many_hosts_are_refused():
    with pytest.raises(HelpError, match="the limit is 4096"):
        place("5.0", f"--host {','.join(f'h{number}' for number in range(4097))} a")


def test_programs_share_the_default_hostfile_of_a_sequence():
    job = place("5.0", "--map-by seq --default-hostfile order --bind-to none -n 1 a : -n 2 b")
    assert [(each.host, each.program) for each in job.placements] == [("n2", 0), ("n1", 1), ("n2", 1)]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ("--oversubscribe -n 2 --cpu-set 4-7 --bind-to core", ["rank: 1 Bound: package[1][core:L4-7]"]),
        ("--oversubscribe -n 2 --map-by package:PE=2:HWTCPUS", ["rank: 1 Bound: package[1][hwt:L8-9]"]),
        (
            "-n 2 --prtemca rmaps_default_mapping_policy slot:PE=2:oversubscribe",
            ["rank: 0 Bound: package[0][core:L0-1]", "rank: 1 Bound: package[0][core:L2-3]"],
        ),
        ("--oversubscribe --map-by ppr:2:socket", ["node: n1\tNum slots: 8\tMax slots: 0\tNum procs: 4"]),
        (
            "--host n1:4 -n 3 --map-by package:PE=2:hwtcpus --display-allocation",
            [
                "    n1: slots=4 max_slots=0 slots_inuse=0 state=UP",
                "BYPACKAGE:NOOVERSUBSCRIBE  Ranking policy: FILL Binding policy: HWTHREAD:IF-SUPPORTED",
                "Cpu set: N/A  PPR: N/A  Cpus-per-rank: 2  Cpu Type: HWT",
            ],
        ),
    ],
)
def test_the_map_of_5_0(options, lines):
    display = place("5.0", f"{options} --do-not-launch --display map true", PRETENDED).display
    assert [line for line in lines if line + "\n" not in display] == []


def test_the_map_of_4_1():
    job = place("4.1", "--host n1:4 -n 2 --display-map --display-allocation a", SMALL)
    assert "\tn1: flags=0x11 slots=4 max_slots=0 slots_inuse=0 state=UP\n" in job.display
    assert "App: 0 Process rank: 1 Bound: socket 0[core 1[hwt 0-1]]:[../BB][../..]\n" in job.display
    assert job.reason == "map by core (default), rank by slot (default), bind to core (default)"


def test_5_0_lists_bindings_that_it_does_not_launch():
    job = place("5.0", "-n 2 --report-bindings --do-not-launch a", SMALL)
    assert job.display.endswith(",1] Node n1 bound to package[0][core:L1]\n")
    assert job.binding_reports == []


def test_a_policy_from_the_parameter_file(tmp_path):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text("rmaps_default_mapping_policy = ppr:2:node\n")
    job = place("5.0", "--host n1:4,n2:4 --bind-to none a", environment={"HOME": str(tmp_path)})
    assert brief(job) == "n1 n1 n2 n2"


def test_a_deprecated_option_works_and_says_so():
    notices = []
    assert brief(place("4.1", "--host n1:2,n2:2 --bynode --bind-to none a", notices=notices)) == "n1 n2 n1 n2"
    assert notices == ["The option --bynode is deprecated. Use --map-by node."]


def test_a_hostfile_as_people_write_it(tmp_path):
    text = "\ufeff# cluster\r\nme@10.7.0.1\tslots = 2  # this node\r\n\r\n"
    text += "n2\r\nn2\r\nn3 max-slots=1\r\nn4\r\n^n4"
    (tmp_path / "typed").write_text(text, newline="")
    job = place("5.0", "--hostfile typed --bind-to none a")
    assert (brief(job), job.slots) == ("n1 n1 n2 n2 n3", 5)
    (tmp_path / "typed").write_text(text, encoding="utf-16")
    with pytest.raises(HelpError, match="not UTF-8"):
        place("5.0", "--hostfile typed a")


@pytest.mark.parametrize("series", ["4.1", "5.0"])
def test_generated_jobs_are_refused_or_placed_soundly(series):
    """Also with their arguments and files damaged, which tries the parsers of directives and files."""
    rng, placed = random.Random(5), 0
    for topologies, jobs in layouts.batches(5, series, 500):
        for job in jobs:
            damage = (lambda text: mutated(rng, text, ":=,-*+^ 07n²")) if rng.random() < 0.5 else str
            for name, text in job.files.items():
                with open(name, "w") as file:
                    file.write(damage(text))
            arguments = [damage(word) if rng.random() < 0.3 else word for word in job.arguments]
            with contextlib.suppress(HelpError):
                assert_sound(place(series, arguments, topologies["n1"], job.environment), topologies["n1"])
                placed += 1
    assert placed > 150


def assert_sound(job, topology):
    assert [each.rank for each in job.placements] == list(range(len(job.placements))) != []
    everything = load(topology).cpus
    for host in {each.host for each in job.placements}:
        here = [each for each in job.placements if each.host == host]
        assert sorted(each.local_rank for each in here) == list(range(len(here)))
        assert all(each.cpus is None or each.cpus <= everything for each in here)
