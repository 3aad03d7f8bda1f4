"""The commands that print or write files."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from market.errors import InputError
from market.export import write_csv
from market.plan import load_plan, preset_names
from market.prompts.templates import SUFFIX, shipped_texts
from market.runfile import find_run_files, read_run, refuse_existing
from spirits_tui.cli.common import find_run


def export(paths: Annotated[list[Path], typer.Argument(help="Run files, run ids or folders.")]) -> None:
    """Print runs as CSV, finished or not."""
    states = [read_run(file) for path in paths for file in find_run_files(find_run(path))]
    write_csv(states, sys.stdout)


def templates(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write the prompt templates to a folder, to edit and use with --set templates=FOLDER."""
    targets = {folder.expanduser() / f"{name}{SUFFIX}": text for name, text in shipped_texts().items()}
    for path in targets:
        refuse_existing(path)
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
        for path, text in targets.items():
            path.write_text(text, "utf-8")
            print(path)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from error


def presets() -> None:
    """List the markets that `spirits run` knows by name."""
    width = max(map(len, preset_names()))
    for name in preset_names():
        plan = load_plan(name)
        print(f"{name:<{width}}  {plan.about}\n{'':<{width}}  {plan.settings.lineup}")
