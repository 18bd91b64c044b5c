import re
from pathlib import Path

import click

from mpibed.cli import mpibed as cli


def test_the_manual_lists_every_command():
    page = (Path(__file__).parents[3] / "docs/commands.md").read_text()
    assert sorted(re.findall(r"^\| \[`mpibed (\w+)", page, re.MULTILINE)) == cli.list_commands(
        click.Context(cli)
    )
