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
    A shard that is missing, repeated or from another plan is named in the table and in every report.
    """
    from mpibed.reports.terminal import summary
    from mpibed.reports.writing import write_reports
    from mpibed.results.merging import merge

    merged = merge(results)
    write_reports(report_files(reports, results), merged)
    click.echo(summary(merged))
