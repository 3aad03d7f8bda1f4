"""A conversation with a seat as text, and the draws of one answer as a plot and as rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.table import Table
from rich.text import Text

from backends.protocol import Activity, Delta, Update
from market.asking import spread
from market.asking.moment import Moment
from market.asking.presenter import DOT, OPEN_DOT
from market.asking.presenters import presenter_of
from market.asking.redraw import Draw
from market.asking.talk import Talk
from market.record.state import RunState
from market.text import one_line, without_controls
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget
from widgets.quotes import quote_marks
from widgets.reply_text import separate_thinking, thinking_text

MAX_THINKING_SHOWN = 600
"""Only so many characters from the end of a long thought are shown. The journal has it all."""


@dataclass
class Writing:
    """What a model that was called back is doing, and what it has written so far."""

    status: str = "starting"
    thinking: str = ""
    answer: str = ""
    _characters: int = 0

    def report(self, update: Update) -> None:
        """Take an update about a single reply."""
        if isinstance(update, Activity):
            share = "" if update.progress is None else f" {update.progress:.0%}"
            self.status = f"{update.name}{share}"
        elif isinstance(update, Delta):
            self.status = "writing"
            if update.kind == "thinking":
                self.thinking += update.text
            else:
                self.answer += update.text
        else:  # the call failed, so what it had written is void
            self.status = f"{one_line(update.reason)}; trying again"
            self.thinking = self.answer = ""

    def report_one_of_many(self, update: Update) -> None:
        """Take an update about any of several replies, whose text is only counted."""
        if isinstance(update, Delta):
            self._characters += len(update.text)
            self.status = f"{self._characters:,} characters written"
        else:
            self.report(update)


def problem_text(problem: str, colours: Colours) -> Text:
    return Text.assemble("\n", (without_controls(problem), colours.warning))


def conversation(talk: Talk, notices: Sequence[str], colours: Colours) -> Text:
    """Return the answer that the seat gave in the market, and then each finished turn."""
    moment = talk.moment
    text = Text.assemble((presenter_of(moment).headline, f"bold {colours.seat(moment.seat)}"))
    if talk.model:
        text.append(f"\n{one_line(moment.answer.justification)}".rstrip())
        text.append(f"\n{_what_it_knows(moment)}", colours.muted)
    for caveat in moment.caveats:
        text.append(f"\n{one_line(caveat)}", colours.warning)

    for turn in talk.turns:
        text.append("\n")
        text.append(_exchange(turn.question, turn.thinking, turn.answer, colours))
        if turn.problem:
            text.append(problem_text(turn.problem, colours))
    for notice in notices:
        text.append(problem_text(notice, colours))
    return text


def turn_under_way(question: str, writing: Writing, colours: Colours) -> Text:
    thinking, answer = separate_thinking(writing.thinking, writing.answer)
    text = _exchange(question, thinking, answer, colours)
    if not answer and not thinking:
        text.append(f"\n{writing.status}…", colours.muted)
    return text


def _what_it_knows(moment: Moment) -> str:
    if moment.period == 1:
        return "It has seen no price yet."
    return f"It knows nothing after the price of period {moment.period - 1}."


def _exchange(question: str, thinking: str, answer: str, colours: Colours) -> Text:
    """Return a blank line, the question, and as much of the reply as there is."""
    text = Text.assemble("\n", (f"> {without_controls(question)}", f"bold {colours.price}"))
    if len(thinking) > MAX_THINKING_SHOWN:
        thinking = f"…{thinking[-MAX_THINKING_SHOWN:]}"
    if thinking:
        text.append("\n")
        text.append(thinking_text(thinking, colours))
    if answer:
        text.append(f"\n{without_controls(answer)}")
    return text


def chart_until(state: RunState, moment: Moment, colours: Colours) -> ChartData:
    """Return the prices that had been set when the seat answered, and its forecasts so far."""
    prices = tuple(enumerate(state.prices[: moment.period - 1], 1))
    forecasts = tuple(enumerate(state.seats[moment.seat].forecasts[: moment.target], 1))
    # In period 1, a trader who gave no forecast leaves nothing to draw.
    values = [value for _, value in (*prices, *forecasts) if not math.isnan(value)] or [0.0]
    series = (
        Series(forecasts, colours.seat(moment.seat), "dots"),
        Series(prices, colours.price),
        quote_marks(state, len(prices), colours),
    )
    return ChartData(series, max(moment.target, 2), min(values), max(values))


class Spread(NamedTuple):
    moment: Moment
    draws: tuple[Draw, ...]


class SpreadPlot(CachedLinesWidget[Spread]):
    """Piles up a dot for each draw's forecast or limits, over an axis that marks those given."""

    def draw(self, value: Spread, width: int, height: int, colours: Colours, /) -> list[Text]:
        plot = spread.dot_plot(value.moment, value.draws, width)
        if plot is None:
            return []
        seat_colour = colours.seat(value.moment.seat)
        lines = [Text(row, seat_colour) for row in plot.dots]
        for row in (plot.axis, plot.legend):
            line = Text(row, colours.muted)
            line.highlight_words([DOT, OPEN_DOT], seat_colour)
            line.highlight_words([spread.GIVEN_MARK], f"bold {colours.price}")
            lines.append(line)
        blank_lines = [Text()] * max(height - len(lines), 0)
        return [*blank_lines, *lines]


def spread_in_words(
    moment: Moment, draws: Sequence[Draw], notices: Sequence[str], problem: str, colours: Colours
) -> Text:
    """Return the summary of the draws, after any reason why there are no more."""
    warnings = one_line(" ".join([problem, *moment.caveats, *notices]))
    parts = [Text(warnings, colours.warning), Text(" ".join(spread.summary(moment, draws)))]
    return Text("\n").join(part for part in parts if part)


def draw_row(moment: Moment, draw: Draw, colours: Colours) -> Table:
    """Return one draw's row: what it said and its price, beside the reason that it gave."""
    is_given = draw.number == 0
    presenter = presenter_of(moment)
    said, result = presenter.in_list(draw)
    words = Text()
    if is_given:
        words.append(f"{spread.GIVEN_MARK} Given. ", f"bold {colours.price}")
    if spread.remark(draw):
        words.append(f"({one_line(spread.remark(draw))}) ", colours.warning)
    words.append(one_line(draw.justification))

    row = Table.grid(expand=True)
    for width in presenter.list_widths:
        row.add_column(width=width)
    row.add_column(ratio=1, overflow="fold")
    row.add_row(Text(said, f"bold {colours.seat(moment.seat)}"), Text(result), words)
    return row
