"""Shows the person at the keyboard what their seat `sees`, and its signals."""

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.text import without_controls


class InformationBox(VerticalScroll):
    """The latest of it. The box is hidden for a seat that is told nothing more than usual."""

    def __init__(self) -> None:
        self._text = Static()
        super().__init__(self._text, classes="box", id="information", can_focus=False)
        self.border_title = "What else you know"
        self.display = False

    def show_seen(self, conversation: Conversation, seen: Observation) -> None:
        latest = conversation.information(seen, latest_only=True)
        self.display = bool(latest)
        self._text.update(Text(without_controls(latest).replace("\n\n", "\n")))
        # In a small terminal the end matters most, since that is what changes.
        self.scroll_end(animate=False)


def earlier_information(conversation: Conversation, seen: Observation) -> list[Text]:
    """Return all of it, for the history, or nothing while the box has it all."""
    whole = conversation.information(seen)
    if whole == conversation.information(seen, latest_only=True):
        return []
    return [Text("\n" + without_controls(whole))]
