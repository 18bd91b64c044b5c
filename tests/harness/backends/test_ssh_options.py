import random

import pytest

from mpibed.backends.base.agent.ssh import parse


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["n2", "echo", "-n", "a"], ("n2", "echo -n a", "")),
        (["-xTp", "22", "me@n2", "-n", "--", "-weird"], ("n2", "-weird", "xTn")),
        (["-oBatchMode=yes", "n2"], ("n2", "", "")),
        (["-o"], ("", "", "")),
    ],
)
def test_options_are_skipped_as_ssh_reads_them(arguments, expected):
    assert parse(arguments) == expected


def test_any_mix_of_options_leaves_the_host_and_command():
    options = [["-x"], ["-4q"], ["-p", "22"], ["-p22"], ["-o", "n9"], ["-tl", "me"], ["-i", "-x"]]
    choose = random.Random(3)
    for _ in range(200):
        before, after = (
            [word for each in choose.choices(options, k=choose.randrange(4)) for word in each] for _ in "ab"
        )
        assert parse([*before, "n2", *after, "prted", "-o", "x"])[:2] == ("n2", "prted -o x")
