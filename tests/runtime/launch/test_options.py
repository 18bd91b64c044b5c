import random
import shlex

import pytest

from mpibed_runtime.launch.options import NotModelledError, named_hosts, parse, scan
from mpibed_runtime.launch.options.table import spellings
from mpibed_runtime.mca.help import HelpError
from mpibed_runtime.series import SERIES


def parsed(series, command):
    return parse(shlex.split(command), SERIES[series])


@pytest.mark.parametrize("series", SERIES)
def test_several_programs_each_keep_their_own_options(series):
    options = parsed(
        series,
        "--tag-output -np 2 -host a:2 -H b -x A=1 -x B --mca btl ^openib --mca opal_signal '' ./ocean -n 9 "
        ": -c 1 --machinefile nodes --wd /tmp --timeout 5 --tune x,y ./air --steps 5",
    )
    ocean, air = options.programs
    assert (ocean.argv, ocean.ranks, ocean.hosts) == (("./ocean", "-n", "9"), 2, ("a:2", "b"))
    assert (ocean.exports, air.exports) == (("A=1", "B"), ())
    assert (air.argv, air.ranks, air.hostfile, air.directory) == (
        ("./air", "--steps", "5"),
        1,
        "nodes",
        "/tmp",
    )
    assert options.mca == {"btl": "^openib", "opal_signal": ""}
    assert (options.tag_output, options.timeout, options.tune) == (True, 5, ("x", "y"))


def test_spellings_of_5_0():
    options = parsed(
        "5.0",
        "--np=2 --oversub --prtemca plm_ssh_args '-p 2200' --pmixmca gds hash --display map,alloc,bind "
        "--output tag,timestamp --runtime-options donotlaunch,timeout=7 -- -program",
    )
    assert (options.programs[0].ranks, options.programs[0].argv) == (2, ("-program",))
    assert (options.launcher_mca, options.pmix_mca) == ({"plm_ssh_args": "-p 2200"}, {"gds": "hash"})
    assert options.displays == {"map", "allocation", "bind"}
    assert (options.tag_output, options.timestamp_output, options.do_not_launch) == (True, True, True)
    assert (options.timeout, options.value("oversubscribe"), options.value("nolocal")) == (7, "", None)


@pytest.mark.parametrize(
    ("series", "command", "status", "phrase"),
    [
        ("4.1", "--display map x", 1, 'unknown option "--display"'),
        ("4.1", "--np=2 x", 1, "unknown option"),
        ("4.1", "--mca a 1 --mca a 2 x", 1, "listed multiple times"),
        ("4.1", "-n two x", 1, "whole number"),
        ("4.1", "-n 2", 1, "No executable"),
        ("5.0", "-n 2", 243, "No executable"),
        ("5.0", "--bind-to-socket x", 213, "unrecognized option"),
        ("5.0", "--mca a", 213, "takes 2 value"),
        ("5.0", "-n -1 x", 250, "negative number"),
        ("5.0", "--display nothing x", 213, "Valid directives: allocation, map"),
    ],
)
def test_refusals_have_the_real_exit_status(series, command, status, phrase):
    with pytest.raises(HelpError, match=phrase) as refusal:
        parsed(series, command)
    assert refusal.value.status == status


@pytest.mark.parametrize("option", ["--xterm 0", "--with-ft ulfm", "--display topo", "--output xml"])
def test_what_is_not_modelled_is_refused_by_name(option):
    with pytest.raises(NotModelledError) as refusal:
        parsed("5.0", f"{option} x")
    assert option.split()[0] in refusal.value.what


def test_an_application_file_has_one_program_on_each_line(tmp_path):
    (tmp_path / "app").write_text("\ufeff# two programs\r\n-n 2 a 1\r\n\r\n-np 1 -H n2 b\r\n")
    programs = parsed("4.1", f"--oversubscribe --app {tmp_path}/app").programs
    assert [(each.argv, each.ranks, each.hosts) for each in programs] == [
        (("a", "1"), 2, ()),
        (("b",), 1, ("n2",)),
    ]


def test_scan_gives_positions_in_either_series_even_for_what_is_not_modelled():
    argv = shlex.split("-rf ranks --with-ft ulfm --what --prtemca a -b -H n1:2,n2 x -n : --np=1 y")
    first, second = scan(argv)
    assert [(each.name, argv[each.start : each.stop]) for each in first.options] == [
        ("rankfile", ["-rf", "ranks"]),
        ("with-ft", ["--with-ft", "ulfm"]),
        ("what", ["--what"]),
        ("prtemca", ["--prtemca", "a", "-b"]),
        ("host", ["-H", "n1:2,n2"]),
    ]
    assert (argv[first.start : first.stop], second.values("np")) == (["x", "-n"], ["1"])


def test_named_hosts():
    assert named_hosts(["a:2,b,a", "c:*,d:0"]) == {"a": 3, "b": 1, "c": None, "d": 0}
    for bad in ("a:two", "a:", ":2", "a:-1"):
        with pytest.raises(HelpError, match="NAME:SLOTS"):
            named_hosts([bad])


@pytest.mark.parametrize("series", SERIES)
def test_any_words_are_covered_by_scan_and_parsed_or_refused(series):
    rng = random.Random(4)
    known = [
        f"--{name}" for name, spec in spellings(SERIES[series].placement.launcher).items() if spec.modelled
    ]
    accepted = 0
    for _ in range(300):
        words = [rng.choice(known), rng.choice(known), "-n", "2", ":", "x", "--", "-", "", "=", "--np=", "²"]
        argv = rng.choices(words, k=rng.randint(0, 7))
        spans = [part for each in scan(argv) for part in (*each.options, each)]
        covered = [at for span in spans for at in range(span.start, span.stop)]
        assert covered == sorted(set(covered))
        assert {argv[at] for at in set(range(len(argv))) - set(covered)} <= {":", "--"}
        try:
            accepted += bool(parse(argv, SERIES[series]).programs)
        except HelpError as refusal:
            assert refusal.status and refusal.text
    assert accepted > 30
