"""`mpibed report`: merges results and writes reports from them."""

from pathlib import Path

import click

from mpibed.cli._options import report_files, report_options


@click.command()
@click.argument(
    "results", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@report_options
def command(results: tuple[Path, ...], **reports: Path | None) -> None:
    """Merge files from `run --json` into one report.

    It prints the table, and exits with 0 once the reports are written, whatever the outcomes were.
    """
    from mpibed.reports.terminal import summary
    from mpibed.reports.writing import write_reports
    from mpibed.results import read_results

    parts = [read_results(path) for path in dict.fromkeys(results)]
    runs = sorted((run for part, _ in parts for run in part), key=lambda run: run.case)
    interrupted = any(flag for _, flag in parts)
    write_reports(report_files(reports), runs, interrupted)
    click.echo(summary(runs, interrupted))
