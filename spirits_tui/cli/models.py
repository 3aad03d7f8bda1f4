"""`spirits models`."""

from functools import partial
from typing import Annotated, Any

import typer

from backends.catalogue import entries, resolve
from backends.local.download import download
from backends.local.files import check_files, download_folder, download_size, needs_download
from backends.local.found import found_models
from backends.pool import ModelPool
from backends.protocol import BackendError, Booking, Message, ModelSpec, Request
from market.errors import InputError
from market.text import inert, one_line
from spirits_tui.cli.asking import plans_for
from spirits_tui.cli.common import BAD_INPUT, Assignments, overrides, run_until_signal
from spirits_tui.cli.stderr import say
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.readiness import found_readiness, readiness

LOCAL_CHECK = {"reasoning": "off", "max_tokens": 32}
API_CHECK = {"reasoning": "low", "retries": 1, "timeout": 60}
"""Some API models cannot stop reasoning, and refuse a call that leaves no room for it."""

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(context: typer.Context) -> None:
    """List, pull and check models."""
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """List the catalogue, then the models found on disk, with their state. Uses no network."""
    rows = [("NAME", "STATE", "ABOUT")]
    for entry in entries().values():
        about = entry.about or (f"the paper's {entry.paper_name}" if entry.paper_name else "")
        about = "; ".join(filter(None, [about, entry.successor and f"successor {entry.successor}"]))
        rows.append((one_line(entry.name), readiness(entry).words, one_line(about)))
    _print_aligned(rows)
    # Apart, since a path would push the catalogue's columns off the screen.
    _print_aligned(
        [
            (inert(model.entry.name), found_readiness(model).words, one_line(model.entry.about))
            for model in found_models()
        ]
    )


def _print_aligned(rows: list[tuple[str, str, str]]) -> None:
    names, states = (max((len(row[column]) for row in rows), default=0) for column in (0, 1))
    for name, state, about in rows:
        print(f"{name:<{names}}  {state:<{states}}  {about}".rstrip())


@app.command()
def pull(
    names: Annotated[list[str], typer.Argument(help="Catalogue names, or hf:OWNER/REPO/FILE.")],
    force: Annotated[
        bool, typer.Option("--force", help="Fetch again what is already on disk.")
    ] = False,
) -> None:
    """Download models from Hugging Face, and print where they are."""
    from spirits_tui.cli.headless import meter

    for entry in [resolve(name) for name in names]:
        if not entry.is_local:
            raise InputError(
                f"{entry.name} runs behind an API, so there is nothing to pull. Try `spirits "
                "models check`."
            )
        if needs_download(entry) or (force and entry.scheme == "hf"):
            say(f"Fetching {entry.name} ({download_size(entry)}) into {download_folder(entry)}")
            if entry.converted_gb:
                say(f"With its converted copy it takes {entry.disk_gb:.2g} GB of disk.")
            with meter() as progress:
                run_until_signal(
                    download(entry, partial(progress.preparation, entry.name), force=force)
                )
        print(check_files(entry)[0])


@app.command()
def check(
    names: Annotated[list[str], typer.Argument(help="Models, as --seats takes them.")],
    assignments: Assignments = None,
) -> None:
    """Ask each model one tiny question. An API bills a few tokens for it; nothing is downloaded."""
    settings = overrides(assignments)
    seats = [
        _seat_to_check(plan.settings.seat(1).model, settings) for plan in plans_for(names, settings)
    ]
    results = [run_until_signal(_check(seat.model, seat)) for seat in seats]
    if not all(results):
        raise typer.Exit(BAD_INPUT)


def _seat_to_check(name: str, settings: dict[str, Any]) -> ModelSpec:
    defaults = LOCAL_CHECK if resolve(name).is_local else API_CHECK
    [plan] = plans_for([name], defaults | settings)
    return plan.settings.model_seats[1]


async def _check(name: str, spec: ModelSpec) -> bool:
    request = Request(messages=(Message(role="user", content="Reply with the word OK."),), seed=0)
    try:
        async with Consent.to_own([spec], download=False).give(ModelPool()) as pool:
            [model] = await pool.open([Booking(spec, request.messages, 0, lambda _: None)])
            reply = await model.complete(request, lambda _: None)
    except BackendError as error:
        print(one_line(f"{name}: failed. {error}"))
        return False
    print(
        one_line(
            f"{name}: works, answered by {reply.model}. {resolve(spec.model).retirement() or ''}"
        )
    )
    return True
