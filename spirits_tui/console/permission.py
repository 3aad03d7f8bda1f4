"""In the console, what a headless run would refuse without a flag is put to the user as a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App

from backends.pool import ModelPool
from backends.protocol import Booking, ChatModel
from spirits_tui.console.screens.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.readiness import describe_downloads, missing_downloads


@dataclass(frozen=True)
class ConsentingProvider:
    app: App[Any]
    pool: ModelPool

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        models = dict.fromkeys(booking.spec.model for booking in bookings)
        missing = [entry for entry in missing_downloads(models) if not self.pool.may_download(entry)]
        if missing and await self._agrees("Download", f"This needs {describe_downloads(missing)} from Hugging Face."):
            self.pool.allow_download(entry.name for entry in missing)
        for endpoint in self.pool.untrusted(booking.spec for booking in bookings):
            if await self._agrees("Send", f"This run would send the key in {endpoint.key_variable} to {endpoint.url}."):
                self.pool.trust([endpoint.url])
        return await self.pool.open(bookings)

    async def _agrees(self, action: str, text: str) -> bool:
        dialog = ChoiceDialog(f"{action}?", text, [Choice("escape", "Not now"), Choice("y", action)])
        return await self.app.push_screen_wait(dialog) == "y"
