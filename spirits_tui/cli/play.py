"""The commands that play a market."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backends.catalogue import resolve
from backends.home import runs_dir
from backends.pool import ModelPool
from market.analysis.story.summary import summarise
from market.data.sources import pick_run
from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.record.recordings import recording_of
from market.settings.plan import load_plan, parse_assignments
from market.text import inert
from spirits_tui.cli import data
from spirits_tui.cli.advice import parting_words
from spirits_tui.cli.common import (
    BAD_INPUT,
    INTERRUPTED,
    STOPPED,
    Assignments,
    Budget,
    Download,
    Headless,
    Instructions,
    Layout,
    LowMemory,
    SeatChanges,
    Step,
    Trust,
    has_terminal,
    overrides,
    run_until_signal,
)
from spirits_tui.cli.stderr import say
from spirits_tui.runtime.consent import Consent, change_run
from spirits_tui.runtime.datasets import locate
from spirits_tui.runtime.readiness import missing_downloads
from spirits_tui.runtime.requirements import as_lines, requirements
from spirits_tui.startup import importing

if TYPE_CHECKING:
    from spirits_tui.console.host import Opening

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="The run file. Never overwritten.")]
LateAssignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="From here on: a dividend, interest, fundamental or news, or another setting.",
    ),
]


def run(
    market: Annotated[
        str | None, typer.Argument(help="A market file, or a name from `spirits presets`.")
    ] = None,
    seats: Annotated[
        str | None, typer.Option(help="Such as 5xqwen3-14b,rule:naive. One alone fills all six.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Drawn at random and recorded, if not given.")
    ] = None,
    periods: Annotated[
        int | None, typer.Option(help="50 unless the market says otherwise.")
    ] = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: Out = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Run a market."""
    flags = {
        "seats": seats,
        "seed": seed,
        "periods": periods,
        "layout": layout,
        "instructions": instructions,
    }
    typed = overrides(assignments, **flags, budget=budget, low_memory=low_memory or None)
    plan = load_plan(market, typed)
    for model in plan.settings.models:
        resolve(model)
    consent = Consent.to_market(
        plan.settings, download=download or bool(seats), typed=typed, trust=trust or ()
    )
    pool = consent.give(ModelPool())
    if missing_downloads(plan.settings.models) and (headless or not has_terminal()):
        say(as_lines(requirements(plan)))
    play(Run.new(plan, runs_dir(), out and out.expanduser()), pool, headless=headless, paused=step)


def resume(
    run: Annotated[Path, typer.Argument(help="A run file, or a run's id.")],
    seat: SeatChanges = None,
    assignments: LateAssignments = None,
    budget: Budget = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Carry on a stopped run, asking only for the answers that it lacks."""
    opened = Run.resume(locate(run))
    pool = _change(opened, seat, overrides(assignments, budget=budget), trust, download, low_memory)
    play(opened, pool, headless=headless, paused=step)


def fork(
    run: Annotated[Path, typer.Argument(help="A run file, or a run's id.")],
    at: Annotated[
        int, typer.Option(metavar="T", help="Keep the periods before T, and play on from T.")
    ],
    seat: SeatChanges = None,
    seed: Annotated[int | None, typer.Option(help="The parent's, if not given.")] = None,
    assignments: LateAssignments = None,
    later_changes: Annotated[
        bool, typer.Option(help="Take over the events and changes that the parent got after T.")
    ] = True,
    out: Out = None,
    budget: Budget = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Branch a run with another seed, seat, instruction or event. The parent is not touched."""
    child = Run.fork(
        locate(run), at, runs_dir(), out and out.expanduser(), later_changes=later_changes
    )
    changes = overrides(assignments, seed=seed, budget=budget)
    pool = _change(child, seat, changes, trust, download, low_memory)
    play(child, pool, headless=headless, paused=step)


@data.reads_data
def replay(
    inputs: data.Inputs,
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="Which run, in a file of many; or GROUP/ID.")
    ] = None,
    pace: Annotated[float | None, typer.Option(min=0, help="Seconds a period.")] = None,
    step: Step = False,
    headless: Headless = False,
) -> None:
    """Play a run back, with no model."""
    from spirits_tui.runtime.playback import Replay

    state = pick_run(inputs.states(), run)
    if has_terminal() and not headless:
        open_console(
            opening=Replay(
                state, inputs.paths[0] if inputs.paths[0].is_file() else None, pace, paused=step
            )
        )
    else:
        for period, price in enumerate(state.prices, 1):
            print(f"period {period}/{state.settings.periods}  price {price:.2f}")
        print(inert(summarise(state)))
        if recording := recording_of(state):
            print(recording.description)


def _change(
    run: Run,
    seat_changes: list[str] | None,
    assignments: dict[str, Any],
    trust: list[str] | None,
    download: bool,
    low_memory: bool,
) -> ModelPool:
    if vague := [text for text in seat_changes or () if "=" not in text]:
        raise InputError(
            f"'{vague[0]}' is not a seat change. Write N=SEAT or N.KEY=VALUE, as in 3=rule:naive."
        )
    seats = parse_assignments(seat_changes or [])
    if low_memory:
        seats |= {f"{number}.low_memory": "true" for number in run.state.settings.model_seats}
    return change_run(run, seats, assignments, download=download, trust=trust or ())


def play(run: Run, pool: ModelPool, *, headless: bool, paused: bool) -> None:
    if has_terminal() and not headless:
        open_console(pool, run, paused=paused)
    else:
        _play_headless(run, pool)


def open_console(
    pool: ModelPool | None = None, opening: "Opening | None" = None, *, paused: bool = False
) -> None:
    with importing():
        from spirits_tui.console.app import SpiritsApp

    app = SpiritsApp(pool or ModelPool(), opening, paused=paused)
    app.run()
    last = app.players[-1] if app.players else None
    if last and last.error:
        say(f"Error: {last.error}")
    for played in {
        player.run.path: player.run for player in app.players if player.run.started
    }.values():
        say(parting_words(played))
    if app.crash:
        raise app.crash
    if app.interrupted:
        raise typer.Exit(INTERRUPTED)
    if last and last.error:
        raise typer.Exit(STOPPED if last.run.started else BAD_INPUT)


def _play_headless(run: Run, pool: ModelPool) -> None:
    from spirits_tui.cli.headless import play_headless

    async def play_and_close() -> None:
        async with pool:
            await play_headless(run, pool)

    try:
        run_until_signal(play_and_close())
    except MarketStopped as error:
        say(f"Error: {error}")
        if error.seats:
            say(f"To give a stuck seat another model, resume with --seat {error.seats[0]}=MODEL.")
        raise typer.Exit(STOPPED) from error
    finally:
        run.close()
        if run.started:
            say(parting_words(run))
    say(summarise(run.state))
    print(run.path)
