"""Options and habits that commands share."""

import asyncio
import signal
import sys
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from market.files import write_all_new
from market.settings.plan import parse_assignments

CRASHED = 1
BAD_INPUT = 2
STOPPED = 3
INTERRUPTED = 130

T = TypeVar("T")

Headless = Annotated[
    bool, typer.Option("--headless", help="Print progress instead of opening the console.")
]
Step = Annotated[bool, typer.Option("--step", help="Open the console paused.")]
Download = Annotated[
    bool, typer.Option("--download", help="Fetch the models that are not on disk.")
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any setting of a market file. Repeatable."),
]
Budget = Annotated[
    float | None,
    typer.Option(metavar="USD", help="Stop at this cost. It is never passed by over 10%."),
]
SeatChanges = Annotated[
    list[str] | None,
    typer.Option(
        "--seat", metavar="N=SEAT", help="Or N.KEY=VALUE for one setting. N may be 1-3, or all."
    ),
]
JournalFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where replies are kept, if not in your folder.")
]
LowMemory = Annotated[
    bool, typer.Option("--low-memory", help="Local seats and models take turns. Slower.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what it would take, and call nothing.")
]
Instructions = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Instructions in place of ours.")
]
Layout = Annotated[
    str | None, typer.Option(metavar="paper|compact|brief", help="How prompts are laid out.")
]
Trust = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL|FILE",
        help="Let a file send its keys there, which is remembered, or run that code.",
    ),
]


def overrides(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    return parse_assignments(assignments or []) | {
        key: value for key, value in flags.items() if value is not None
    }


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def run_until_signal(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but being terminated or losing the terminal acts as Ctrl+C does."""

    async def guarded() -> T:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def write_new_files(files: Mapping[Path, bytes]) -> None:
    """Write them and print their paths, unless any exists or cannot be written."""
    write_all_new({path.expanduser(): content for path, content in files.items()})
    for path in files:
        print(path)
