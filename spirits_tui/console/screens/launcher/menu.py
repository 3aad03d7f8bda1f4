"""Builds the lists that the launcher shows.

The screens that the items open are imported inside functions, to keep start-up fast.
"""

import asyncio
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from rich.text import Text

from backends.home import cache_dir, runs_dir
from backends.local.fit import Gpu
from backends.protocol import BackendError
from market.analysis.story.run_cards import newest_unfinished
from market.economy import GameName
from market.errors import InputError
from market.play.run import Run
from market.record.recordings import Recording, recordings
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
from spirits_tui.console.screens.launcher.item import (
    READY_NOW,
    Item,
    Sections,
    papers_runs_status,
    text_preview,
)
from spirits_tui.console.screens.launcher.line_ups import (
    LINE_UPS,
    LIVE_BUBBLE,
    STAND_IN_MARKETS,
    TRADING_LINE_UPS,
)
from spirits_tui.console.screens.launcher.previews import (
    plan_preview,
    read_recording,
    read_run_cached,
    run_preview,
)
from spirits_tui.runtime import datasets
from spirits_tui.runtime.playback import replay_of
from spirits_tui.runtime.preferences import markets_dir
from spirits_tui.runtime.readiness import Readiness, market_readiness
from widgets.colours import Colours
from widgets.preview import PreviewContent

PAST_RUNS_TITLE = "Past runs"
OPENS_A_LIST = Readiness(True, "›")
ABOUT_TRADING = (
    "Another experiment, in which the seats hold cash and shares. In each period all send orders "
    "to buy or sell, and one price clears them. Watch models or rules trade, or trade yourself."
)
TRADING_INTRODUCTION = (
    "Traders with cash and shares send orders, and one price clears them all.\n"
    "Will the price stay near what a share is worth?"
)


class Menu:
    """Builds the launcher's lists. That reads files, so the launcher does it in a thread."""

    def __init__(self, app: Host, gpu: Gpu | None) -> None:
        self._app = app
        self._has_gpu = gpu is not None

    def main_sections(self) -> Sections:
        """Return the list that the launcher opens with."""
        to_watch = self._recording_items("forecasting")
        to_watch += [
            self._market_item(LIVE_BUBBLE, "Six models, live"),
            self._market_item("bubble", "Six rules blow a bubble"),
            self._papers_runs_item(),
        ]
        about_studies = text_preview(
            "Studies", "Many markets at once, with repeats, ending in tables."
        )
        about_line_ups = text_preview(
            "Line-ups",
            "Other economies, shocks, large markets, and the paper's line-ups of models.",
        )
        about_classes = text_preview(
            "A class",
            "People join from their phones, by a QR code, and forecast in groups, alone or among "
            "models. Then you reveal what the stock was worth, and who the others were.",
        )
        return {
            "continue": self._continue_items(),
            "watch": to_watch,
            "play": [
                self._market_item("take-a-seat", "Take a seat"),
                self._trading_item(),
                Item("Host a class", OPENS_A_LIST, about_classes, submenu=self._class_sections),
            ],
            "experiment": [
                self._editor_item("rules"),
                Item("Run a study", OPENS_A_LIST, about_studies, submenu=self._study_sections),
                Item("More line-ups", OPENS_A_LIST, about_line_ups, submenu=self._line_up_sections),
            ],
        }

    def open_editor(self, plan: Plan) -> None:
        from spirits_tui.console.screens.editor.screen import EditorScreen

        self._app.push_screen(EditorScreen(plan, self._has_gpu))

    def open_library(self) -> None:
        from spirits_tui.console.screens.library.screen import LibraryScreen

        self._app.push_screen(LibraryScreen())

    async def host_market(self, plan: Plan) -> None:
        """Ask how to open this market to a class, and open it."""
        from spirits_tui.console.screens.host.opening import host_market

        await host_market(self._app, plan)

    def _class_sections(self) -> Sections:
        from spirits_tui.console.screens.launcher.classes import class_sections

        return class_sections(self._app)

    def _trading_item(self) -> Item:
        title = "Trade shares"
        return Item(
            title,
            OPENS_A_LIST,
            text_preview(title, ABOUT_TRADING),
            submenu=self._trading_sections,
            introduction=TRADING_INTRODUCTION,
        )

    def _trading_sections(self) -> Sections:
        sections = self._preset_sections(TRADING_LINE_UPS)
        sections["watch"] = self._recording_items("trading") + sections["watch"]
        sections["experiment"] = [self._editor_item("trading")]
        return sections

    def _preset_sections(self, line_ups: dict[str, dict[str, str]]) -> Sections:
        sections = {}
        for heading, titles in line_ups.items():
            sections[heading] = [self._market_item(name, title) for name, title in titles.items()]
        return sections

    def _line_up_sections(self) -> Sections:
        """Return the user's saved markets, the other presets, and the markets of stand-ins."""
        saved_files = sorted(markets_dir().glob("*.toml"))
        sections = {"yours": [self._market_item(path, path.stem) for path in saved_files]}
        sections |= self._preset_sections(LINE_UPS)
        stand_ins = [self._stand_in_item(title, seats) for title, seats in STAND_IN_MARKETS.items()]
        sections["stand-ins for models"] = stand_ins
        return sections

    def _market_item(self, source: str | Path, title: str) -> Item:
        """Return the item for a preset or a market file. A broken file's item shows its error."""
        try:
            plan = load_plan(source)
            status = market_readiness(plan.settings)
        except (InputError, BackendError) as error:
            preview = text_preview(title, one_line(str(error)))
            return Item(title, Readiness(False, "cannot be read"), preview)
        if not plan.settings.models:
            status = READY_NOW
        start = partial(confirm_start, self._app, plan)
        if len(plan.settings.human_seats) > 1:
            start = partial(self.host_market, plan)
        return Item(title, status, partial(self._market_preview, plan), start, plan=plan)

    def _market_preview(self, plan: Plan, colours: Colours) -> PreviewContent:
        settings = plan.settings
        text = describe_plan(plan, self._has_gpu, colours)
        if settings.human_seat:
            # A participant is not told who the others are.
            return PreviewContent(f"You and {counted(len(settings.seats) - 1, 'other')}", text)
        title = settings.lineup
        if settings.models:
            title += f", {settings.layout} layout"
        return plan_preview(title, text, plan)

    def _stand_in_item(self, title: str, seats: str) -> Item:
        """Return the item for a market of stand-ins, which are fitted to the paper's runs."""
        about = (
            "Stand-ins forecast as the paper's models did in its runs, at once and at no cost. "
            "They are fitted on first use, and are not the models themselves."
        )

        # Loading the plan needs the paper's runs, and may fit the stand-ins, so it is put off.
        @cache
        def load() -> Plan:
            return load_plan(None, {"seats": seats, "about": about, "layout": "compact"})

        def make_preview(colours: Colours) -> PreviewContent:
            if not datasets.is_fetched():
                return PreviewContent(title, Text(f"{about} That takes a download of the runs."))
            return self._market_preview(load(), colours)

        async def start() -> None:
            from spirits_tui.console.screens.library.papers_runs import fetch_if_agreed

            if await fetch_if_agreed(self._app):
                await confirm_start(self._app, await asyncio.to_thread(load))

        return Item(title, papers_runs_status(), make_preview, start)

    def _recording_items(self, game: GameName) -> list[Item]:
        of_game = [recording for recording in recordings().values() if recording.game == game]
        return [self._recording_item(recording) for recording in of_game]

    def _recording_item(self, recording: Recording) -> Item:
        def make_preview(colours: Colours) -> PreviewContent:
            text = Text.assemble(recording.about, " ", (recording.description, colours.muted))
            return run_preview("A recorded market", text, read_recording(recording.name))

        def start() -> None:
            self._app.open(replay_of(recording))

        plan = load_plan(recording.preset) if recording.preset else None
        return Item(recording.title, Readiness(True, "recorded"), make_preview, start, plan=plan)

    def _papers_runs_item(self) -> Item:
        async def start() -> None:
            from spirits_tui.console.screens.library.papers_runs import open_papers_runs

            await open_papers_runs(self._app)

        title = "The paper's runs"
        about = (
            "The markets that the paper's authors played, with o3, GPT-5 Mini, Gemini, Qwen3 and "
            "others. Pick one from a table, and watch it."
        )
        return Item(title, papers_runs_status(), text_preview(title, about), start)

    def _editor_item(self, preset: str) -> Item:
        about = "Choose who takes each seat: models on disk or on a server, rules, or you."
        start = partial(self.open_editor, load_plan(preset))
        return Item("Build a line-up", READY_NOW, text_preview("Your own market", about), start)

    def _continue_items(self) -> list[Item]:
        """Return items for the newest unfinished run and for all past runs, where there are any."""
        items = []
        # A run file that cannot be read must not keep the launcher from opening.
        with suppress(OSError, InputError):
            path = newest_unfinished(runs_dir(), cache_dir() / "unfinished.json")
            if path:
                state = read_run_cached(path, path.stat().st_size)
                items.append(self._unfinished_run_item(state, path))
        if any(runs_dir().glob("*")):
            about = "Replay, resume, fork or export any run that you have played."
            preview = text_preview(PAST_RUNS_TITLE, about)
            items.append(Item(PAST_RUNS_TITLE, OPENS_A_LIST, preview, self.open_library))
        return items

    def _unfinished_run_item(self, state: RunState, path: Path) -> Item:
        settings = state.settings
        periods_played = len(state.prices)
        # A participant is not told who the others are, or what the fundamental is.
        title = "Your seat" if settings.human_seat else settings.lineup
        text = Text(f"It stopped after {counted(periods_played, 'period')}, and opens paused.")

        def make_preview(colours: Colours) -> PreviewContent:
            if settings.human_seat:
                return PreviewContent(title, text)
            return run_preview(title, text, state)

        def resume() -> None:
            self._app.open(Run.resume(path), paused=True)

        progress = Readiness(True, f"{periods_played} of {settings.periods}")
        return Item(title, progress, make_preview, resume)

    def _study_sections(self) -> Sections:
        items = [self._study_item(name) for name in preset_names(SHIPPED)]
        return {
            "rules alone": [item for item in items if item.status == READY_NOW],
            "with the paper's models": [item for item in items if item.status != READY_NOW],
        }

    def _study_item(self, name: str) -> Item:
        from market.study.folder import StudyFolder
        from spirits_tui.console.screens.study.screen import open_study
        from spirits_tui.runtime.estimates import study_estimates

        study = load_study(name)
        folder = StudyFolder(study, runs_dir() / name)

        def make_preview(colours: Colours) -> PreviewContent:
            estimates = facts_text(study_estimates(folder), colours)
            text = Text("\n\n").join([Text(study.outline.about), estimates])
            return plan_preview(name, text, study.cells[0].plan)

        status = Readiness(False, counted(study.runs, "run")) if study.models else READY_NOW
        return Item(name, status, make_preview, partial(open_study, self._app, folder))
