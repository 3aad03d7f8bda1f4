"""The screen from which a class is hosted. `ClassDisplay` draws it, and this adds its keys."""

import asyncio
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType

from market.classroom.controls import DEFAULT_EXTENSION, Action, Control
from market.errors import InputError
from market.record.live import Live
from market.text import one_line
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.screens.common.base import LONG_NOTICE_SECONDS
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.common.permission import ConsentingProvider
from spirits_tui.console.screens.host.dialogs import CodeScreen, ResultsScreen, show_links
from spirits_tui.console.screens.host.games import LOOKS
from spirits_tui.console.screens.host.remedies import offer_remedies, replacement_form
from spirits_tui.console.screens.host.view import ClassDisplay
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.playback import GroupPlayback
from spirits_tui.web.server.hosting import Hosting

EXTENSION = f"{DEFAULT_EXTENSION:g} s"
ABOUT = (
    "↑↓ choose a group. Tab moves to its seats, and e and f are then for one seat.\n\nA person "
    "who misses a deadline {fill_in}. Someone who keeps missing is away, and is waited for only "
    "briefly.\n\nThis screen hides the fundamental and the other seats until you reveal them, but "
    "an opened group or a notice gives them away. Show the room the projector's page."
)


class ClassScreen(ClassDisplay):
    """Serves a class for as long as it is open, and gives the host its controls."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "start", "Start", tooltip="Start every group that someone has joined"),
        # Only one of these two is available at a time, so the footer names what Space will do.
        Binding("space", "pause", "Pause", tooltip="Stop the clocks, and start no new period"),
        Binding("space", "resume", "Run", tooltip="Start the clocks again"),
        Binding("n", "step", "Step", tooltip="Play one period in every group, and pause"),
        Binding("e", "extend", f"+{EXTENSION}", tooltip=f"Give the group {EXTENSION} more"),
        Binding("E", "extend(True)", show=False, tooltip=f"Give every group {EXTENSION} more"),
        Binding("f", "fill", "Fill in", tooltip="Fill in now for those whom the group waits for"),
        Binding("F", "fill(True)", show=False, tooltip="Fill in now in every group"),
        Binding("x", "free", "Free seat", tooltip="Take a seat from its holder, for a latecomer"),
        Binding("o", "replace", "Seat another", show=False, tooltip="Give a free seat to a rule"),
        Binding("r", "remedies", "Retry", tooltip="Say why a group stopped, and carry it on"),
        Binding("enter", "open_group", "Open", tooltip="Watch the group in the market screen"),
        Binding("d", "debrief", "Debrief", tooltip="End the class, and reveal the next stage"),
        Binding("l", "links", "Links", tooltip="Show the projector's and the host's pages"),
        Binding("c", "code", "Code", tooltip="Give the QR code the whole screen"),
        Binding("escape", "leave", "Back", tooltip="Close the class, saved, for the first screen"),
        Binding("q", "leave(True)", "Quit"),
    ]

    def __init__(self, session: ClassSession) -> None:
        super().__init__(session)
        self._look = LOOKS[session.plan.settings.game]
        self.ABOUT = ABOUT.format(fill_in=self._look.fill_in)
        self._serving: asyncio.Task[None] | None = None

    # Serving

    def on_mount(self) -> None:
        self.host.class_sessions.append(self.session)
        self.start_drawing()
        self._ask_for_consent_and_serve()

    async def on_unmount(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])  # which closes the run files and the journal

    @work(group="serving")
    async def _ask_for_consent_and_serve(self) -> None:
        seats = list(self.session.plan.settings.model_seats.values())
        await ConsentingProvider(self.app, self.session.pool).ask_about_models(seats)
        # A worker would be cancelled without being waited for, so this is a task of its own.
        self._serving = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        try:
            await self.session.serve(self._on_open)
        except Exception as error:
            # This task is not one of Textual's workers, so the app would not see the error.
            self.host.crash = error
        if self.host.crash or self.session.is_from_command:
            self.app.exit()  # the command reports the error
            return
        choices = [Choice("escape", "Close")]
        text = str(self.session.error)
        dialog = ChoiceDialog("The class cannot open", text, choices, is_warning=True)
        self.app.push_screen(dialog, lambda _: self.host.open())

    def _on_open(self, hosting: Hosting) -> None:
        hosting.on_notice = lambda notice: self.show_notice(notice, LONG_NOTICE_SECONDS)
        for sentence in describe_code_and_hosts([self.session.plan.settings]):
            hosting.on_notice(sentence)
        for note in hosting.opening_notes:
            hosting.on_notice(note)
        self.redraw()

    @property
    def _hosting(self) -> Hosting:
        assert self.session.hosting
        return self.session.hosting

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        view = self.view
        if view is None:
            return action == "leave" or action not in _CLASS_ACTIONS
        is_playing = view.phase == "playing"
        match action:
            case "start":
                return self.can_start
            case "pause":
                return is_playing and not view.paused
            case "resume":
                return view.phase != "finished" and view.paused
            case "step" | "fill":
                return is_playing
            case "extend":
                return is_playing and bool(self.session.terms.timeout)
            case "free":
                return view.phase != "finished" and bool(view.joined)
            case "replace" | "code":
                return view.phase != "finished"
            case "remedies":
                return any(group.status == "stopped" for group in view.groups)
            case "open_group" | "debrief":
                return view.phase != "lobby"
        return True

    def _order(self, action: Action, group: int | None = None, seat: int | None = None) -> bool:
        """Carry out an action, or show why the class refuses it. Return whether it was done."""
        try:
            self._hosting.control(Control(action=action, group=group, seat=seat))
        except InputError as refusal:
            self.show_notice(str(refusal))
            return False
        finally:
            self.redraw()
        return True

    async def _host_agrees(self, title: str, text: str, verb: str) -> bool:
        dialog = ChoiceDialog(title, text, [Choice("escape", "Not now"), Choice("y", verb)])
        return await self.app.push_screen_wait(dialog) == "y"

    def action_start(self) -> None:
        self._order("start")

    def action_pause(self) -> None:
        self._order("pause")

    def action_resume(self) -> None:
        self._order("resume")

    def action_step(self) -> None:
        self._order("step")

    def action_extend(self, everywhere: bool = False) -> None:
        self._order_for_awaited("extend", everywhere)

    def action_fill(self, everywhere: bool = False) -> None:
        self._order_for_awaited("fill", everywhere)

    def _order_for_awaited(self, action: Action, everywhere: bool) -> None:
        if everywhere:
            self._order(action)
        else:
            self._order(action, self.chosen_group.number, self.chosen_seat)

    def _seat_to_change(self, key: str) -> int | None:
        """Return the chosen seat. If none is chosen yet, move to the seats and say so."""
        if self.chosen_seat is None:
            self._seats.focus()
            self.show_notice(f"Choose the seat with ↑↓, and press {key} again.")
            return None
        return self.chosen_seat

    @work(group="dialog")
    async def action_free(self) -> None:
        seat = self._seat_to_change("x")
        if seat is None:
            return
        group = self._hosting.classroom.groups[self.chosen_group.number - 1]
        holder = group.holder(seat)
        if holder is None:
            self.show_notice("That seat is free already.")
            return
        text = (
            f"{one_line(holder.name)} loses seat {seat} of group {group.number}, and "
            f"{self._look.kept_on_leaving}. The next person to join can take it."
        )
        # Someone else may take the seat while the question is open.
        if (
            await self._host_agrees("Free this seat?", text, "Free")
            and group.holder(seat) is holder
        ):
            self._order("free", group.number, seat)

    def action_replace(self) -> None:
        seat = self._seat_to_change("o")
        if seat is not None:
            self.app.push_screen(replacement_form(self._hosting, self.chosen_group.number, [seat]))

    @work(group="dialog")
    async def action_remedies(self) -> None:
        groups = self._hosting.classroom.groups
        chosen = groups[self.chosen_group.number - 1]
        stopped = [group for group in (chosen, *groups) if group.problem]
        if stopped:
            with self.errors_as_dialogs():
                await offer_remedies(self.host, self._hosting, stopped[0])

    def on_data_table_row_selected(self) -> None:
        if self.check_action("open_group", ()):
            self.action_open_group()

    def action_open_group(self) -> None:
        """Watch the chosen group in the market screen, while the class goes on."""
        classroom = self._hosting.classroom
        group = classroom.groups[self.chosen_group.number - 1]
        run = group.run
        if run is None:
            self.show_notice(f"Group {group.number} has not started.")
            return
        live = Live(run.state)
        run.listeners.append(live.apply)

        def mode() -> str | None:
            if classroom.is_ended:
                return "ended"
            return "paused" if classroom.pace.is_paused_for(group) else None

        screen = MarketScreen(GroupPlayback(run, live, mode), from_a_list=True)
        self.app.push_screen(screen, lambda _: run.listeners.remove(live.apply))

    @work(group="dialog")
    async def action_debrief(self) -> None:
        """Reveal the next stage. Groups that are still playing must be ended first."""
        classroom = self._hosting.classroom
        if classroom.phase != "finished":
            text = (
                "Some groups have not finished. They stop where they stand, and cannot carry on. "
                "Nothing is revealed until you press d again."
            )
            if await self._host_agrees("End the class now?", text, "End"):
                self._order("end")
            return
        if classroom.stage != "results":
            # The debrief loads scipy, which would hold up the screen and the phones.
            await self.import_in_thread("market.classroom.debrief")
            self._order("reveal")
        if classroom.stage == "results" and self.is_active:
            self.app.push_screen(ResultsScreen(self._hosting.host_view()))

    @work(group="dialog")
    async def action_links(self) -> None:
        await show_links(self.app, self._hosting)

    def action_code(self) -> None:
        self.app.push_screen(CodeScreen(self._hosting.join_url))

    @work(group="dialog")
    async def action_leave(self, quits: bool = False) -> None:
        """Close the class, after asking if anyone has joined it."""
        if self.view and self.view.joined:
            text = (
                "People's pages stop until it is opened again. Every answer is saved, and the "
                "class can carry on where it stands."
            )
            if not await self._host_agrees("Close the class?", text, "Close"):
                return
        if quits:
            self.app.exit()
        else:
            self.host.open()


_CLASS_ACTIONS = {
    binding.action.partition("(")[0]
    for binding in ClassScreen.BINDINGS
    if isinstance(binding, Binding)
}
"""The screen's own actions, which apart from leaving need a class that is open."""
