"""Asks in a dialog for the consent that a headless run gets from flags such as `--trust`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import Booking, ChatModel
from market.play.run import Run
from market.text import without_controls
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.runtime.code_and_hosts import describe_code_and_hosts
from spirits_tui.runtime.consent import ConsentRequest, requests_for_code, requests_for_models


@dataclass(frozen=True)
class ConsentingProvider:
    """A model provider that asks the user before a run does anything that needs their consent."""

    app: App[Any]
    pool: ModelPool

    async def ask_to_trust_code(self, run: Run) -> None:
        """Ask whether the run's code files may run, and say what else the run will reach."""
        for request in requests_for_code(run):
            if await self._user_agrees(request):
                request.consent.give_to_run(run)
        if run.state.finished:
            return
        notices = describe_code_and_hosts([run.state.settings])
        if notices:
            self.app.notify(without_controls("\n".join(notices)), markup=False)

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        """Ask for any consent that the models still need, and then open them."""
        await self.ask_about_models([booking.spec for booking in bookings])
        # If the user declined, the pool raises an error that says what it lacks.
        return await self.pool.open(bookings)

    async def ask_about_models(self, specs: Sequence[ModelSpec]) -> None:
        """Ask for the downloads and the keys that these models need, and tell the pool."""
        for request in requests_for_models(self.pool, specs):
            if await self._user_agrees(request):
                request.grant(self.pool)

    async def _user_agrees(self, request: ConsentRequest) -> bool:
        choices = [Choice("escape", "Not now"), Choice("y", request.action)]
        dialog = ChoiceDialog(f"{request.action}?", request.text, choices)
        return await self.app.push_screen_wait(dialog) == "y"
