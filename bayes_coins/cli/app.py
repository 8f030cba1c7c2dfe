"""The program: its list of commands, and how a failure ends it."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from bayes_coins.cli import commands, simulating
from bayes_coins.cli.interrupts import ending_when_interrupted
from bayes_coins.cli.streams import discard_standard_output, prepare_streams

BAD_INPUT = 2  # the exit status, as for a mistake in the options
# Importing and compiling make millions of lasting objects, which are not worth sweeping often.
_OBJECTS_BETWEEN_SWEEPS = 500_000

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(commands.demo)
app.command()(commands.compare)
app.command()(commands.em)
app.command()(commands.sample)
app.command()(commands.choose)
app.command()(commands.report)
app.command()(commands.classify)
app.command()(simulating.simulate)
app.command()(simulating.study)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"bayes-coins {version('bayes-coins')}")
        raise typer.Exit


@app.callback()
def about(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Each round of tosses came from one of several coins. What are they, and which was it?"""


def main() -> None:
    """Set up a process that is ours alone, and run the command in it."""
    gc.set_threshold(_OBJECTS_BETWEEN_SWEEPS)
    atexit.register(gc.freeze)
    prepare_streams()
    with ending_when_interrupted():
        run()


def run() -> None:
    """Run the command in sys.argv, and turn each expected failure into one line."""
    try:
        app()
    except (ValueError, OSError, MemoryError) as error:
        from bayes_coins.cli.terminal import tell
        from em_baseline.checks import InputError

        if isinstance(error, InputError):
            tell(f"Error: {error.message}")
        elif isinstance(error, MemoryError):
            tell("Error: There is not enough memory for this.")
        elif isinstance(error, OSError):
            tell(f"Error: Cannot write {error.filename or 'the output'}: {error.strerror}.")
            discard_standard_output()  # or flushing at exit fails once more
        else:
            raise
        sys.exit(BAD_INPUT)
