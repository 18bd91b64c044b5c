"""Seeded clusters, and mpirun command lines for them in the spelling of either series."""

import random
from typing import NamedTuple

from mpibed_runtime.topology import load

PROGRAM = ["sh", "rank.sh"]


class Job(NamedTuple):
    arguments: list[str]
    files: dict[str, str]
    environment: dict[str, str]


def cluster(rng):
    """Return the topology of each of one to four nodes. One cluster in five has nodes that differ."""
    usual, differ = _topology(rng), rng.random() < 0.2
    names = [f"n{number + 1}" for number in range(rng.choice([1, 2, 2, 3, 3, 4]))]
    return {name: _topology(rng) if differ else usual for name in names}


def _topology(rng):
    while True:
        package, numa = f"package:{rng.choice([1, 2, 2, 2, 3, 4])}", f"numa:{rng.choice([1, 1, 2])}"
        levels = [package, numa] if rng.random() < 0.9 else [numa, package]
        levels += rng.choice([[], ["l3:1"], ["l3:1"], ["l3:2"], ["l3:1", "l2:2"], ["l3:1", "l2:2", "l1:1"]])
        threads = rng.choice([1, 1, 2, 2, 4])
        text = " ".join([*levels, f"core:{rng.choice([1, 2, 2, 3, 4, 6])}", f"pu:{threads}"])
        cores = len(load(text).cores)
        if 2 <= cores <= 24:
            # Linux usually numbers the first thread of every core before any second one.
            return text + (f"(indexes={threads}*{cores}:1*{threads})" if rng.random() < 0.3 else "")


def job(rng, series, topologies):
    return _Generator(rng, series, topologies).job()


class _Generator:
    def __init__(self, rng, series, topologies):
        self.rng, self.old = rng, series == "4.1"
        self.cores = {name: len(load(text).cores) for name, text in topologies.items()}
        self.package = "socket" if self.old or rng.random() < 0.2 else "package"
        caches = [
            f"{name}cache" for name in ("l3", "l2", "l1") if name in topologies["n1"] or self.chance(0.05)
        ]
        self.levels = [self.package, self.package, "numa", "core", "core", "hwthread", *caches]
        self.files, self.environment = {}, {}

    def chance(self, probability):
        return self.rng.random() < probability

    def job(self):
        hosts, slots = self.hosts()
        style = self.rng.choices(
            [self.policies, self.older_options, self.rankfile, self.sequence], [16, 3, 1, 1]
        )[0]
        options, counted = style(list(slots))
        total = sum(slots.values())
        ranks = counted or self.rng.choice([2, total, self.rng.randint(1, total), self.rng.randint(1, total)])
        ranks += self.rng.randint(1, 4) if self.chance(0.06) else 0
        if self.chance(0.6 if ranks > total else 0.04):
            options.append("--oversubscribe")
        options += [flag for flag in ("--use-hwthread-cpus", "--nolocal") if self.chance(0.04)]
        if ranks > 1 and self.chance(0.12):
            first = self.rng.randint(1, ranks - 1)
            own_hosts = hosts if self.chance(0.3) else []
            programs = ["-n", str(first), *PROGRAM, ":", *own_hosts, "-n", str(ranks - first), *PROGRAM]
        elif self.chance(0.6 if any("ppr" in word or "per" in word for word in options) else 0.1):
            programs = PROGRAM
        else:
            programs = ["-n", str(ranks), *PROGRAM]
        return Job(["--report-bindings", *hosts, *options, *programs], self.files, self.environment)

    def hosts(self):
        names = list(self.cores)
        if self.chance(0.25):
            names = self.rng.sample(names, self.rng.randint(1, len(names)))
        if self.chance(0.08):
            return [], {"n1": self.cores["n1"]}
        usual, uneven = self.rng.choice([None, None, 1, 2, 3, 4, 6, 8]), self.chance(0.25)
        slots = {name: self.rng.randint(1, 6) if uneven else usual or self.cores[name] for name in names}
        if self.chance(0.7):
            entries = [f"{name}:{count}" for name, count in slots.items()]
            if self.chance(0.1):
                entries = [name for name, count in slots.items() for _ in range(count)]
            return ["--host", ",".join(entries)], slots
        lines = [
            name if count == self.cores[name] else f"{name} slots={count}" for name, count in slots.items()
        ]
        if self.chance(0.15):
            lines[0] = f"{names[0]} slots={slots[names[0]]} max_slots={slots[names[0]] + 1}"
        self.files["hosts"] = "".join(f"{line}\n" for line in lines)
        return ["--hostfile", "hosts"], slots

    def policies(self, _names):
        options = []
        for name, value, variables in (
            (
                "--map-by",
                self.chance(0.8) and self.mapping(),
                ("rmaps_base_mapping", "rmaps_default_mapping"),
            ),
            (
                "--rank-by",
                self.chance(0.3) and self.ranking(),
                ("rmaps_base_ranking", "rmaps_default_ranking"),
            ),
            (
                "--bind-to",
                self.chance(0.5) and self.binding(),
                ("hwloc_base_binding", "hwloc_default_binding"),
            ),
        ):
            if value and self.chance(0.08):
                variable = f"OMPI_MCA_{variables[0]}" if self.old else f"PRTE_MCA_{variables[1]}"
                self.environment[f"{variable}_policy"] = value
            elif value:
                options += [name, value]
        return options, None

    def mapping(self):
        pattern = f"ppr:{self.rng.choice([1, 1, 2, 2, 3])}:{self.rng.choice(['node', 'node', *self.levels])}"
        base = self.rng.choice(["slot", "node", pattern, pattern, *self.rng.choices(self.levels, k=4)])
        chances = {f"PE={self.rng.choice([1, 2, 2, 2, 3, 4])}": 0.2, "span": 0.12, "oversubscribe": 0.06}
        chances |= {} if self.old else {"hwtcpus": 0.1, "nolocal": 0.02}
        modifiers = ("," if self.old else ":").join(
            word for word, odds in chances.items() if self.chance(odds)
        )
        return f"{base}:{modifiers}" if modifiers else base

    def ranking(self):
        if not self.old:
            return self.rng.choice(["slot", "node", "fill", "span"])
        by_object = self.rng.choice(self.levels) + self.rng.choice(["", "", ":span", ":fill"])
        return self.rng.choice(["slot", "node", by_object, by_object])

    def binding(self):
        level = self.rng.choice(
            ["none", "core", "core", self.rng.choice(self.levels), self.rng.choice(self.levels)]
        )
        return level + (":overload-allowed" if level != "none" and self.chance(0.15) else "")

    def older_options(self, _names):
        count = str(self.rng.randint(1, 3))
        first = self.rng.randrange(self.cores["n1"] - 1)
        cpus = self.rng.choice([f"{first}-{first + 1}", f"{first},{first + 1}", f"{first + 1},{first}"])
        ordered = ["--cpu-list", cpus, "--bind-to", "cpu-list:ordered"]
        choices = [["-N", count], ["--npernode", count], ["--npersocket", count], ["--pernode"], ["--bynode"]]
        choices += [
            ["--cpus-per-proc", count],
            ["--cpu-set", cpus],
            ["-N", count, "--map-by", self.mapping()],
        ]
        options = self.rng.choice(
            [*choices, ordered if self.old else ["--map-by", f"pe-list={cpus}:ordered"]]
        )
        if "--bind-to" not in options and self.chance(0.3):
            options += ["--bind-to", self.binding()]
        return options, self.rng.randint(1, 4) if self.chance(0.6) else None

    def rankfile(self, names):
        lines, ranks = [], self.rng.randint(1, 4)
        for rank in range(ranks):
            name = self.rng.choice(names)
            core = self.rng.randrange(self.cores[name])
            slot = self.rng.choice(
                [core, core, core, f"{core}-{core + 1}", f"0:{core % 2}", "0:*", f"0,{core}"]
            )
            lines.append(
                f"rank {rank}={f'+n{names.index(name)}' if self.chance(0.1) else name} slot={slot}\n"
            )
        self.files["ranks"] = "".join(lines)
        if self.old or self.chance(0.3):
            return ["--rankfile", "ranks"], ranks
        return ["--map-by", "rankfile:file=ranks"], ranks

    def sequence(self, names):
        options = self.rng.choice([["--map-by", "seq"], ["--mca", "rmaps", "seq"]])
        if not self.old and self.chance(0.6):
            names = self.rng.choices(names, k=4)
            self.files["order"] = "".join(f"{name}\n" for name in names)
            options = ["--map-by", "seq:file=order"]
        return options + (["--bind-to", self.binding()] if self.chance(0.4) else []), len(names)


def batches(seed, series, count, size=10):
    """Yield clusters, each with `size` jobs, until there are `count` jobs."""
    for number in range(-(-count // size)):
        rng = random.Random(f"{seed} {series} {number}")
        topologies = cluster(rng)
        yield topologies, [job(rng, series, topologies) for _ in range(min(size, count - number * size))]
