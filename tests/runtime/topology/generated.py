"""Seeded topologies for property tests."""

from mpibed_runtime.topology import NicSpec, load


def synthetic_text(rng):
    outer = [f"{name}:{rng.randint(1, 3)}" for name in ("package", "die") if rng.random() < 0.7]
    inner = [f"{name}:{rng.randint(1, 2)}" for name in ("l3", "l2", "l1", "core") if rng.random() < 0.7]
    memory = rng.choice([[], [f"numa:{rng.randint(1, 2)}"], ["[numa]"], ["[numa]", "[numa]"]])
    at, threads = rng.randint(0, len(outer)), rng.randint(1, 3)
    text = " ".join([*outer[:at], *memory, *outer[at:], *inner, f"pu:{threads}"])
    others = len(load(text).pus) // threads
    return text + (f"(indexes={threads}*{others}:1*{threads})" if rng.random() < 0.4 else "")


def with_random_nics(rng, topology):
    places = [None, *range(len(topology.numa_nodes))]
    nics = [NicSpec(f"hs{n}", rng.choice(places), f"02:00:00:00:00:0{n}") for n in range(rng.randint(1, 4))]
    return topology.with_nics(nics)


def mutated(rng, text, alphabet):
    """Return the text with a few characters replaced, dropped or added."""
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", *alphabet]) + text[at + rng.randint(0, 2) :]
    return text
