"""One seat's pane: its reply as it streams, and then its forecast and reasons."""

import math
import time
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.text import Text
from textual.message import Message

from market.record.live import SeatView
from market.text import inert, one_line
from widgets.colours import Colours, colours_of
from widgets.drawn import Drawn
from widgets.reply_text import answer_text, separate, thinking_text

TROUBLE = ("stuck", "retrying", "waiting", "capped", "repeated")
SETTLED = ("answered", "capped", "repeated", "clipped")
TAIL_BLOCK = 1000


def status_words(view: SeatView) -> str:
    if view.status in SETTLED:
        return _forecast_words(view)
    if view.status == "waiting" and view.waiting_until:
        return f"waiting {max(0, math.ceil(view.waiting_until - time.monotonic()))} s"
    if view.attempt > 1 and view.status in ("asked", "queued"):
        return "retrying"
    return view.status if view.progress is None else f"{view.status} {view.progress:.0%}"


def _forecast_words(view: SeatView) -> str:
    if not view.forecasts or math.isnan(view.forecasts[-1]):
        return "no forecast"
    mark = "" if view.status not in SETTLED[1:] else f"{view.status} "
    return f"{mark}{view.forecasts[-1]:.2f} for {view.target}"


def _tail(text: str, cells: int) -> str:
    """At least `cells` characters.

    The cut moves in big steps, so that lines keep their breaks as text arrives.
    """
    return text[max(0, len(text) - cells) // TAIL_BLOCK * TAIL_BLOCK :]


class SeatPane(Drawn[SeatView]):
    @dataclass
    class Chosen(Message):
        seat: int

    def __init__(self, number: int) -> None:
        super().__init__(id=f"seat-{number}")
        self.number = number
        self._colour_number = number
        self._framed: object = None

    def show_seat(self, label: str, view: SeatView, bill: str, colour_number: int) -> None:
        self._colour_number = colour_number
        self.show(replace(view))
        words = (label, status_words(view), view.attempt, bill)
        frame = (words, colour_number, self.size.width, self.app.theme)
        if frame != self._framed:
            self._framed = frame
            self._frame(label, view, bill, colours_of(self.app))

    def on_click(self) -> None:
        self.post_message(self.Chosen(self.number))

    def _frame(self, label: str, view: SeatView, bill: str, colours: Colours) -> None:
        own = colours.seat(self._colour_number)
        status = status_words(view)
        self.styles.border = ("round", own)
        name = Text(one_line(label))
        room = self.outer_size.width - 8 - cell_len(f"{self.number}{status}")
        name.truncate(max(room, 1), overflow="ellipsis")
        if view.status in TROUBLE or status == "retrying":
            tone = f"bold {colours.bad if view.status == 'stuck' else colours.warning}"
        else:
            tone = f"bold {colours.price}" if view.status in SETTLED else colours.muted
        self.border_title = Text.assemble(
            (f"{self.number} ", f"bold {own}"),
            (f"{name} " if name and room > 3 else "", own),
            (status, tone),
        )
        footer = [Text(bill, colours.muted)]
        if view.attempt > 1:
            footer.insert(0, Text(f"attempt {view.attempt}", colours.warning))
        self.border_subtitle = Text("  ").join(part for part in footer if part) or None

    def draw(self, value: SeatView, width: int, height: int, colours: Colours) -> list[Text]:
        note = Text(one_line(value.note), colours.warning)
        if value.forecasts:
            return self._settled(value, note, width, height, colours)
        cells = width * height
        thinking, answer = separate(_tail(value.thinking, cells), value.answer)
        parts = [
            thinking_text(_tail(thinking, cells), colours),
            answer_text(_tail(answer, cells), colours.seat(self._colour_number), colours),
            note,
        ]
        lines: list[Text] = []
        for part in reversed(parts):
            for paragraph in reversed(list(part.split("\n")) if part else []):
                if len(lines) < height:
                    lines[:0] = self._wrapped(paragraph, width)
        if value.progress is not None and not lines:
            filled = round(value.progress * width)
            done = ("━" * filled, colours.seat(self._colour_number))
            return [Text.assemble(done, ("╌" * (width - filled), colours.muted))]
        return lines[-height:]

    def _settled(
        self, view: SeatView, note: Text, width: int, height: int, colours: Colours
    ) -> list[Text]:
        """The reasons from their first word. They fade once the seat has been asked again."""
        reasons = " ".join(inert(view.justification[: 2 * width * height]).split())
        style = "" if view.status in SETTLED and reasons else colours.muted
        notes = self._wrapped(note, width)[:height] if note else []
        lines = self._wrapped(Text(reasons or "It gave no reasons.", style), width)
        room = height - len(notes)
        if len(lines) > room > 0:
            lines[room - 1].rstrip()
            lines[room - 1].truncate(width - 1)
            lines[room - 1].append("…")
        return [*lines[:room], *notes]
