"""Measure what the harness adds to a case, against a bare pytest test that starts `bash -c true`.

    python tests/benchmarks/case_cost.py [ROUNDS]

The commands alternate, and each figure is the least of the rounds. The cost of one case or test is the
difference between 1,000 and 100 of them, so start-up does not count.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

FEW, MANY = 100, 1000
CASE = "title: trivial\nrun: 'true'\nexpect: {}\n"
TESTS = """
import subprocess
import pytest

@pytest.mark.parametrize("number", range({count}))
def test_trivial(number):
    subprocess.run(["bash", "-c", "true"], check=True)
"""
COMMANDS = {
    "mpibed run": ["mpibed", "run", "cases", "--backend", "local"],
    "bare pytest": ["pytest", "-q", "test_bare.py"],
}


def write(folder, count):
    (folder / "cases").mkdir(parents=True)
    for number in range(count):
        (folder / "cases" / f"case{number}.yaml").write_text(CASE)
    (folder / "test_bare.py").write_text(TESTS.format(count=count))


def seconds(command, folder):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", *command], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def main(rounds):
    times = {(name, count): [] for count in (FEW, MANY) for name in COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        for count in (FEW, MANY):
            write(Path(scratch, str(count)), count)
        for _ in range(rounds):
            for (name, count), taken in times.items():
                taken.append(seconds(COMMANDS[name], Path(scratch, str(count))))
    each = {}
    for name in COMMANDS:
        few, many = min(times[name, FEW]), min(times[name, MANY])
        each[name] = (many - few) / (MANY - FEW)
        print(f"{name}: {few:.2f} s for {FEW}, {many:.2f} s for {MANY} ({many / few:.1f} times as long)")
    ours, bare = each.values()
    print(f"a case costs {ours * 1000:.1f} ms, {ours / bare:.1f} times a bare test's {bare * 1000:.1f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
