"""In the console, what a headless run would refuse without a flag becomes a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App

from backends.pool import ModelPool
from backends.protocol import Booking, ChatModel
from market.play.run import Run
from market.text import inert
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.consent import Request, requests_for_code, still_needed
from spirits_tui.runtime.reach import describe_reach


@dataclass(frozen=True)
class ConsentingProvider:
    app: App[Any]
    pool: ModelPool

    async def vouch_for(self, run: Run) -> None:
        for request in requests_for_code(run):
            if await self._agrees(request):
                request.consent.give_to_run(run)
        if not run.state.finished and (reach := describe_reach([run.state.settings])):
            self.app.notify(inert("\n".join(reach)), markup=False)

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        for request in still_needed(self.pool, [booking.spec for booking in bookings]):
            if await self._agrees(request):
                request.grant(self.pool)
        return await self.pool.open(bookings)

    async def _agrees(self, request: Request) -> bool:
        choices = [Choice("escape", "Not now"), Choice("y", request.action)]
        dialog = ChoiceDialog(f"{request.action}?", request.text, choices)
        return await self.app.push_screen_wait(dialog) == "y"
