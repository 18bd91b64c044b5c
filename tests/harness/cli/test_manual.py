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
    section = "".join((DOCS / page).read_text().partition("## Limits")[2] for page in ("cases.md", "new.md"))
    # The range of a fault's amount is stated and tested with its units.
    section = re.sub(r"(?m)^\| `fault delay`.*", "", section)
    units = {"": 1, " KiB": 1 << 10, " MiB": 1 << 20, " TiB": 1 << 40}
    stated = {
        int(number.replace(",", "")) * units[unit]
        for number, unit in re.findall(r"(\d[\d,]*)( [KMT]iB)?", section)
    }
    assert stated == {value for name, value in vars(limits).items() if name.isupper()}
