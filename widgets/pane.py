"""One seat's pane: what it is doing, and the tail of what it has written."""

import math
import time
from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.text import Text
from textual.message import Message

from market.record.live import SeatView
from market.text import one_line
from widgets.colours import Colours, colours_of
from widgets.drawn import Drawn
from widgets.reply_text import answer_text, separate, thinking_text

TROUBLE = ("stuck", "retrying", "waiting", "capped", "repeated")
TAIL_BLOCK = 1000


def status_words(view: SeatView) -> str:
    if view.status == "waiting" and view.waiting_until:
        return f"waiting {max(0, math.ceil(view.waiting_until - time.monotonic()))} s"
    words = view.status if view.progress is None else f"{view.status} {view.progress:.0%}"
    if view.attempt > 1 and view.status in ("asked", "queued"):
        return "retrying"
    return words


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
        self._framed: object = None

    def show_seat(self, label: str, view: SeatView, bill: str = "") -> None:
        self.show(replace(view))
        rate = f"{view.tokens_per_second:.0f} tok/s" if view.tokens_per_second else ""
        frame = (
            label,
            status_words(view),
            view.attempt,
            view.forecasts,
            rate,
            bill,
            self.size.width,
            self.app.theme,
        )
        if frame != self._framed:
            self._framed = frame
            self._frame(label, view, [bill, rate], colours_of(self.app))

    def on_click(self) -> None:
        self.post_message(self.Chosen(self.number))

    def _frame(self, label: str, view: SeatView, figures: list[str], colours: Colours) -> None:
        own = colours.seat(self.number)
        status = status_words(view)
        self.styles.border = ("round", own)
        name = Text(one_line(label))
        room = self.outer_size.width - 8 - cell_len(f"{self.number}{status}")
        name.truncate(max(room, 1), overflow="ellipsis")
        if view.status in TROUBLE or status == "retrying":
            tone = f"bold {colours.bad if view.status == 'stuck' else colours.warning}"
        else:
            tone = (
                colours.muted if view.status in ("answered", "ready") else f"bold {colours.price}"
            )
        self.border_title = Text.assemble(
            (f"{self.number} ", f"bold {own}"),
            (f"{name} " if room > 3 else "", own),
            (status, tone),
        )
        footer = [
            Text(
                " / ".join("-" if math.isnan(each) else f"{each:.2f}" for each in view.forecasts),
                f"bold {own}",
            )
        ]
        if view.attempt > 1:
            footer.append(Text(f"attempt {view.attempt}", colours.warning))
        for figure in figures:
            if sum(len(part) + 2 for part in footer) + len(figure) <= self.outer_size.width - 6:
                footer.append(Text(figure, colours.muted))
        self.border_subtitle = Text("  ").join(part for part in footer if part) or None

    def draw(self, value: SeatView, width: int, height: int, colours: Colours) -> list[Text]:
        view = value
        cells = width * height
        thinking, answer = separate(_tail(view.thinking, cells), view.answer)
        parts = [
            thinking_text(_tail(thinking, cells), colours),
            answer_text(_tail(answer, cells), colours.seat(self.number), colours),
            Text.assemble((one_line(view.note), colours.warning)),
        ]
        lines: list[Text] = []
        for part in reversed(parts):
            for paragraph in reversed(list(part.split("\n")) if part else []):
                if len(lines) < height:
                    lines[:0] = paragraph.wrap(self.app.console, max(width, 2), tab_size=4)
        if view.progress is not None and not lines:
            filled = round(view.progress * width)
            return [
                Text.assemble(
                    ("━" * filled, colours.seat(self.number)),
                    ("╌" * (width - filled), colours.muted),
                )
            ]
        return lines[-height:]
