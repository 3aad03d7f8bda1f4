"""The small commands: `export`, `templates`, `presets` and `recorded`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from market.data.export import write_csv, write_orders_csv
from market.errors import InputError
from market.files import refuse_if_exists
from market.prompts.templates import KINDS, SUFFIX, shipped_texts
from market.record.recordings import recordings
from market.settings.plan import load_plan, preset_names
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.output import print_result, write_new_files

MAX_EXPORT_BYTES_IN_MEMORY = 100_000_000
"""A larger export is gathered in a temporary file."""

ExportFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write to this file instead. It must not exist yet."),
]
Orders = Annotated[
    bool, typer.Option("--orders", help="Give a row for each order of the trading runs instead.")
]


@reads_data
def export(inputs: Inputs, out: ExportFile = None, orders: Orders = False) -> None:
    """Print runs as CSV, with a row for each period and seat.

    Trading runs also have each seat's orders, cash and shares, and the volume. Unfinished runs are
    included, as far as they were played.
    """
    if out:
        refuse_if_exists(out.expanduser())
    # Every run is read before any is written, so that a damaged one leaves no partial export.
    try:
        with tempfile.SpooledTemporaryFile(
            MAX_EXPORT_BYTES_IN_MEMORY, "w+", encoding="utf-8", newline=""
        ) as buffer:
            if orders:
                write_orders_csv(inputs.states(), buffer, inputs.warn)
            else:
                write_csv(inputs.states(), buffer)
            buffer.seek(0)
            if out:
                write_new_files({out: buffer.read().encode()})
            else:
                print_result(buffer)
    except BrokenPipeError:
        raise  # `cli.main` ends quietly on this one
    except OSError as error:
        raise InputError(
            f"Cannot write the export's temporary file: {error.strerror}. Free some space, or set "
            "TMPDIR to another folder."
        ) from error


def templates(folder: Annotated[Path, typer.Argument(help="The folder to write them to.")]) -> None:
    """Write the prompt templates to a folder, for you to edit.

    To use your edited templates, add --set templates=FOLDER to a command.
    """
    files = {}
    for kind in KINDS:
        for name, text in shipped_texts(kind).items():
            files[folder / kind / f"{name}{SUFFIX}"] = text.encode()
    write_new_files(files)


def presets() -> None:
    """List the ready-made markets that `spirits run` takes by name."""
    names = preset_names()
    name_width = max(len(name) for name in names)
    for name in names:
        plan = load_plan(name)
        _print_entry(name, name_width, [plan.about, plan.settings.lineup])


def recorded() -> None:
    """List the built-in recordings of real models' runs.

    Commands such as `replay`, `fork` and `analyse` take them by name. Replaying one needs no model
    and no download.
    """
    name_width = max(len(name) for name in recordings())
    for name, recording in recordings().items():
        _print_entry(name, name_width, [recording.about, recording.description, recording.command])


def _print_entry(name: str, name_width: int, lines: list[str]) -> None:
    """Print a name, with its lines of text aligned in a column to the right of it."""
    for index, line in enumerate(lines):
        margin = name if index == 0 else ""
        print(f"{margin:<{name_width}}  {line}")
