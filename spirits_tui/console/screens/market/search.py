"""The dialog that searches the justifications that the seats gave for their answers."""

from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList

from market.record.state import RunState
from market.text import one_line
from widgets.colours import colours_of

MAX_HITS_SHOWN = 200
EXCERPT_LENGTH = 200
CHARACTERS_BEFORE_MATCH = 24


class Justification(NamedTuple):
    period: int
    seat: int
    text: str


def _all_justifications(state: RunState) -> list[Justification]:
    """Return the justifications of the periods that have a price, by period and then by seat."""
    justifications = []
    for number, seat in state.seats.items():
        for period, answer in enumerate(seat.answers[: len(state.prices)], 1):
            justifications.append(Justification(period, number, one_line(answer.justification)))
    return sorted(justifications)


class SearchScreen(ModalScreen[Justification | None]):
    """Searches as the user types. Its result is the justification that they pick, or `None`."""

    # The focus stays in the text field, so the screen passes the arrow keys on to the list.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
    ]

    def __init__(self, state: RunState) -> None:
        super().__init__(classes="modal")
        self._justifications = _all_justifications(state)
        self._hits: list[Justification] = []
        self._list = OptionList()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog search") as dialog:
            dialog.border_title = "Search justifications"
            dialog.border_subtitle = "enter jumps, esc closes"
            yield Input(placeholder="A word or phrase", compact=True)
            yield self._list

    def on_input_changed(self, event: Input.Changed) -> None:
        phrase = one_line(event.value).lower()
        self._hits = []
        if phrase:
            self._hits = [hit for hit in self._justifications if phrase in hit.text.lower()]

        shown_hits = self._hits[:MAX_HITS_SHOWN]
        self._list.set_options([self._describe_hit(hit, phrase) for hit in shown_hits])
        self._list.highlighted = 0 if self._hits else None
        title = f"{len(self._hits)} found"
        if len(self._hits) > MAX_HITS_SHOWN:
            title += f", the first {MAX_HITS_SHOWN} shown"
        self._list.border_title = title

    def _describe_hit(self, hit: Justification, phrase: str) -> Text:
        """Return the hit's row: its period, its seat, and its text from just before the match."""
        start = max(hit.text.lower().index(phrase) - CHARACTERS_BEFORE_MATCH, 0)
        ellipsis = "…" if start else ""
        excerpt = Text(ellipsis + hit.text[start : start + EXCERPT_LENGTH])
        excerpt.highlight_words([phrase], "bold underline", case_sensitive=False)
        return Text.assemble(
            f"period {hit.period:<3}",
            (f"seat {hit.seat:<3}", colours_of(self.app).seat(hit.seat)),
            excerpt,
        )

    def action_move(self, direction: int) -> None:
        if direction > 0:
            self._list.action_cursor_down()
        else:
            self._list.action_cursor_up()

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._hits[event.option_index])
