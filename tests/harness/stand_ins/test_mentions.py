"""Which stand-ins a script asks for, and where."""

from pathlib import PurePosixPath

import pytest

from mpibed.stand_ins.mentions import mentions


def found(script, **files):
    named = {PurePosixPath(name.replace("_dot_", ".")): text for name, text in files.items()}
    return {mention.name: mention.in_home for mention in mentions(script, named)}


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("mpirun -n 2 osu_bw -m 8", {"osu_bw": None}),
        ("mpirun ./hello_c; mpirun examples/ring_c", {"hello_c": "./hello_c", "ring_c": "examples/ring_c"}),
        ('mpirun "$HOME/osu/osu_bw" : ~/osu_bibw', {"osu_bw": "./osu/osu_bw", "osu_bibw": "./osu_bibw"}),
        ("mpirun /opt/osu_bw : ../ring_c : $DIR/hello_c", dict.fromkeys(["osu_bw", "ring_c", "hello_c"])),
        ("cd /tmp && mpirun ./hello_c", {"hello_c": None}),
        ("for x in latency bw; do mpirun ./osu_get_$x; done", None),
        ("mpirun python my_osu_bw osu_bw.py osu_bw/x  # like osu_latency", {}),
        ("mpirun a.out > logs/osu_bw 2>osu_bibw | tee ring_c", {}),
        ("mpicc bench.c -o bin/osu_bw && mpirun bin/osu_bw", {}),
    ],
)
def test_in_a_script(script, wanted):
    gets = {name: f"./{name}" for name in ("osu_get_latency", "osu_get_bw", "osu_get_acc_latency")}
    assert found(script) == (gets if wanted is None else wanted)


def test_in_the_files():
    assert found("bash job.sh", job_dot_sh="mpirun osu_bw", a_dot_c="/* as osu_bibw */") == {"osu_bw": None}
    assert found("python d.py", d_dot_py=b"run(['mpirun', './ring_c'])") == {"ring_c": "./ring_c"}


@pytest.mark.parametrize("files", [{"osu_bw": ""}, {"osu_bw_dot_c": ""}, {"Makefile": "osu_bw: bench.o"}])
def test_a_program_of_the_case_wins(files):
    assert found("mpirun osu_bw", **files) == {}
