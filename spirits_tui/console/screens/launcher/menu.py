"""What the launcher offers. Screens are imported when they are chosen, to keep it quick."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

from rich.text import Text

from backends.home import cache_dir, runs_dir
from backends.local.fit import Gpu
from backends.protocol import BackendError
from market.analysis.story.run_cards import newest_unfinished
from market.errors import InputError
from market.play.run import Run
from market.play.what_if import plays_at_once, prices_of
from market.record.recordings import Recording, recordings
from market.record.runfile import read_run
from market.record.state import RunState
from market.settings.plan import Plan, load_plan, preset_names
from market.study.design import SHIPPED, load_study
from market.text import counted, one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.market_preview import (
    confirm_start,
    describe_plan,
    facts_text,
)
from spirits_tui.console.screens.launcher.line_ups import LINE_UPS, LIVE_BUBBLE, STOOD_IN
from spirits_tui.runtime import datasets
from spirits_tui.runtime.playback import replay_of
from spirits_tui.runtime.preferences import markets_dir
from spirits_tui.runtime.readiness import Readiness, market_readiness
from widgets.colours import Colours
from widgets.preview import Glimpse

NOW = Readiness(True, "now")
DOWNLOAD = Readiness(False, "0.7 MB")
MORE = Readiness(True, "›")


@dataclass(frozen=True)
class Item:
    title: str
    state: Readiness
    glimpse: Callable[[Colours], Glimpse]
    """Called off the event loop."""
    start: Callable[[], Awaitable[object] | object] | None = None
    submenu: "Callable[[], Sections] | None" = None
    plan: Plan | None = None
    """What can be edited, and whose models can be downloaded."""


Sections = dict[str, list[Item]]


@cache
def _recorded(name: str) -> RunState:
    return replay_of(recordings()[name]).state


@lru_cache(maxsize=2)
def _read(path: Path, _size: int) -> RunState:
    return read_run(path)


def _words(title: str, text: str) -> Callable[[Colours], Glimpse]:
    return lambda colours: Glimpse(title, Text(text))


def _of_run(title: str, words: Text, state: RunState) -> Glimpse:
    return Glimpse(title, words, state.prices, state.settings.fundamentals)


class Menu:
    def __init__(self, app: Host, gpu: Gpu | None) -> None:
        self._app = app
        self._gpu = gpu

    def first(self) -> Sections:
        watch = [self._recording(recording) for recording in recordings().values()]
        watch += [
            self._market(LIVE_BUBBLE, "Six models, live"),
            self._market("bubble", "Six rules blow a bubble"),
            self._authors(),
        ]
        studies = "Many markets at once, with repeats, ending in tables."
        line_ups = "Other economies, shocks, large markets, and the paper's line-ups of models."
        return {
            "continue": self._unfinished(),
            "watch": watch,
            "play": [self._market("take-a-seat", "Take a seat")],
            "experiment": [
                self._editor(),
                Item("Run a study", MORE, _words("Studies", studies), submenu=self._studies),
                Item("More line-ups", MORE, _words("Line-ups", line_ups), submenu=self._line_ups),
            ],
        }

    def _line_ups(self) -> Sections:
        saved = sorted(markets_dir().glob("*.toml"))
        sections = {"yours": [self._market(path, path.stem) for path in saved]}
        for heading, titles in LINE_UPS.items():
            sections[heading] = [self._market(preset, title) for preset, title in titles.items()]
        stood_in = [self._stood_in(title, seats) for title, seats in STOOD_IN.items()]
        return sections | {"stand-ins for models": stood_in}

    def _market(self, source: str | Path, title: str) -> Item:
        try:
            plan = load_plan(source)
            state = market_readiness(plan.settings)
        except (InputError, BackendError) as error:
            return Item(
                title, Readiness(False, "cannot be read"), _words(title, one_line(str(error)))
            )
        state = state if plan.settings.models else NOW
        start = partial(confirm_start, self._app, plan)
        return Item(title, state, partial(self._glimpse_of, plan), start, plan=plan)

    def _stood_in(self, title: str, seats: str) -> Item:
        about = (
            "Stand-ins forecast as the paper's models did in its runs, at once and at no cost. "
            "They are fitted on first use, and are not the models themselves."
        )
        plan = cache(lambda: load_plan(None, {"seats": seats, "about": about, "layout": "compact"}))

        def glimpse(colours: Colours) -> Glimpse:
            if not datasets.is_fetched():
                return Glimpse(title, Text(f"{about} That takes a download of the runs."))
            return self._glimpse_of(plan(), colours)

        async def start() -> None:
            from spirits_tui.console.screens.library.papers_runs import fetch_if_agreed

            if await fetch_if_agreed(self._app):
                await confirm_start(self._app, await asyncio.to_thread(plan))

        return Item(title, NOW if datasets.is_fetched() else DOWNLOAD, glimpse, start)

    def _glimpse_of(self, plan: Plan, colours: Colours) -> Glimpse:
        settings = plan.settings
        words = describe_plan(plan, self._gpu is not None, colours)
        if settings.human_seat:  # the others are for the player to find out
            return Glimpse(f"You and {counted(len(settings.seats) - 1, 'other')}", words)
        prices = prices_of(plan) if plays_at_once(settings) else ()
        title = (
            f"{settings.lineup}, {settings.layout} layout" if settings.models else settings.lineup
        )
        return Glimpse(title, words, prices, settings.fundamentals)

    def _recording(self, recording: Recording) -> Item:
        def glimpse(colours: Colours) -> Glimpse:
            words = Text.assemble(recording.about, " ", (recording.description, colours.muted))
            return _of_run("A recorded market", words, _recorded(recording.name))

        def start() -> None:
            self._app.open(replay_of(recording))

        plan = load_plan(recording.preset) if recording.preset else None
        return Item(recording.title, Readiness(True, "recorded"), glimpse, start, plan=plan)

    def _authors(self) -> Item:
        def start() -> Awaitable[None]:
            from spirits_tui.console.screens.library.papers_runs import open_papers_runs

            return open_papers_runs(self._app)

        about = (
            "The markets that the paper's authors played, with o3, GPT-5 Mini, Gemini, Qwen3 and "
            "others. Pick one from a table, and watch it."
        )
        state = NOW if datasets.is_fetched() else DOWNLOAD
        return Item("The paper's runs", state, _words("The paper's runs", about), start)

    def _editor(self) -> Item:
        plan = load_plan("rules")
        about = "Choose who takes each seat: models on disk or on a server, rules, or you."
        return Item(
            "Build a line-up", NOW, _words("Your own market", about), partial(self.edit, plan)
        )

    def edit(self, plan: Plan) -> None:
        from spirits_tui.console.screens.editor.screen import EditorScreen

        self._app.push_screen(EditorScreen(plan, self._gpu is not None))

    def library(self) -> None:
        from spirits_tui.console.screens.library.screen import LibraryScreen

        self._app.push_screen(LibraryScreen())

    def _unfinished(self) -> list[Item]:
        """The newest run that is unfinished, and the way to all the others."""
        about = _words("Past runs", "Replay, resume, fork or export any run that you have played.")
        items = [Item("Past runs", MORE, about, self.library)] if any(runs_dir().glob("*")) else []
        with suppress(OSError, InputError):
            if path := newest_unfinished(runs_dir(), cache_dir() / "unfinished.json"):
                return [self._resumption(_read(path, path.stat().st_size), path), *items]
        return items

    def _resumption(self, state: RunState, path: Path) -> Item:
        settings = state.settings
        title = "Your seat" if settings.human_seat else settings.lineup
        progress = Readiness(True, f"{len(state.prices)} of {settings.periods}")
        words = Text(f"It stopped after {counted(len(state.prices), 'period')}, and opens paused.")

        def glimpse(colours: Colours) -> Glimpse:
            return Glimpse(title, words) if settings.human_seat else _of_run(title, words, state)

        return Item(title, progress, glimpse, lambda: self._app.open(Run.resume(path), paused=True))

    def _studies(self) -> Sections:
        items = [self._study(name) for name in preset_names(SHIPPED)]
        return {
            "rules alone": [item for item in items if item.state == NOW],
            "with the paper's models": [item for item in items if item.state != NOW],
        }

    def _study(self, name: str) -> Item:
        from market.study.folder import StudyFolder
        from spirits_tui.console.screens.study.screen import open_study
        from spirits_tui.runtime.estimates import study_estimates

        study = load_study(name)
        folder = StudyFolder(study, runs_dir() / name)

        def glimpse(colours: Colours) -> Glimpse:
            facts = facts_text(study_estimates(folder), colours)
            first = study.cells[0].plan
            prices = prices_of(first) if plays_at_once(first.settings) else ()
            words = Text("\n\n").join([Text(study.outline.about), facts])
            return Glimpse(name, words, prices, first.settings.fundamentals)

        state = Readiness(False, counted(study.runs, "run")) if study.models else NOW
        return Item(name, state, glimpse, partial(open_study, self._app, folder))
