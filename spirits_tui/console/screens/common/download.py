"""Downloads, with progress. Closing the dialog cancels them."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import ProgressBar, Static

from backends.catalogue import Entry
from backends.local.download import download
from backends.protocol import Activity, BackendError, Update
from market.text import inert
from spirits_tui.console.screens.common.dialogs import Choice, buttons
from spirits_tui.runtime.readiness import describe_downloads


class DownloadDialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Cancel")]

    def __init__(self, entries: list[Entry]) -> None:
        super().__init__(classes="modal")
        self._entries = entries
        self._words = Static()
        self._bar = ProgressBar(total=1)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Downloading"
            yield from (self._words, self._bar, buttons([Choice("escape", "Cancel")]))

    def on_mount(self) -> None:
        self.run_worker(self._download())

    def on_button_pressed(self) -> None:
        self.dismiss()

    async def _download(self) -> None:
        try:
            for entry in self._entries:
                self._words.update(Text(inert(describe_downloads([entry]))))
                await download(entry, self._report)
        except BackendError as error:
            self._words.update(Text(inert(str(error))))
            self._bar.display = False
        else:
            self.dismiss()

    def _report(self, update: Update) -> None:
        if isinstance(update, Activity):
            self._bar.update(progress=update.progress or 0)
