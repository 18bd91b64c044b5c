"""A forked rank must be indistinguishable from a fresh interpreter, so each program here runs as both."""

import pytest

FRESH = "--mca mpibed_fresh_interpreters 1"
IS_FORKED = "import sys; print('mpibed_runtime.launch.daemon' in sys.modules)"

ITSELF = """
import gc, os, signal, sys
print(sys.argv, sys.path, __name__, globals().get("__file__"), __spec__ and __spec__.name)
print(sorted(globals()), sys.modules["__main__"].__dict__ is globals(), sys.orig_argv[1:])
print(sys.stdout.name, sys.stdout.mode, sys.stdout.encoding, sys.stderr.errors, sys.stdout.line_buffering)
print(repr(sys.stdin.read()), sorted(os.listdir("/dev/fd")), os.environ.get("OPENBLAS_NUM_THREADS"))
print(gc.isenabled(), gc.get_threshold())
print([signal.getsignal(each) for each in (signal.SIGINT, signal.SIGCHLD, signal.SIGTERM, signal.SIGPIPE)])
"""

ENDINGS = {
    "exception": "def f():\n    raise KeyError('x')\nf()",
    "syntax": "x = (",
    "status": "raise SystemExit(259)",
    "message": "import sys; sys.exit('giving up')",
    "interrupt": "raise KeyboardInterrupt",
    "hook": "import sys; sys.excepthook = lambda *error: sys.exit(9); 1 / 0",
    "shutdown": """
        import atexit, threading, helper
        class Loud:
            def __del__(self):
                print("deleted", WORD)
        WORD, loud = "last", Loud()
        atexit.register(print, "atexit")
        main = threading.main_thread()
        threading.Thread(target=lambda: (main.join(), print("thread"))).start()
        unclosed = open("unclosed", "w")
        unclosed.write("kept")
    """,
    "children": """
        import multiprocessing
        def double(x):
            return 2 * x
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(double, [4]))
    """,
}


def both_ways(bed, arguments):
    results = []
    for option in ("", FRESH):
        done = bed.run(f"rm -f unclosed; mpirun -n 1 {option} python {arguments}; echo $?; cat unclosed")
        results.append((done.stdout, done.stderr.partition("-" * 20)[0]))
    return results


@pytest.mark.parametrize("arguments", ["sub/prog.py a 'b c'", "-m sub.prog -c", '-c "$(cat sub/prog.py)" a'])
def test_a_program_sees_the_same_of_itself(bed, arguments):
    bed.write("sub/prog.py", ITSELF)
    forked, fresh = both_ways(bed, arguments)
    assert "__main__" in fresh[0]
    assert forked == fresh


@pytest.mark.parametrize("name", ENDINGS)
def test_a_program_ends_in_the_same_way(bed, name):
    bed.write("prog.py", ENDINGS[name])
    bed.write(
        "helper.py", "class Loud:\n    def __del__(self):\n        print('deleted last')\nloud = Loud()"
    )
    forked, fresh = both_ways(bed, "prog.py")
    assert fresh[0] != "0\n"
    assert forked == fresh


def test_only_what_can_be_imitated_is_forked(bed):
    bed.write("prog.py", f"#!/usr/bin/env python3\n{IS_FORKED}")
    commands = {
        "python3 -u prog.py": True,
        "./prog.py": True,
        "--host n2 python prog.py": True,
        f"{FRESH} python prog.py": False,
        "python -O prog.py": False,
        "-x PYTHONHASHSEED=1 python prog.py": False,
        "sh -c 'python prog.py'": False,
    }
    done = bed.run("\n".join(f"mpirun -n 1 {command}" for command in commands))
    assert dict(zip(commands, (word == "True" for word in done.stdout.split()), strict=True)) == commands


def test_ranks_share_numpy_but_no_random_state(bed):
    bed.write("helper.py", "import os, numpy as np")
    program = """
        import sys
        print("warm", "numpy" in sys.modules)
        import random, helper
        print(random.random(), helper.np.random.rand(), sep="\\n")
    """
    lines = bed.lines("mpirun -n 2 python prog.py", program)
    assert (len(set(lines[:4])), lines[4:]) == (4, ["warm True"] * 2)
    assert bed.lines("""mpirun -n 2 python -c 'import sys; print("numpy" in sys.modules)'""") == ["False"] * 2


@pytest.mark.parametrize(
    "value", ["hash('a')", "list(set(words))", "list({*words})", "list(table.keys() & table.keys())"]
)
def test_a_program_that_depends_on_hashes_gets_a_seed_for_each_rank(bed, value):
    bed.write(
        "helper.py", f"words = [str(n) for n in range(99)]; table = dict.fromkeys(words); value = {value}"
    )
    assert len(set(bed.lines("mpirun -n 3 python prog.py", "import helper; print(helper.value)"))) == 3


def test_a_library_s_sets_differ_between_ranks_too(bed):
    bed.write("lib/words.py", "value = hash('a')")
    script = "PYTHONPATH=lib mpirun -n 2 python prog.py"
    assert len(set(bed.lines(script, "import words; print(words.value)"))) == 2


@pytest.mark.parametrize("ending", ["", "; libc.puts(b''); libc._exit(0)"])
def test_what_c_code_prints_arrives(bed, ending):
    program = f"import ctypes; libc = ctypes.CDLL(None); libc.printf(b'from C;'){ending}"
    assert bed.run("mpirun -n 2 python prog.py", program).stdout.count("from C;") == 2


@pytest.mark.parametrize("launch", ["mpirun -n 2", "PYTHONPATH=$PWD mpirun --host n1,n2", ""])
def test_a_program_s_module_may_have_the_name_of_a_standard_one(bed, launch):
    for name in ("json", "select", "socket", "array"):
        bed.write(f"{name}.py", "WHOSE = 'mine'")
    program = """
        import json, select
        from mpi4py import MPI
        import socket, array
        print(json.WHOSE, select.WHOSE, socket.WHOSE, array.WHOSE, MPI.COMM_WORLD.bcast("sent"))
    """
    assert set(bed.lines(f"{launch} python prog.py", program)) == {"mine mine mine mine sent"}


def test_forked_ranks_find_components_by_their_own_variables(bed):
    programs = "-n 1 python prog.py : -x OMPI_MCA_coll=^adapt -n 1 python prog.py"
    bed.lines(f"mpirun {programs}", "from mpi4py import MPI")
    reasons = [
        {bid.reason for decision in bed.job.decisions[rank] for bid in decision.bids} for rank in (0, 1)
    ]
    assert ["left out by coll=^adapt" in each for each in reasons] == [False, True]
