"""The dialog that downloads models and shows the progress."""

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
from market.text import without_controls
from spirits_tui.console.screens.common.dialogs import Choice, button_row
from spirits_tui.runtime.readiness import describe_downloads


class DownloadDialog(ModalScreen[None]):
    """Downloads models one after another. Closing the dialog cancels the download."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Cancel")]

    def __init__(self, entries: list[Entry]) -> None:
        super().__init__(classes="modal")
        self._entries = entries
        self._message = Static()
        self._progress_bar = ProgressBar(total=1)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Downloading"
            yield self._message
            yield self._progress_bar
            yield button_row([Choice("escape", "Cancel")])

    def on_mount(self) -> None:
        # Textual cancels a screen's workers when the screen closes.
        self.run_worker(self._download_all())

    def on_button_pressed(self) -> None:
        self.dismiss()

    async def _download_all(self) -> None:
        try:
            for entry in self._entries:
                self._message.update(Text(without_controls(describe_downloads([entry]))))
                await download(entry, self._show_progress)
        except BackendError as error:
            self._message.update(Text(without_controls(str(error))))
            self._progress_bar.display = False
        else:
            self.dismiss()

    def _show_progress(self, update: Update) -> None:
        if isinstance(update, Activity):
            self._progress_bar.update(progress=update.progress or 0)
