"""What a person at the keyboard gets with `talk`: the others' messages, and a field for theirs."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Label, Static

from market.prompts.observation import Observation
from market.prompts.talk import MAX_MESSAGE_CHARACTERS
from market.text import one_line
from widgets.colours import colours_of
from widgets.number_input import NumberInput

PERIODS_SHOWN = 10
READERS = {"all": "the other {participants}", "neighbours": "your two neighbours"}


class InboxBox(VerticalScroll):
    """The messages that have reached the person's seat. It is hidden unless the seat talks."""

    def __init__(self) -> None:
        self._text = Static()
        super().__init__(self._text, classes="box", id="inbox")
        self.border_subtitle = "↑↓ scroll"
        self._period = 0

    def show_seen(self, seen: Observation) -> None:
        self.display = seen.inbox.voice.talks
        self.border_title = f"Messages (you are seat {seen.inbox.seat})"
        # Once there are messages, they matter more than the instructions.
        self.set_class(seen.period > 1, "-in-use")
        if seen.period != self._period:
            self._period = seen.period
            self.scroll_home(animate=False)
        colours = colours_of(self.app)
        parts: list[RenderableType] = []
        for inbox in reversed(seen.inboxes[-PERIODS_SHOWN:]):
            if inbox.period == 1:
                continue
            heading = "From" if inbox.messages else "None from"
            parts.append(Text(f"{heading} period {inbox.period - 1}", colours.muted))
            rows = Table.grid(padding=(0, 1))
            rows.add_column(no_wrap=True)
            rows.add_column(overflow="fold")
            for seat, text in inbox.messages:
                # The market screen's colours would tell the kinds of seat apart.
                rows.add_row(Text(f"Seat {seat}", "bold"), Text(one_line(text)))
            parts.append(rows)
        if not parts:
            promise = "Others' messages appear here one period after they are written."
            parts.append(Text(promise, colours.muted))
        self._text.update(Group(*parts))


class MessageRow(Horizontal):
    """The field for the message that goes with the person's answer."""

    def __init__(self, participants: str) -> None:
        self._participants = participants
        # A plain `Input` would apply a quick Backspace out of order.
        self.field = NumberInput(compact=True, max_length=MAX_MESSAGE_CHARACTERS, id="message")
        self._last_taken = ""
        super().__init__(Label("Your message, if any (Tab):"), self.field)

    def show_seen(self, seen: Observation) -> None:
        voice = seen.inbox.voice
        self.display = voice.talks
        if voice.talks:
            readers = READERS[voice.talk].format(participants=self._participants)
            self.field.placeholder = f"{readers} read it next period"

    def take(self) -> str:
        """Return the message and empty the field. `give_back` undoes it."""
        self._last_taken = self.field.value
        self.field.clear()
        return self._last_taken

    def give_back(self) -> None:
        """Put the last message back, since the answer that it went with was not accepted."""
        if not self.field.value:
            self.field.value = self._last_taken
