"""`spirits models`."""

from functools import partial
from typing import Annotated

import typer

from backends.catalogue import entries, resolve
from backends.local.download import download
from backends.local.files import check_files, download_size, model_files, needs_download
from market.text import one_line
from spirits_tui.cli.common import run_until_signal
from spirits_tui.readiness import readiness

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(context: typer.Context) -> None:
    """List, pull and check models."""
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """List the catalogue, and whether each model is ready. Uses no network."""
    rows = [("NAME", "STATE", "ABOUT")]
    for entry in entries().values():
        about = entry.about or (f"the paper's {entry.paper_name}" if entry.paper_name else "")
        rows.append((one_line(entry.name), readiness(entry).words, one_line(about)))
    names, states = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, state, about in rows:
        print(f"{name:<{names}}  {state:<{states}}  {about}".rstrip())


@app.command()
def pull(
    names: Annotated[list[str], typer.Argument(help="Catalogue names, or hf:OWNER/REPO/FILE.")],
    force: Annotated[bool, typer.Option("--force", help="Fetch again what is already on disk.")] = False,
) -> None:
    """Download models from Hugging Face, and print where they are."""
    from spirits_tui.headless import meter, say

    for entry in [resolve(name) for name in names]:
        if needs_download(entry) or (force and entry.scheme == "hf"):
            say(f"Fetching {entry.name} ({download_size(entry)}) into {model_files(entry)[0].parent}")
            with meter() as progress:
                run_until_signal(download(entry, partial(progress.preparation, entry.name), force=force))
        print(check_files(entry)[0])
