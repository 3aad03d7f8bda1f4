"""The screen that verifies a replication package, and the question that opens it."""

import asyncio
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from market.errors import InputError
from market.package.verify.findings import Verification
from market.text import one_line, without_controls
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from widgets.footer import KeyFooter

SECONDS_BETWEEN_STEPS = 0.1


def ask_what_to_verify(screen: Screen[None], study_folder: Path) -> None:
    """Ask for a package, suggesting the name that packing the study does, and verify it."""

    def find(typed_name: str) -> Path:
        path = study_folder.parent / Path(typed_name).expanduser()
        if not path.exists():
            raise InputError(f"There is no package at {path}. Check the name, or pack first (p).")
        return path

    def verify(path: Path | None) -> None:
        if path:
            screen.app.push_screen(VerifyScreen(path))

    explanation = f"A folder or a zip in {study_folder.parent}, unless you give a path."
    name = Field("Name", f"{study_folder.name}-package")
    screen.app.push_screen(FormDialog("Verify a package", explanation, [name], find), verify)


class _ScreenClosed(Exception):
    """Ends the verification in its thread, which cannot be cancelled from outside."""


class VerifyScreen(SpiritsScreen[None]):
    ABOUT = (
        "This is what `spirits verify` prints: whether the package's prices, prompts, data and "
        "exhibits follow from its run files, and what could not be checked."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", tooltip="Stop checking, and return to the results"),
    ]

    def __init__(self, package: Path) -> None:
        super().__init__()
        self._package = package
        self._step = "Opening the package"
        self._was_closed = False
        self._report = Static()

    def compose(self) -> ComposeResult:
        name = one_line(self._package.name)
        yield Static(Text.assemble(("Verify", "bold"), f"   {name}"), classes="bar")
        yield VerticalScroll(self._report, id="page")
        yield KeyFooter()

    @work
    async def on_mount(self) -> None:
        timer = self.set_interval(SECONDS_BETWEEN_STEPS, self._show_step)
        try:
            result = await asyncio.to_thread(self._verify)
        except InputError as error:
            self._report.update(Text(without_controls(str(error))))
        else:
            # The verdict comes first, since a small terminal cannot show the whole report.
            self._report.update(Text.assemble((result.verdict, "bold"), f"\n\n{result.details}"))
        finally:
            timer.stop()

    def on_unmount(self) -> None:
        self._was_closed = True

    def _show_step(self) -> None:
        self._report.update(Text(f"{self._step}…"))

    def _verify(self) -> Verification:
        # This is slow to import, so that is done here, in the thread.
        from spirits_tui.runtime.verifying import verify_package

        return verify_package(self._package, progress=self._note_step)

    def _note_step(self, step: str) -> None:
        if self._was_closed:
            raise _ScreenClosed
        self._step = step
