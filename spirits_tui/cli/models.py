"""`spirits models`, which lists, downloads and checks language models."""

from functools import partial
from typing import Annotated, Any

import typer

from backends.catalogue import Entry, entries, resolve
from backends.local.discovery import discover_models
from backends.local.download import download
from backends.local.files import check_files, download_folder, download_size, needs_download
from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import BackendError, Booking, Message, Request
from market.errors import InputError
from market.text import one_line, without_controls
from spirits_tui.cli.common import BAD_INPUT, Assignments, overrides, run_until_signal
from spirits_tui.cli.output import say
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.probes.plans import plans_for
from spirits_tui.runtime.readiness import found_readiness, readiness

LOCAL_CHECK_SETTINGS = {"reasoning": "off", "max_tokens": 32}
# Some API models cannot stop reasoning, and refuse a call that leaves no room for it.
API_CHECK_SETTINGS = {"reasoning": "low", "retries": 1, "timeout": 60}

ModelsToPull = Annotated[
    list[str],
    typer.Argument(help="Names from `spirits models`, or files written as hf:OWNER/REPO/FILE."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Download a model again even if it is on disk.")
]
ModelsToCheck = Annotated[
    list[str], typer.Argument(help="The models to check, named as in `spirits run --seats`.")
]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(context: typer.Context) -> None:
    """List, download and check language models.

    With no command, this lists them.
    """
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """List the known models, and whether each is ready to use.

    The built-in catalogue comes first, then any other models found on this machine. This uses no
    network.
    """
    catalogue_rows = [("NAME", "STATE", "ABOUT")]
    for entry in entries().values():
        catalogue_rows.append((one_line(entry.name), readiness(entry).words, _describe(entry)))
    _print_aligned(catalogue_rows)

    # These are aligned separately, since a long path would push the catalogue's columns off the
    # screen.
    disk_rows = []
    for model in discover_models():
        state = found_readiness(model).words
        disk_rows.append((without_controls(model.entry.name), state, one_line(model.entry.about)))
    _print_aligned(disk_rows)


def _describe(entry: Entry) -> str:
    """Return the text of the ABOUT column for a model in the catalogue."""
    parts = []
    if entry.about:
        parts.append(entry.about)
    elif entry.paper_name:
        parts.append(f"the paper's {entry.paper_name}")
    if entry.successor:
        parts.append(f"successor {entry.successor}")
    return one_line("; ".join(parts))


def _print_aligned(rows: list[tuple[str, str, str]]) -> None:
    """Print rows of a name, a state and a description in three columns."""
    if not rows:
        return
    name_width = max(len(name) for name, _, _ in rows)
    state_width = max(len(state) for _, state, _ in rows)
    for name, state, about in rows:
        print(f"{name:<{name_width}}  {state:<{state_width}}  {about}".rstrip())


@app.command()
def pull(names: ModelsToPull, force: Force = False) -> None:
    """Download models from Hugging Face, and print where they are."""
    # Imported late to keep start-up fast.
    from spirits_tui.cli.progress import progress_display

    # All names are looked up first, so that a typing error shows before any long download.
    entries_to_pull = [resolve(name) for name in names]
    for entry in entries_to_pull:
        if not entry.is_local:
            raise InputError(
                f"{entry.name} runs behind an API, so there is nothing to pull. Try `spirits "
                "models check`."
            )
        if needs_download(entry) or (force and entry.scheme == "hf"):
            say(f"Fetching {entry.name} ({download_size(entry)}) into {download_folder(entry)}")
            if entry.converted_gb:
                say(f"With its converted copy it takes {entry.disk_gb:.2g} GB of disk.")
            with progress_display() as display:
                report = partial(display.show_preparation, entry.name)
                run_until_signal(download(entry, report, force=force))
        print(check_files(entry)[0])


@app.command()
def check(names: ModelsToCheck, assignments: Assignments = None) -> None:
    """Check that models answer, by asking each one tiny question.

    An API bills a few tokens for it. Nothing is downloaded.
    """
    settings = overrides(assignments)
    seats = []
    for plan in plans_for(names, settings):
        seats.append(_seat_to_check(plan.settings.seat(1).model, settings))

    all_work = True
    for seat in seats:
        if not run_until_signal(_check_seat(seat)):
            all_work = False
    if not all_work:
        raise typer.Exit(BAD_INPUT)


def _seat_to_check(model: str, settings: dict[str, Any]) -> ModelSpec:
    """Return a seat for `model` that answers quickly. The user's `settings` override ours."""
    defaults = LOCAL_CHECK_SETTINGS if resolve(model).is_local else API_CHECK_SETTINGS
    [plan] = plans_for([model], defaults | settings)
    return plan.settings.model_seats[1]


async def _check_seat(seat: ModelSpec) -> bool:
    """Ask a seat's model one question, print how that went, and return whether it answered."""
    request = Request(messages=(Message(role="user", content="Reply with the word OK."),), seed=0)
    try:
        async with Consent.to_typed_seats([seat], download=False).give(ModelPool()) as pool:
            [model] = await pool.open([Booking(seat, request.messages, 0, lambda update: None)])
            reply = await model.complete(request, lambda update: None)
    except BackendError as error:
        print(one_line(f"{seat.model}: failed. {error}"))
        return False
    retirement = resolve(seat.model).retirement() or ""
    print(one_line(f"{seat.model}: works, answered by {reply.model}. {retirement}"))
    return True
