"""The `spirits` command: its list of subcommands, and how errors become exit statuses.

Each module here holds a few commands. All of them are imported at start-up, so each imports what
is slow (numpy, pandas, matplotlib, Textual) only inside the functions that need it.

A command's docstring and its options' `help` are the text of `--help`.
"""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from backends.protocol import BackendError
from market import __version__
from market.errors import InputError, MarketStopped
from market.text import one_line, storable, without_controls
from spirits_tui.cli import (
    analyse,
    ask,
    classify,
    fetch,
    figure,
    files,
    host,
    models,
    pack,
    planning,
    play,
    probe,
    share,
    study,
    verify,
)
from spirits_tui.cli.common import BAD_INPUT, CRASHED, STOPPED, has_terminal
from spirits_tui.cli.output import discard_further_output

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(play.run)
app.command()(play.resume)
app.command()(play.replay)
app.command()(play.fork)
app.command()(host.host)
app.command()(ask.ask)
app.command()(analyse.analyse)
app.command("analyze", hidden=True)(analyse.analyse)
app.command()(analyse.compare)
app.command()(analyse.report)
app.command()(figure.figure)
app.command()(share.share)
app.command()(study.study)
app.command()(pack.pack)
app.command()(verify.verify)
app.command()(planning.fit)
app.command()(planning.power)
app.add_typer(probe.app, name="probe")
app.command()(classify.classify)
app.command()(files.export)
app.command()(files.templates)
app.command()(host.texts)
app.command()(files.presets)
app.command()(files.recorded)
app.add_typer(models.app, name="models")
app.add_typer(fetch.app, name="data")


@app.callback(invoke_without_command=True)
def spirits(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    # This is declared only so that `--help` lists it. `main` takes it out of the arguments.
    debug: Annotated[
        bool, typer.Option("--debug", help="Show tracebacks. Works with every command.")
    ] = False,
) -> None:
    """Watch language models make a market: they forecast a price, or buy and sell shares.

    With no command, this opens the console, a full-screen interface. `spirits COMMAND --help`
    explains a command.
    """
    if version:
        print(f"spirits {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        if not has_terminal():
            raise InputError(
                "The console needs a terminal. Try `spirits run bubble`, or see `spirits --help`."
            )
        play.open_console()


def _refuse_invalid_text(arguments: list[str]) -> None:
    """Raise `InputError` for an argument that is not UTF-8, since no run file could store it.

    The name of an existing file is let through, whatever its bytes.
    """
    for argument in arguments:
        if storable(argument) != argument and not os.path.lexists(argument):
            raise InputError(
                f"'{storable(argument)}' is not UTF-8 text. Set the terminal to UTF-8, and type "
                "it again."
            )


def _report_error(error: Exception) -> int:
    """Print an error without its traceback, and return the exit status for it."""
    if isinstance(error, InputError | BackendError | MarketStopped):
        print(f"Error: {without_controls(str(error))}", file=sys.stderr)
        return STOPPED if isinstance(error, MarketStopped) else BAD_INPUT
    print(
        f"Unexpected {type(error).__name__}: {one_line(str(error))}. --debug shows where.",
        file=sys.stderr,
    )
    return CRASHED


def main() -> None:
    """Run the command that `sys.argv` names, and exit with its status."""
    # Taking `--debug` out here lets it stand anywhere on the command line.
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]

    # With this signal ignored, passing a file-size limit is an `OSError`, like a full disk.
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    # Batch jobs often run in an ASCII locale, in which much of our output could not be printed.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    try:
        _refuse_invalid_text(arguments)
        app(arguments, prog_name="spirits")
    except BrokenPipeError:
        # The reader has seen enough, as in `spirits export RUN | head`. That is not an error.
        discard_further_output()
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        sys.exit(_report_error(error))
