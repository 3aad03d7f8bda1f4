"""One seat's pane, which shows its reply as it streams, and then its answer and reasons."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual.message import Message

from market.record.live import SeatView
from market.text import counted, one_line, without_controls
from widgets.answers import AnswerSummary
from widgets.colours import Colours, colours_of
from widgets.columns import listed
from widgets.drawn import CachedLinesWidget
from widgets.reply_text import answer_text, separate_thinking, thinking_text
from widgets.tool_lines import tool_lines

WARNING_STATUSES = ("retrying", "waiting", "capped", "repeated", "filled")
FINAL_STATUSES = ("answered", "capped", "repeated", "clipped", "filled")
"""The statuses of a seat whose answer for the period is settled."""
UNSEEN_LINES = {
    "thinking unseen": "Thinking unseen…",
    "queued or thinking": "Queued, or thinking unseen…",
}
"""What a pane says while its model shows nothing, by status."""
MIN_HEIGHT_FOR_UNSEEN_LINE = 3
"""A pane with fewer lines keeps them all for the seat's reasons."""
TAIL_STEP = 1000
"""The characters by which the start of a streaming reply's visible tail moves at a time."""
TITLE_OVERHEAD = 8
"""The cells of the top border that go to its corners, its padding and the title's two spaces."""
MIN_NAME_WIDTH = 4


class PaneContents(NamedTuple):
    view: SeatView
    summary: AnswerSummary | None
    """The settled answer that is in view, if there is one."""

    @property
    def status(self) -> str:
        if self.summary and self.view.status in FINAL_STATUSES:
            return self.summary.headline
        return describe_seat_status(self.view)


def describe_seat_status(view: SeatView) -> str:
    """Return a few words on what a seat is doing, such as "waiting 5 s"."""
    if view.status == "waiting" and view.waiting_until:
        seconds_left = max(0, math.ceil(view.waiting_until - time.monotonic()))
        return f"waiting {seconds_left} s"
    if view.attempt > 1 and view.status in ("asked", "queued", *UNSEEN_LINES):
        return "retrying"
    if view.status in UNSEEN_LINES:
        return view.status.removesuffix(" unseen")  # The pane says the rest, and a name needs room.
    if view.progress is None:
        return view.status
    return f"{view.status} {view.progress:.0%}"


def _status_style(view: SeatView, status_text: str, colours: Colours) -> str:
    if view.status == "stuck":
        return f"bold {colours.bad}"
    if view.status in WARNING_STATUSES or status_text == "retrying":
        return f"bold {colours.warning}"
    if view.status in FINAL_STATUSES:
        return f"bold {colours.price}"
    return colours.muted


def _unseen_line(view: SeatView) -> str:
    """Return the line that stands in for thinking that the model does not show, or ""."""
    return UNSEEN_LINES.get(view.status, view.unseen_thinking)


def _tail(text: str, min_length: int) -> str:
    """Return the end of `text`: at least `min_length` characters, or all of a shorter text.

    The cut moves in steps of `TAIL_STEP`. If it moved with every new character, the lines would
    wrap at other words on every frame.
    """
    latest_start = max(0, len(text) - min_length)
    start = latest_start // TAIL_STEP * TAIL_STEP
    return text[start:]


def _at_most(lines: list[Text], max_lines: int, width: int) -> list[Text]:
    """Return the first `max_lines` lines. They end in an ellipsis if there were more."""
    if 0 < max_lines < len(lines):
        last_line = lines[max_lines - 1]
        last_line.rstrip()
        last_line.truncate(width - 1)
        last_line.append("…")
    return lines[:max_lines]


def _draw_details(summary: AnswerSummary, width: int, height: int, colours: Colours) -> list[Text]:
    """List the details in up to half of a pane that has `height` lines."""
    lines = listed(summary.details, width, max_lines=math.ceil(height / 2))
    if lines and summary.aside:
        aside = Text(summary.aside, colours.muted)
        with_aside = Text.assemble(lines[-1], "  ", aside)
        if with_aside.cell_len <= width:
            lines[-1] = with_aside
        elif len(lines) < height // 3:
            lines.append(aside)
    return lines


class SeatPane(CachedLinesWidget[PaneContents]):
    """Shows what one seat writes, inside a border that gives its name, status and cost."""

    @dataclass
    class Chosen(Message):
        """Posted when the user clicks on the pane."""

        seat: int

    def __init__(self, number: int) -> None:
        super().__init__(id=f"seat-{number}")
        self.number = number
        self._colour_number = number

    def show_seat(
        self,
        label: str,
        view: SeatView,
        summary: AnswerSummary | None,
        bill: str,
        colour_number: int,
    ) -> None:
        """Show the seat's current state. `bill` is its usage and cost so far, in words."""
        self._colour_number = colour_number
        # The view is changed in place as text arrives, so `show` needs a copy to compare with.
        contents = PaneContents(replace(view), summary)
        self.show(contents)
        border_texts = (label, contents.status, summary, view.attempt, len(view.tool_uses), bill)
        if self._inputs_changed(border_texts, colour_number, self.size.width, self.app.theme):
            self._update_border(label, contents, bill, colours_of(self.app))

    def on_click(self) -> None:
        self.post_message(self.Chosen(self.number))

    def _update_border(
        self, label: str, contents: PaneContents, bill: str, colours: Colours
    ) -> None:
        view, summary = contents
        seat_colour = colours.seat(self._colour_number)
        self.styles.border = ("round", seat_colour)

        # The number and the status always show. The name gets the width that they leave.
        status = contents.status
        name_width = self.outer_size.width - TITLE_OVERHEAD - cell_len(f"{self.number}{status}")
        title = Text()
        title.append(f"{self.number} ", f"bold {seat_colour}")
        name = Text(one_line(label))
        if name and name_width >= MIN_NAME_WIDTH:
            name.truncate(name_width, overflow="ellipsis")
            title.append(f"{name} ", seat_colour)
        title.append(status, _status_style(view, status, colours))
        self.border_title = title

        subtitle_parts = []
        if view.attempt > 1:
            subtitle_parts.append(Text(f"attempt {view.attempt}", colours.warning))
        if view.tool_uses:
            subtitle_parts.append(Text(counted(len(view.tool_uses), "call"), colours.muted))
        if bill:
            subtitle_parts.append(Text(bill, colours.muted))
        if summary and summary.standing:
            with_standing = [Text(summary.standing, colours.muted), *subtitle_parts]
            if Text("  ").join(with_standing).cell_len <= self._border_room:
                subtitle_parts = with_standing
        self.border_subtitle = Text("  ").join(subtitle_parts) or None

    def draw(self, contents: PaneContents, width: int, height: int, colours: Colours) -> list[Text]:
        """Draw the seat's calls to tools, in up to half of the pane, and its words below them."""
        calls = tool_lines(contents.view.tool_uses, width, height // 2, colours)
        return calls + self._draw_words(contents, width, height - len(calls), colours)

    def _draw_words(
        self, contents: PaneContents, width: int, height: int, colours: Colours
    ) -> list[Text]:
        view, summary = contents
        if summary:
            return self._draw_answer(view, summary, width, height, colours)
        note = Text(one_line(view.note), colours.warning)
        lines = self._draw_stream(view, note, width, height, colours)
        if view.progress is not None and not lines:
            return [self._draw_progress_bar(view.progress, width, colours)]
        return lines

    def _draw_answer(
        self, view: SeatView, summary: AnswerSummary, width: int, height: int, colours: Colours
    ) -> list[Text]:
        """Draw the answer's details, the seat's reasons, and any remark on how it got there."""
        details = _draw_details(summary, width, height, colours)
        if view.status not in FINAL_STATUSES:
            details = [Text(line.plain, colours.muted) for line in details]
        height -= len(details)

        note = Text(one_line(view.note), colours.warning)
        remark = []
        if summary.remark and not note and view.status in FINAL_STATUSES:
            remark_lines = self._wrap(Text(one_line(summary.remark), colours.warning), width)
            remark = _at_most(remark_lines, height // 2, width)
        reasons = self._draw_justification(view, note, width, height - len(remark), colours)
        return details + reasons + remark

    def _draw_stream(
        self, view: SeatView, note: Text, width: int, height: int, colours: Colours
    ) -> list[Text]:
        """Draw the last lines of the thinking, the answer so far and the note."""
        # A reply can be very long, so only as much of it is styled as could fill the pane.
        cells = width * height
        thinking, answer = separate_thinking(_tail(view.thinking, cells), view.answer)
        if view.status in UNSEEN_LINES:
            thinking = answer = ""  # They are left from an attempt that failed.
        parts = [
            thinking_text(_tail(thinking, cells) or _unseen_line(view), colours),
            answer_text(_tail(answer, cells), colours.seat(self._colour_number), colours),
            note,
        ]
        paragraphs: list[Text] = []
        for part in parts:
            if part:
                paragraphs.extend(part.split("\n"))

        # Wrap from the end, and stop once the pane is full.
        lines: list[Text] = []
        for paragraph in reversed(paragraphs):
            if len(lines) >= height:
                break
            lines = self._wrap(paragraph, width) + lines
        return lines[-height:]

    def _draw_progress_bar(self, progress: float, width: int, colours: Colours) -> Text:
        filled = round(progress * width)
        return Text.assemble(
            ("━" * filled, colours.seat(self._colour_number)),
            ("╌" * (width - filled), colours.muted),
        )

    def _draw_justification(
        self, view: SeatView, note: Text, width: int, height: int, colours: Colours
    ) -> list[Text]:
        """Draw the seat's reasons from their first word, with any unseen thinking and note below.

        The reasons are dimmed once the seat has been asked again, since they are then out of date.
        """
        # Twice what fits is kept, because collapsing the white space shortens the text.
        opening = view.justification[: 2 * width * height]
        reasons = " ".join(without_controls(opening).split())
        style = "" if view.status in FINAL_STATUSES and reasons else colours.muted
        lines = self._wrap(Text(reasons or "It gave no reasons.", style), width)

        note_lines = self._wrap(note, width)[:height] if note else []
        unseen_line = thinking_text(_unseen_line(view), colours)
        if unseen_line and height - len(note_lines) >= MIN_HEIGHT_FOR_UNSEEN_LINE:
            unseen_line.truncate(width, overflow="ellipsis")
            note_lines.insert(0, unseen_line)
        return _at_most(lines, height - len(note_lines), width) + note_lines
