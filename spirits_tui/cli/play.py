"""The commands that play a market: `run`, `resume`, `fork` and `replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backends.home import runs_dir
from backends.pool import ModelPool
from market.analysis.story.headlines import price_in_words
from market.analysis.story.summary import summarise
from market.data.sources import pick_run
from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.play.seating import require_at_most_one_person
from market.record.recordings import recording_of
from market.settings.plan import parse_assignments
from market.text import without_controls
from spirits_tui.cli.advice import closing_message
from spirits_tui.cli.common import (
    BAD_INPUT,
    INTERRUPTED,
    STOPPED,
    Assignments,
    Download,
    Headless,
    Instructions,
    Layout,
    LowMemory,
    Step,
    Trust,
    has_terminal,
    overrides,
    run_until_signal,
)
from spirits_tui.cli.inputs import Inputs, reads_data
from spirits_tui.cli.new_market import plan_and_pool
from spirits_tui.cli.output import say
from spirits_tui.runtime.consent import change_run
from spirits_tui.runtime.datasets import locate
from spirits_tui.runtime.readiness import missing_downloads
from spirits_tui.runtime.requirements import as_lines, requirements
from spirits_tui.startup import importing

if TYPE_CHECKING:
    from spirits_tui.console.host import Opening

Market = Annotated[
    str | None, typer.Argument(help="A market file, or a name from `spirits presets`.")
]
Seats = Annotated[
    str | None,
    typer.Option(
        help="Who plays, as in 5xqwen3-14b,rule:naive for five models and one rule. A single "
        "name fills all six seats."
    ),
]
Seed = Annotated[
    int | None,
    typer.Option(help="The random seed. By default the market's own, or else a random one."),
]
Periods = Annotated[
    int | None,
    typer.Option(
        help="How many periods to play. By default the market's own, or 50 (30 in trading)."
    ),
]
Budget = Annotated[
    float | None,
    typer.Option(metavar="USD", help="Stop at this cost in US dollars, or at most 10% above it."),
]
RunFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The file to save the run in. It must not exist yet. By default, a new file in your "
        "data folder.",
    ),
]
StoredRun = Annotated[
    Path, typer.Argument(help="A run file, a run's id, or a name from `spirits recorded`.")
]
SeatChanges = Annotated[
    list[str] | None,
    typer.Option(
        "--seat",
        metavar="N=SEAT",
        help="Replace seat N, as in 3=rule:naive, or change one of its settings, as in "
        "3.temperature=0. N may also be a range such as 1-3, or all, or human for every "
        "person's seat. Repeatable.",
    ),
]
MidRunAssignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a setting from here on, such as dividend, interest or fundamental (in "
        "trading: dividends, interest or buyback), or tell the seats something with news=TEXT. "
        "Repeatable.",
    ),
]
ForkPeriod = Annotated[
    int, typer.Option("--at", metavar="T", help="Keep the periods before T, and play on from T.")
]
ForkSeed = Annotated[
    int | None, typer.Option(help="The random seed. By default, that of the original run.")
]
LaterChanges = Annotated[
    bool,
    typer.Option(
        help="Whether the fork also gets the shocks, news and other changes that the original run "
        "got from period T on."
    ),
]
RunToReplay = Annotated[
    str | None,
    typer.Option(metavar="ID", help="Which run to replay, if there are several: ID or GROUP/ID."),
]
Pace = Annotated[
    float | None, typer.Option(min=0, help="How many seconds each period takes in the console.")
]


def run(
    market: Market = None,
    seats: Seats = None,
    seed: Seed = None,
    periods: Periods = None,
    layout: Layout = None,
    instructions: Instructions = None,
    budget: Budget = None,
    assignments: Assignments = None,
    out: RunFile = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Play a market, and save it as a run file.

    Name a market, as in `spirits run bubble`, or just give --seats. Flags override the market's
    own settings. With --seats, missing local models are downloaded even without --download.

    The seats forecast the price, unless the market's game is trading: try `spirits run trading`,
    or add --set game=trading to --seats.
    """
    plan, pool = plan_and_pool(
        market,
        assignments,
        seats=seats,
        seed=seed,
        periods=periods,
        layout=layout,
        instructions=instructions,
        budget=budget,
        low_memory=low_memory,
        download=download,
        trust=trust,
    )
    if missing_downloads(plan.settings.models) and not opens_console(headless):
        say(as_lines(requirements(plan)))

    out_path = out.expanduser() if out else None
    _play(Run.new(plan, runs_dir(), out_path), pool, headless=headless, paused=step)


def resume(
    run: StoredRun,
    seat: SeatChanges = None,
    assignments: MidRunAssignments = None,
    budget: Budget = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Carry on a run that stopped or was interrupted.

    Seats are asked only for the answers that the run file lacks.
    """
    resumed = Run.resume(locate(run))
    settings = overrides(assignments, budget=budget)
    pool = _apply_changes(resumed, seat, settings, trust, download, low_memory)
    _play(resumed, pool, headless=headless, paused=step)


def fork(
    run: StoredRun,
    period: ForkPeriod,
    seat: SeatChanges = None,
    seed: ForkSeed = None,
    assignments: MidRunAssignments = None,
    later_changes: LaterChanges = True,
    out: RunFile = None,
    budget: Budget = None,
    trust: Trust = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
    low_memory: LowMemory = False,
) -> None:
    """Copy a run up to some period, and play on with a change.

    The change can be another seed, seat, setting or piece of news. The original run is not touched.
    """
    out_path = out.expanduser() if out else None
    forked = Run.fork(locate(run), period, runs_dir(), out_path, later_changes=later_changes)
    settings = overrides(assignments, seed=seed, budget=budget)
    pool = _apply_changes(forked, seat, settings, trust, download, low_memory)
    _play(forked, pool, headless=headless, paused=step)


@reads_data
def replay(
    inputs: Inputs,
    run: RunToReplay = None,
    pace: Pace = None,
    step: Step = False,
    headless: Headless = False,
) -> None:
    """Watch a saved run again. No model is called."""
    # Imported late to keep start-up fast.
    from spirits_tui.runtime.playback import Replay

    state = pick_run(inputs.states(), run)
    if opens_console(headless):
        first_path = inputs.paths[0]
        run_file = first_path if first_path.is_file() else None
        open_console(opening=Replay(state, run_file, pace, paused=step))
        return

    for period in range(1, len(state.prices) + 1):
        print(f"period {period}/{state.settings.periods}  {price_in_words(state, period)}")
    print(without_controls(summarise(state)))
    recording = recording_of(state)
    if recording:
        print(recording.description)


def _apply_changes(
    run: Run,
    seat_flags: list[str] | None,
    settings: dict[str, Any],
    trust: list[str] | None,
    download: bool,
    low_memory: bool,
) -> ModelPool:
    """Apply the flags of `resume` or `fork` to a run, and return a pool to play it with."""
    for text in seat_flags or ():
        if "=" not in text:
            raise InputError(
                f"'{text}' is not a seat change. Write N=SEAT or N.KEY=VALUE, as in 3=rule:naive."
            )
    seat_changes = parse_assignments(seat_flags or [])
    if low_memory:
        for number in run.state.settings.model_seats:
            seat_changes[f"{number}.low_memory"] = "true"
    return change_run(run, seat_changes, settings, download=download, trust=trust or ())


def opens_console(headless: bool) -> bool:
    """Return whether a command should open the console, given its `--headless` flag."""
    return has_terminal() and not headless


def _play(run: Run, pool: ModelPool, *, headless: bool, paused: bool) -> None:
    if not run.state.finished:
        try:
            require_at_most_one_person(run.state.settings)
        except InputError:
            run.close()
            raise
    if opens_console(headless):
        open_console(pool, run, paused=paused)
    else:
        _play_without_console(run, pool)


def open_console(
    pool: ModelPool | None = None, opening: "Opening | None" = None, *, paused: bool = False
) -> None:
    """Run the console until the user quits, then report on the runs that were played in it.

    It starts on `opening`, which is a run, a replay or a screen, or by default on the launcher.
    """
    # Imported late, because Textual is slow to load.
    with importing():
        from spirits_tui.console.app import SpiritsApp

    app = SpiritsApp(pool or ModelPool(), opening, paused=paused)
    app.run()

    # The console's screen is gone now, so what the user will need is repeated on the terminal.
    last_player = app.players[-1] if app.players else None
    if last_player and last_player.error:
        say(f"Error: {last_player.error}")
    # A run that was opened more than once is reported once, as it was last.
    run_by_path = {player.run.path: player.run for player in app.players if player.run.started}
    for played_run in run_by_path.values():
        say(closing_message(played_run))
    for session in app.class_sessions:
        if session.hosting:
            # Imported late, because it loads the web server.
            from spirits_tui.cli.host_headless import closing_message as class_closing_message

            say(class_closing_message(session.hosting, session.is_from_command))

    if app.crash:
        raise app.crash
    if app.interrupted:
        raise typer.Exit(INTERRUPTED)
    if last_player and last_player.error:
        # A run that never started has no file, so it cannot be resumed.
        raise typer.Exit(STOPPED if last_player.run.started else BAD_INPUT)


def _play_without_console(run: Run, pool: ModelPool) -> None:
    """Play a run to the end. Only its file's path goes to standard output, for scripts to read."""
    # Imported late to keep start-up fast.
    from spirits_tui.cli.headless import play_headless

    async def play_and_close_pool() -> None:
        async with pool:
            await play_headless(run, pool)

    try:
        run_until_signal(play_and_close_pool())
    except MarketStopped as error:
        say(f"Error: {error}")
        if error.seats:
            say(f"To give a stuck seat another model, resume with --seat {error.seats[0]}=MODEL.")
        raise typer.Exit(STOPPED) from error
    finally:
        run.close()
        if run.started:
            say(closing_message(run))
    say(summarise(run.state))
    print(run.path)
