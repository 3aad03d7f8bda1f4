"""The exit statuses, and the options and helpers of the commands that ask models or play runs."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from market.settings.plan import parse_assignments

# These are the exit statuses that docs/commands.md promises.
CRASHED = 1
BAD_INPUT = 2
STOPPED = 3
DIFFERS = 4
INTERRUPTED = 130

Result = TypeVar("Result")

Headless = Annotated[
    bool, typer.Option("--headless", help="Print progress instead of opening the console.")
]
Step = Annotated[bool, typer.Option("--step", help="Open the console paused.")]
Download = Annotated[
    bool, typer.Option("--download", help="Download any local model that is not on disk yet.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Give any setting of a market file, as in temperature=0.5 or game=trading. "
        "Repeatable.",
    ),
]
JournalFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="The folder in which `classify` keeps its judges' replies. By default, probes/ in "
        "your data folder.",
    ),
]
LowMemory = Annotated[
    bool,
    typer.Option(
        "--low-memory", help="Use less memory, by having local models answer one seat at a time."
    ),
]
DryRun = Annotated[
    bool,
    typer.Option("--dry-run", help="Only show how much there is to do and what it would cost."),
]
Instructions = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A text file of instructions for the models, in place of ours."
    ),
]
Layout = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The form of the prompts: paper, compact (shortened), or brief for small models. "
        "Trading has full and brief.",
    ),
]
Trust = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL|FILE",
        help="Allow what only a file asks for: sending an API key to this URL, which is "
        "remembered, or running the code in this Python file. Repeatable.",
    ),
]


def overrides(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Return the settings that the user gave, with `--set KEY=VALUE` or with flags of their own.

    A flag that is `None` was not given. One that was given wins over `--set`.
    """
    settings = parse_assignments(assignments or [])
    for key, value in flags.items():
        if value is not None:
            settings[key] = value
    return settings


def has_terminal() -> bool:
    """Return whether input, output and errors are all on a terminal, as the console needs."""
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def run_until_signal(work: Coroutine[Any, Any, Result]) -> Result:
    """Run `work` as `asyncio.run` does, but treat SIGTERM and SIGHUP like Ctrl+C.

    So a run that is terminated, or that loses its terminal, still closes its file and its models.
    """

    async def with_signal_handlers() -> Result:
        task = asyncio.current_task()
        assert task
        for signal_number in (signal.SIGTERM, signal.SIGHUP):
            # A signal that is ignored, as SIGHUP is under nohup, stays ignored.
            if signal.getsignal(signal_number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(signal_number, task.cancel)
        return await work

    try:
        return asyncio.run(with_signal_handlers())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
