"""`spirits verify`, which checks a replication package."""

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
    from spirits_tui.runtime.verifying import verify_offline

    result = run_until_signal(verify_offline(package.expanduser(), replay))
    print_result([f"{result}\n"])
    if not result.passed:
        raise typer.Exit(DIFFERS)
