"""In the console, what a headless run would refuse without a flag becomes a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App

from backends.pool import ModelPool
from backends.protocol import Booking, ChatModel
from spirits_tui.console.screens.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.consent import still_needed


@dataclass(frozen=True)
class ConsentingProvider:
    app: App[Any]
    pool: ModelPool

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        for action, text, consent in still_needed(
            self.pool, [booking.spec for booking in bookings]
        ):
            dialog = ChoiceDialog(
                f"{action}?", text, [Choice("escape", "Not now"), Choice("y", action)]
            )
            if await self.app.push_screen_wait(dialog) == "y":
                consent.give(self.pool)
        return await self.pool.open(bookings)
