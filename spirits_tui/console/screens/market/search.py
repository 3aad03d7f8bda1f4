"""Search through all justifications."""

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

MOST_SHOWN = 200
LEAD = 24


class Hit(NamedTuple):
    period: int
    seat: int
    text: str


class SearchScreen(ModalScreen[Hit | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
    ]

    def __init__(self, state: RunState) -> None:
        super().__init__(classes="modal")
        self._all = sorted(
            Hit(period, number, one_line(answer.justification))
            for number, seat in state.seats.items()
            for period, answer in enumerate(seat.answers[: len(state.prices)], 1)
        )
        self._hits: list[Hit] = []
        self._list = OptionList()

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog search") as dialog:
            dialog.border_title = "Search justifications"
            dialog.border_subtitle = "enter jumps, esc closes"
            yield Input(placeholder="A word or phrase", compact=True)
            yield self._list

    def on_input_changed(self, event: Input.Changed) -> None:
        phrase = one_line(event.value).lower()
        self._hits = [hit for hit in self._all if phrase and phrase in hit.text.lower()]
        self._list.set_options([self._describe(hit, phrase) for hit in self._hits[:MOST_SHOWN]])
        self._list.highlighted = 0 if self._hits else None
        cut = f", the first {MOST_SHOWN} shown" if len(self._hits) > MOST_SHOWN else ""
        self._list.border_title = f"{len(self._hits)} found{cut}"

    def _describe(self, hit: Hit, phrase: str) -> Text:
        start = max(hit.text.lower().index(phrase) - LEAD, 0)
        excerpt = Text(("…" if start else "") + hit.text[start : start + 200])
        excerpt.highlight_words([phrase], "bold underline", case_sensitive=False)
        return Text.assemble(
            f"period {hit.period:<3}",
            (f"seat {hit.seat:<3}", colours_of(self.app).seat(hit.seat)),
            excerpt,
        )

    def action_move(self, rows: int) -> None:
        self._list.action_cursor_down() if rows > 0 else self._list.action_cursor_up()

    def on_input_submitted(self) -> None:
        self._list.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._hits[event.option_index])
