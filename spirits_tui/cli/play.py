"""The commands that play a market."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from backends.catalogue import resolve
from backends.home import runs_dir
from backends.pool import ModelPool
from market.plan import load_plan, parse_assignments
from market.run import Run
from spirits_tui.advice import parting_words
from spirits_tui.cli.common import (
    BAD_INPUT,
    INTERRUPTED,
    STOPPED,
    Assignments,
    Download,
    Headless,
    Step,
    find_run,
    has_terminal,
    run_until_signal,
)


def run(
    market: Annotated[str | None, typer.Argument(help="A market file, or a name from `spirits presets`.")] = None,
    seats: Annotated[str | None, typer.Option(help="Such as 5xqwen3-14b,rule:naive. One alone fills all six.")] = None,
    seed: Annotated[int | None, typer.Option(help="Drawn at random and recorded, if not given.")] = None,
    periods: Annotated[int | None, typer.Option(help="50 unless the market says otherwise.")] = None,
    layout: Annotated[str | None, typer.Option(metavar="paper|compact", help="How prompts are laid out.")] = None,
    instructions: Annotated[Path | None, typer.Option(metavar="FILE", help="Instructions in place of ours.")] = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The run file. Never overwritten.")] = None,
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
) -> None:
    """Run a market."""
    flags = {"seats": seats, "seed": seed, "periods": periods, "layout": layout, "instructions": instructions}
    plan = load_plan(market, parse_assignments(assignments or []) | {k: v for k, v in flags.items() if v is not None})
    for model in plan.settings.models:
        resolve(model)
    pool = ModelPool(plan.settings.models if seats or download else ())
    play(Run.new(plan, runs_dir(), out and out.expanduser()), pool, headless=headless, paused=step)


def resume(
    run: Annotated[Path, typer.Argument(help="A run file, or a run's id.")],
    step: Step = False,
    headless: Headless = False,
    download: Download = False,
) -> None:
    """Carry on a stopped run, asking only for the answers that it lacks."""
    opened = Run.resume(find_run(run))
    play(opened, ModelPool(opened.state.settings.models if download else ()), headless=headless, paused=step)


def play(run: Run, pool: ModelPool, *, headless: bool, paused: bool) -> None:
    if has_terminal() and not headless:
        open_console(pool, run, paused=paused)
    else:
        _play_headless(run, pool)


def open_console(pool: ModelPool | None = None, run: Run | None = None, *, paused: bool = False) -> None:
    from spirits_tui.app import SpiritsApp
    from spirits_tui.headless import say

    app = SpiritsApp(pool or ModelPool(), run, paused=paused)
    app.run()
    last = app.players[-1] if app.players else None
    with suppress(OSError):  # the terminal may be gone
        if last and last.error:
            say(f"Error: {last.error}")
        for played in {player.run.path: player.run for player in app.players if player.run.started}.values():
            say(parting_words(played))
    if app.crash:
        raise app.crash
    if app.interrupted:
        raise typer.Exit(INTERRUPTED)
    if last and last.error:
        raise typer.Exit(STOPPED if last.run.started else BAD_INPUT)


def _play_headless(run: Run, pool: ModelPool) -> None:
    from market.errors import MarketStopped
    from spirits_tui.headless import play_headless, say

    async def play_and_close() -> None:
        async with pool:
            await play_headless(run, pool)

    try:
        run_until_signal(play_and_close())
    except MarketStopped as error:
        say(f"Error: {error}")
        raise typer.Exit(STOPPED) from error
    finally:
        run.close()
        if run.started:
            say(parting_words(run))
    print(run.path)
