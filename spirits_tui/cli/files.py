"""The commands that print or write files."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from market.data.export import write_csv
from market.errors import InputError
from market.files import refuse_existing
from market.prompts.templates import KINDS, SUFFIX, shipped_texts
from market.record.recordings import recordings
from market.settings.plan import load_plan, preset_names
from spirits_tui.cli import data
from spirits_tui.cli.common import write_new_files
from spirits_tui.cli.output import print_result

EXPORT_IN_MEMORY = 100_000_000


@data.reads_data
def export(
    inputs: data.Inputs,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it there instead. Never overwritten.")
    ] = None,
) -> None:
    """Print runs as CSV, finished or not."""
    if out:
        refuse_existing(out.expanduser())
    # Every run is read before any is written, so that a damaged one leaves no partial export.
    try:
        with tempfile.SpooledTemporaryFile(
            EXPORT_IN_MEMORY, "w+", encoding="utf-8", newline=""
        ) as whole:
            write_csv(inputs.states(), whole)
            whole.seek(0)
            if out:
                write_new_files({out: whole.read().encode()})
            else:
                print_result(whole)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot gather the export: {error.strerror}. Free some space, or set TMPDIR."
        ) from error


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
    """List the shipped runs of real models, which `replay` and `fork` know by name."""
    width = max(map(len, recordings()))
    for name, recording in recordings().items():
        print(f"{name:<{width}}  {recording.about}\n{'':<{width}}  {recording.command}")
