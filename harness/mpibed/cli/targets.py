"""`mpibed targets`: lists what `--target` takes."""

import click


@click.command()
def command() -> None:
    """List the targets: series, defects and real releases."""
    from mpibed.targets.openmpi import available_releases
    from mpibed_runtime.public import SERIES, defect_names, load_defect

    defects = {name: load_defect(name) for name in defect_names()}
    sections = {
        "The Python runtime": [
            ("python", "in the case's series, with no defect"),
            *((f"python@{each.name}", f"in that series, as of {each.release}") for each in SERIES.values()),
            ("python@RELEASE", "with the modelled defects of a release, such as 5.0.3 or 5.0.0rc6"),
        ],
        "With one defect": [
            (f"python+{name}", f"{defect.summary} [{' or '.join(defect.affected) or 'in no release'}]")
            for name, defect in defects.items()
        ],
        "Real Open MPI": [
            *((f"openmpi@{release}", "") for release in available_releases()),
            ("openmpi@RANGE", "each of those in a range, such as 'openmpi@>=5.0'"),
            ("openmpi:PREFIX", "a build of your own"),
            ("system", "the mpirun on PATH"),
        ],
    }
    for heading, rows in sections.items():
        width = max((len(name) for name, _ in rows), default=0)
        click.secho(heading, bold=True)
        for name, meaning in rows:
            click.echo(f"  {name:{width}}  {meaning}".rstrip())
