"""The commands that print or write files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from market.export import write_csv
from market.plan import load_plan, preset_names
from market.prompts.templates import KINDS, SUFFIX, shipped_texts
from market.recordings import recordings
from spirits_tui.cli import data
from spirits_tui.cli.common import write_new_files


def export(
    paths: data.Paths,
    columns: data.Columns = None,
    decimal: data.DecimalMark = None,
    interest: data.Interest = 0.05,
    dividend: data.Dividend = 3.0,
) -> None:
    """Print runs as CSV, finished or not."""
    write_csv(data.Inputs(paths, columns, decimal, interest, dividend).states(), sys.stdout)


def templates(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write the prompt templates to a folder, to edit and use with --set templates=FOLDER."""
    write_new_files(
        {
            folder / kind / f"{name}{SUFFIX}": text.encode()
            for kind in KINDS
            for name, text in shipped_texts(kind).items()
        }
    )


def presets() -> None:
    """List the markets that `spirits run` knows by name."""
    width = max(map(len, preset_names()))
    for name in preset_names():
        plan = load_plan(name)
        print(f"{name:<{width}}  {plan.about}\n{'':<{width}}  {plan.settings.lineup}")


def recorded() -> None:
    """List the shipped runs of real models, which `spirits replay` and `spirits fork` know by name."""
    width = max(map(len, recordings()))
    for name, recording in recordings().items():
        print(f"{name:<{width}}  {recording.about}\n{'':<{width}}  {recording.command}")
