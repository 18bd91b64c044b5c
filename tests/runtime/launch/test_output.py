"""Output and input."""

import re

import pytest


def test_lines_stay_whole(bed):
    program = """
        import os
        letter = os.environ["OMPI_COMM_WORLD_RANK"].encode()
        for _ in range(20):
            for _ in range(100):
                os.write(1, letter * 999)
            os.write(1, b"\\n")
    """
    assert bed.lines("mpirun --host n1:2,n2:2 python prog.py", program) == [
        letter * 99900 for letter in "0123" for _ in range(20)
    ]


def test_bytes_pass_unchanged(bed):
    bed.run("head -c 300000 /dev/urandom >in; mpirun --host n2 cat <in >out")
    assert (bed.home / "out").read_bytes() == (bed.home / "in").read_bytes()


@pytest.mark.parametrize(("series", "gap"), [("4.1", ""), ("5.0", " ")])
def test_tags(bed, series, gap):
    done = bed.run("mpirun -n 1 --tag-output sh -c 'echo a; echo b >&2; printf c'", MPIBED_SERIES=series)
    assert done.stdout == f"[1,0]<stdout>:{gap}a\n[1,0]<stdout>:{gap}c\n"
    assert done.stderr == f"[1,0]<stderr>:{gap}b\n"


def test_timestamps_and_merging(bed):
    done = bed.run("mpirun -n 1 --timestamp-output --merge-stderr-to-stdout sh -c 'echo b >&2'")
    assert re.fullmatch(r"\[.* \d\d:\d\d:\d\d .*\]<stdout>: b\n", done.stdout)


@pytest.mark.parametrize(
    ("option", "readers"), [("", "0"), ("--stdin 1", "1"), ("--stdin all", "01"), ("--stdin none", "")]
)
def test_input_goes_to_the_chosen_ranks(bed, option, readers):
    command = f"echo word | mpirun {option} --host n1,n2 sh -c 'sed s/^/$OMPI_COMM_WORLD_RANK/'"
    assert bed.lines(command) == [f"{rank}word" for rank in readers]


def test_input_that_is_endless_closed_or_for_no_rank(bed):
    assert bed.lines("yes | mpirun -n 2 head -n 1") == ["y"]
    assert bed.lines("mpirun -n 1 sh -c 'cat; echo done' <&-") == ["done"]
    assert "a rank from 0 to 1" in bed.run("mpirun -n 2 --stdin 2 true").stderr


def test_the_job_ends_when_nobody_reads_its_output(bed):
    assert bed.lines("mpirun -n 2 yes | head -n 1") == ["y"]
    bed.assert_nothing_is_left()


def test_binding_reports_go_to_standard_error(bed):
    done = bed.run("mpirun --host n1,n2 --report-bindings true")
    assert re.search(r"^\[n2:\d+\] Rank 1 bound to package\[0\]", done.stderr, re.MULTILINE)
