"""`mpibed schema`: prints the JSON Schema of a case."""

import json

import click


@click.command()
def command() -> None:
    """Print the JSON Schema of a case, for editors."""
    from mpibed.case.model import case_schema

    click.echo(json.dumps(case_schema(), indent=2))
