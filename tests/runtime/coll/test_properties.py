"""Every component against a plain reference. `programs/properties.py` draws the inputs."""

import re
from pathlib import Path

import pytest

from mpibed_runtime.coll.tuned.catalogue import ALGORITHMS

PROGRAM = (Path(__file__).parent / "programs" / "properties.py").read_text()
SMALL_SEGMENTS = {f"coll_han_{name}_segsize": 500 for name in ("allreduce", "bcast", "reduce")}
SECOND_MODULES = {
    f"coll_han_{name}_{level}_module": 1
    for name in ("allreduce", "bcast", "reduce", "scatter")
    for level in ("low", "up")
}
SIMPLE = {f"coll_han_use_simple_{name}": 1 for name in ("allreduce", "bcast", "reduce", "scatter")}
ADAPT_SEGMENTS = {"coll_adapt_bcast_segment_size": 300, "coll_adapt_reduce_segment_size": 302}

# name: (hosts, rounds, preferences, variables, the components that must have served an allreduce or a reduce)
JOBS = {
    "one node": ("n1:5", 4, "basic,libnbc tuned sm adapt ucc", ADAPT_SEGMENTS, "basic tuned sm adapt ucc"),
    "few ranks": ("n1:2", 14, "basic tuned self sm", {}, "basic tuned self sm inter"),
    "many ranks": ("n1:11", 3, "tuned", {}, "tuned inter"),
    "han": ("n1:3,n2:3 --map-by node", 9, "han", SMALL_SEGMENTS, "han"),
    "han, uneven": ("n1:1,n2:3,n3:2", 3, "han", {}, "han"),
    "han over sm and adapt": ("n1:2,n2:2,n3:2", 5, "han", SMALL_SEGMENTS | SECOND_MODULES, "han sm adapt"),
    "han, simple": ("n1:2,n2:2", 5, "han", SIMPLE | {"coll_han_use_simple_gather": 0}, "han"),
}


@pytest.mark.parametrize("name", JOBS)
def test_components_agree_with_the_reference(mpi, name):
    hosts, rounds, preferences, variables, serving = JOBS[name]
    options = " ".join(f"--mca {variable} {value}" for variable, value in variables.items())
    run = mpi(
        f"mpirun --host {hosts} --bind-to none --mca coll_ucc_enable 1 --mca coll_ucc_priority 0 {options} "
        f"python -m mpi4py properties.py {len(name)} {rounds} {preferences}",
        files={"properties.py": PROGRAM},
        cluster={"nodes": 3},
    )
    assert run.stdout == "all agree\n"
    providers = {comm["coll"]["reduce"] for facts in run.ranks for comm in facts["comms"].values()}
    assert providers >= set(serving.split())


@pytest.mark.parametrize("number", [1, 2, 4, 9])
def test_forced_algorithms_agree_with_the_reference(mpi, number):
    """test_algorithms.py has the algorithms one by one. Here they meet datatypes, transports and HAN."""
    usable = {
        operation: [name for name in table if name != "two_proc"] for operation, table in ALGORITHMS.items()
    }
    forced = {operation: names[min(number, len(names)) - 1] for operation, names in usable.items()}
    options = " ".join(f"--mca coll_tuned_{operation}_algorithm {name}" for operation, name in forced.items())
    run = mpi(
        "mpirun --host n1:3,n2:3 --bind-to none -x ONLY_COMMUTATIVE=1 --mca coll_tuned_use_dynamic_rules 1 "
        f"--mca coll_tuned_verbose 1 {options} python -m mpi4py properties.py {number} 3 tuned han",
        files={"properties.py": PROGRAM},
        cluster={"nodes": 2},
    )
    assert run.stdout == "all agree\n"
    assert set(re.findall(r"coll:tuned: (\w+) of .*: \d (\S+) \(forced\)", run.stderr)) == set(forced.items())
