"""`spirits verify`, which checks a replication package."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spirits_tui.cli.common import DIFFERS, run_until_signal
from spirits_tui.cli.output import print_result

Package = Annotated[
    Path, typer.Argument(metavar="PACKAGE", help="A folder or a zip that `spirits pack` wrote.")
]
Replay = Annotated[
    int,
    typer.Option(
        metavar="N",
        min=0,
        help="Also play N runs of rules or local models again from their seeds. Nothing is "
        "downloaded.",
    ),
]


def verify(package: Package, replay: Replay = 0) -> None:
    """Check that a package's prices, prompts, data and exhibits all follow from its run files.

    It needs no network, model or key, and runs no code from the package. It names the first thing
    that differs, and then exits with status 4.
    """
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.verifying import verify_package

    try:
        result = verify_package(
            package.expanduser(), replay, progress=_show_step, run_to_end=run_until_signal
        )
    finally:
        _show_step("")
    print_result([f"{result}\n"])
    if not result.passed:
        raise typer.Exit(DIFFERS)


def _show_step(step: str) -> None:
    """On a terminal, show what is being checked, in place of the step before."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{step}", end="", file=sys.stderr, flush=True)
