import re
from pathlib import Path

import click

from mpibed.cli import mpibed as cli
from mpibed.support import limits

DOCS = Path(__file__).parents[3] / "docs/use"


def test_the_manual_lists_every_command():
    page = (DOCS / "commands.md").read_text()
    listed = re.findall(r"^\| \[`mpibed (\w+)", page, re.MULTILINE)
    assert sorted(listed) == cli.list_commands(click.Context(cli))


def test_the_manual_states_every_limit():
    section = (DOCS / "cases.md").read_text().partition("## Limits")[2]
    units = {"": 1, " KiB": 1024, " MiB": limits.MIB}
    stated = {
        int(number.replace(",", "")) * units[unit]
        for number, unit in re.findall(r"(\d[\d,]*)( [KM]iB)?", section)
    }
    assert stated == {value for name, value in vars(limits).items() if name.isupper()}
