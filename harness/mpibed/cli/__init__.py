"""The `mpibed` command. Each public module of this package is a subcommand, and defines `command`.

`--help` imports them all, so they import what is slow (Docker, rattler, the runner) only when they run.
A subcommand reports a failure by raising `MpibedError`.
"""

import importlib
import signal
import sys

import click
from click.shell_completion import add_completion_class

from mpibed.cli._completion import Bash
from mpibed.support.errors import ExitCode, MpibedError
from mpibed.support.extensions import extension_names
from mpibed.support.text import notify


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return extension_names(__path__)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except MpibedError as error:
            notify(str(error))
            ctx.exit(error.exit_code)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            notify(str(error))
            ctx.exit(ExitCode.TESTBED)
        except KeyboardInterrupt:
            notify("interrupted")
            ctx.exit(ExitCode.INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mpibed")
def mpibed() -> None:
    """Reproduce MPI bugs, and show that they are fixed, on one machine."""


def main() -> None:
    # A CI system cancels with SIGTERM, which deserves the same orderly end as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    add_completion_class(Bash)
    mpibed(prog_name="mpibed")
