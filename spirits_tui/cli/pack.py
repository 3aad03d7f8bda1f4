"""`spirits pack`, which writes a replication package."""

from pathlib import Path
from typing import Annotated

import typer

from market.text import counted
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import say
from spirits_tui.runtime.packing import NEXT_STEP, write_package

PackagePath = Annotated[
    Path,
    typer.Option(
        metavar="PATH", help="The folder to write, or a .zip file. It must not exist yet."
    ),
]
ExhibitsFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A TOML file that declares the tables, comparisons and figures. By default they are "
        "the study's own, or the usual ones.",
    ),
]
Title = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The package's title. By default, the study's.")
]


@reads_data
def pack(
    inputs: Inputs,
    out: PackagePath = Path("package"),
    exhibits: ExhibitsFile = None,
    title: Title = None,
) -> None:
    """Write a replication package for a journal: data, prompts, code, exhibits and a README.

    Keys, participants' names and this machine's paths are removed, and the README says what was
    left out.
    """
    path = out.expanduser()
    manifest = write_package(inputs.paths, path, inputs.warn, inputs.options, exhibits, title)
    print(out)
    runs = counted(sum(run.role == "run" for run in manifest.runs), "run")
    say(f"Packed {runs} and {counted(len(manifest.exhibits), 'exhibit')}. {NEXT_STEP}")
