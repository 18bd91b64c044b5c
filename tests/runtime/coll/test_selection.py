"""The rules of coll selection, HAN's communicators and UCC's enable, as a job's facts show them."""

import re

import pytest

from mpibed_runtime.coll.base.select import Preference

PRELUDE = """\
from array import array
from mpi4py import MPI

world = MPI.COMM_WORLD
one, many = array("i", [1]), array("i", [0] * world.size)

def prefer(value):
    return world.Dup(MPI.Info.Create({"ompi_comm_coll_preference": value}))
"""
ALLREDUCE = "world.Allreduce(one[:], one); assert one[0] == world.size"
UCC = "--mca coll_ucc_enable 1"
UCC_REPORT = f"{UCC} --mca coll libnbc,basic,han,ucc --mca coll_han_priority 60 --mca coll_ucc_priority 50"
UCC_ERROR = "mca_coll_ucc_module_enable() mca_coll_ucc_save_coll_handlers failed"


@pytest.fixture
def job(mpi):
    def run(options, program="", hosts="n1:2,n2:2", files=None, **settings):
        script = f"mpirun --host {hosts} --bind-to none {options} python -m mpi4py prog.py"
        return mpi(script, {"prog.py": PRELUDE + program, **(files or {})}, {"nodes": 2}, **settings)

    return run


def enabled(run):
    return {label: " ".join(comm["enabled"]) for label, comm in run.ranks[0]["comms"].items()}


def bids(run, subject):
    decision = next(each for each in run.decisions if (each.framework, each.subject) == ("coll", subject))
    return {bid.component: (bid.priority, bid.reason) for bid in decision.bids}


@pytest.mark.parametrize(
    ("value", "preferred", "excluded"),
    [
        ("sm,^han", ["sm"], ["han"]),
        ("a,,b", ["a", "b"], []),
        ("tuned,^han,sm", ["tuned"], ["han", "sm"]),
        ("tuned,^han,^sm", ["tuned"], ["han", "^sm"]),
        ("", [], []),
    ],
)
def test_preference_syntax(value, preferred, excluded):
    assert Preference.parse(value) == (preferred, excluded)


def test_preferences_reorder_and_exclude(job):
    values = ["sm,^han", "basic,adapt", "tuned,^han,sm", "basic,^tuned,^libnbc", "unknown,han"]
    run = job("", f"for value in {values}: prefer(value)", hosts="n1:2")
    assert enabled(run) == {
        "world": "basic libnbc tuned",
        "self": "basic libnbc self",
        "1": "basic libnbc tuned sm",
        "2": "libnbc tuned adapt basic",
        "3": "basic libnbc tuned",
        "4": "libnbc basic",
        "5": "basic libnbc tuned",
    }
    comms = run.ranks[0]["comms"]
    assert [comms[label]["failed"] for label in ("world", "3")] == [["adapt", "sm"], ["adapt"]]
    slots = ("allreduce", "allgather", "scan", "iallreduce", "bcast_init")
    assert [comms["1"]["coll"][slot] for slot in slots] == ["sm", "tuned", "basic", "libnbc", "libnbc"]


def test_every_candidate_has_a_bid_and_a_reason(job):
    options = "--mca coll ^adapt --mca coll_tuned_priority -5 --mca coll_basic_priority 250"
    assert bids(job(options, hosts="n1:2"), "world") == {
        "adapt": (None, "left out by coll=^adapt"),
        "basic": (100, "blocking collectives, on any communicator"),
        "han": (None, "comm has only local processes"),
        "inter": (None, "not an intercommunicator"),
        "libnbc": (10, "nonblocking collectives, on any communicator"),
        "self": (None, "the communicator has other ranks"),
        "sm": (0, "its enable failed: no underlying reduce"),
        "tuned": (-5, "a negative priority drops out"),
        "ucc": (None, "coll_ucc_enable is 0 (default)"),
    }


@pytest.mark.parametrize(("series", "word"), [("4.1", "COMMUNICATOR"), ("5.0", "COMM")])
def test_verbose_lines(job, series, word):
    run = job("--mca coll_base_verbose 10", "prefer('sm,^han')", hosts="n1:2", target=f"python@{series}")
    assert set(re.findall(r"^\[n1:\d+\] (.*)", run.stderr, re.MULTILINE)) >= {
        "coll:base:comm_select: new communicator: MPI_COMM_WORLD (cid 0)",
        f"coll:base:comm_select: new communicator: MPI {word} 3 DUP FROM 0 (cid 3)",
        "coll:base:comm_select: component available: tuned, priority: 30",
        "coll:base:comm_select: component not available: han",
        "coll:base:comm_select: component disqualified: han (due to communicator info key)",
        "coll:base:comm_select: selecting          sm, priority   0, Disabled",
        "coll:base:comm_select: selecting          sm, priority   0, Enabled",
        "coll:han:comm_query (0/MPI_COMM_WORLD): comm has only local processes; disqualifying myself",
        "coll:han:comm_query (1/MPI_COMM_SELF): comm is too small; disqualifying myself",
    }


def test_a_later_communicator_with_an_empty_slot_is_an_error_that_the_program_can_catch(job):
    program = "try: prefer('^libnbc')\nexcept MPI.Exception: print('caught')\nworld.Dup().Barrier()"
    run = job("", program, hosts="n1:2")
    assert run.stdout == "caught\n" * 2
    assert "could be used for iallgather on a new" in run.stderr


@pytest.mark.parametrize(
    ("options", "calls", "made"),
    [
        ("", "", 0),
        ("", ALLREDUCE, 4),
        ("", "world.Barrier(); world.Allgather(one, many); world.Gather(one, many)", 2),
        ("", "world.Bcast(one); world.Reduce(one[:], one); world.Scatter(many, one); world.Barrier()", 6),
        ("--mca coll_han_use_simple_allreduce 1", ALLREDUCE, 2),
        ("--mca coll_han_allreduce_dynamic_global_communicator_module 1", ALLREDUCE, 0),
        ("", "world.Allreduce(one[:], one, MPI.Op.Create(lambda *_: None, commute=False))", 0),
        ("-n 2 --map-by node", ALLREDUCE, 0),
    ],
)
def test_han_makes_its_communicators_when_it_needs_them(job, options, calls, made):
    run = job(options, calls)
    assert run.ranks[0]["comms"]["world"]["coll"]["allreduce"] == "han"
    assert list(enabled(run)) == ["world", "self", *map(str, range(1, made + 1))]


@pytest.mark.parametrize(
    ("series", "base", "plain"), [("4.1", "libnbc basic", "tuned"), ("5.0", "basic libnbc", "tuned han")]
)
def test_the_preferences_of_hans_communicators(job, series, base, plain):
    run = job("--mca coll_han_priority 100", f"{ALLREDUCE}; world.Barrier()", target=f"python@{series}")
    assert [enabled(run)[label] for label in "123456"] == [
        f"{base} tuned",
        f"{base} tuned sm",
        "basic tuned libnbc",
        f"{base} tuned adapt",
        f"{base} {plain}",
        f"{base} {plain}",
    ]


@pytest.mark.parametrize(
    ("target", "up", "errors"),
    [
        ("python", ["basic ucc libnbc", "basic libnbc ucc"], 0),
        ("python+ucc-needs-all-fallbacks", ["basic libnbc", "basic libnbc"], 4),
        ("python+ucc-error-silenced", ["basic libnbc", "basic libnbc"], 0),
    ],
)
def test_ucc_under_han(job, target, up, errors):
    run = job(UCC_REPORT, ALLREDUCE, target=target)
    low = ["basic libnbc ucc"] * 2
    assert [enabled(run)[label] for label in ("world", *"1234")] == ["basic libnbc ucc han", *low, *up]
    assert run.stderr.count(UCC_ERROR) == errors


@pytest.mark.parametrize(
    ("options", "fails"),
    [
        ("", False),
        ("--mca coll_ucc_priority 9", True),
        ("--mca coll_base_discovery_order basic,ucc,libnbc", True),
        ("--mca coll_base_discovery_order basic,ucc,libnbc --mca coll_ucc_priority 11", False),
        ("--mca coll_ucc_priority 9 --mca coll_ucc_np 3", False),
    ],
)
def test_what_else_puts_ucc_before_its_fallbacks(job, options, fails):
    run = job(f"{UCC} {options}", ALLREDUCE, hosts="n1:2", target="python+ucc-needs-all-fallbacks")
    assert (UCC_ERROR in run.stderr) == ("ucc" in run.ranks[0]["comms"]["world"]["failed"]) == fails


def test_ucc_reports_a_missing_fallback_only_when_it_needs_one(job):
    program = f"""{ALLREDUCE}
try:
    world.Allreduce(one[:], one, MPI.Op.Create(lambda *_: None, commute=False))
except MPI.Exception as error:
    print(error.Get_error_class() == MPI.ERR_UNSUPPORTED_OPERATION)
"""
    # The plug-in fills the table after ucc, but leaves allreduce to it.
    plug_in = """
from mpibed_runtime.coll.base.component import Offer
from mpibed_runtime.coll.basic import Basic

class COMPONENT(Basic):
    def comm_query(self, comm):
        module = super().comm_query(comm).module
        slots = {name: slot for name, slot in module.slots().items() if name != "allreduce"}
        module.slots = lambda: slots
        return Offer(20, module)
"""
    options = f"{UCC} --mca coll ucc,libnbc,self,rest --mca mca_base_component_path $PWD"
    assert job(options, program, "n1:2", {"mca_coll_rest.py": plug_in}).stdout == "True\n" * 2


def test_sm_leaves_an_item_larger_than_its_area_to_the_module_before_it(job):
    program = """
def add_ends(source, target, _):
    memoryview(target)[-1] += memoryview(source)[-1]

huge, data = MPI.BYTE.Create_contiguous(200_000).Commit(), bytearray([1]) * 200_000
world.Allreduce(MPI.IN_PLACE, [data, 1, huge], MPI.Op.Create(add_ends, commute=True))
print(data[-1])
"""
    assert job("--mca coll_sm_priority 90", program, "n1:3").stdout == "3\n" * 3


def test_the_life_cycle_of_a_plug_in(job):
    plug_in = """
from mpibed_runtime.coll.base.component import Component, Declined, Module, Offer

class Loud(Module):
    def module_enable(self):
        print("enable", self.comm.name)
        self.keep_previous("barrier")

    def barrier(self):
        print("barrier")
        self.previous["barrier"]()

class COMPONENT(Component):
    def open(self):
        self.process.pmix.put("greeting", "hello")

    def init_query(self):
        print("init_query", self.process.pmix.get(1, "greeting"))

    def comm_query(self, comm):
        if comm.size == 1:
            raise Declined("alone")
        return Offer(90, Loud(comm))
"""
    shy = re.sub(r'print\("init_query".*', 'raise Declined("no device")', plug_in)
    files = {"mca_coll_loud.py": plug_in, "mca_coll_shy.py": shy}
    run = job("--tag-output --mca mca_base_component_path $PWD", "world.Barrier()", "n1:2", files)
    assert re.findall(r",0\]<stdout>: ?(.*)", run.stdout) == [
        "init_query hello",
        "enable MPI_COMM_WORLD",
        "barrier",
    ]
    assert run.ranks[0]["comms"]["world"]["coll"]["barrier"] == "loud"
    assert [bids(run, "self")[name] for name in ("loud", "shy")] == [(None, "alone"), (None, "no device")]


@pytest.mark.parametrize("hosts", ["n1:4", "n1:2,n2:2"])
def test_a_hang_report_names_the_outermost_collective_and_its_root(job, hosts):
    program = "world.Bcast(one)\nworld.Bcast(one, root=(world.rank + 1) % 4)"
    run = job("", program, hosts, check=False)
    assert run.hang
    assert re.search(r"(?i)bcast.*root.1", run.stderr), run.stderr
