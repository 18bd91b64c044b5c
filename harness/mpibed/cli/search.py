"""`mpibed search`: finds known bugs by their symptom, their title or a target that has them."""

import sys

import click

from mpibed.cli._completion import complete_targets
from mpibed.support import limits
from mpibed.support.errors import ExitCode, UsageError
from mpibed.support.text import notify, one_line, plural

_SHOWN = 10


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="TEXT...")
@click.option(
    "--target", metavar="T", shell_complete=complete_targets, help="Keep to the bugs that this release has."
)
def command(words: tuple[str, ...], target: str | None) -> None:
    """Find the known bugs that match an error message, some words, or a report's number.

    With `-` for TEXT, it reads a log from standard input. With --target alone, it lists every known bug of
    that release. It runs nothing, and exits with 1 if no bug matches.
    """
    from mpibed.authoring.known_bugs import Match, bugs_of, search
    from mpibed.support.families import TITLES, by_family
    from mpibed.targets import resolve_one
    from mpibed.targets.base import Needs

    text = _read_input() if words == ("-",) else " ".join(words)
    if not text.strip() and (words or not target):
        raise UsageError("give an error message or some words, as in: mpibed search 'buffer overflow'")
    matches = search(text)
    if target:
        bugs = bugs_of(resolve_one(target).traits(Needs()))
        matches = [each for each in matches if each.case in bugs] if text else [Match(b, 0, "") for b in bugs]
    if not matches:
        notify(
            f"no known bug{f' of {target}' if target else ''} matches. `mpibed new` makes a case of a report"
        )
        sys.exit(ExitCode.NOT_AS_PREDICTED)
    shown = matches[:_SHOWN] if text else matches
    for case, _, evidence in shown:
        releases = [f"{TITLES[name]} {' or '.join(r)}" for name, r in by_family(case.affected).items() if r]
        facts = {"matches": evidence, "affects": "; ".join(releases), "report": case.issue, "case": case.path}
        click.echo(f"{click.style(case.name, bold=True)}: {one_line(case.title)}")
        for label, value in facts.items():
            if value:
                click.echo(f"  {label:<7}  {one_line(str(value))}")
    if len(matches) > len(shown):
        click.echo(f"and {plural(len(matches) - len(shown), 'weaker one')}")


def _read_input() -> str:
    data = sys.stdin.buffer.read(limits.REPORT_BYTES + 1)
    if len(data) > limits.REPORT_BYTES:
        limit = limits.REPORT_BYTES // limits.MIB
        raise UsageError(f"the input is larger than the limit of {limit} MiB. Give the error alone")
    return data.decode(errors="replace")
