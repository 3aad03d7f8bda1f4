"""The inspector's pages about one seat in one period."""

import math

from rich.text import Text

from market.play.cost import describe_bill
from market.record.events import Attempt
from market.record.state import Bill, RunState
from market.seats.pinned import PinnedSettings
from market.text import inert
from widgets.colours import Colours
from widgets.reply_text import answer_text, separate, thinking_text

NOT_YET = "The seat has not answered in this period."


def _page(*sections: tuple[str, Text | str]) -> Text:
    parts = [
        Text.assemble(
            (inert(title), "bold underline"), "\n", body if isinstance(body, Text) else inert(body)
        )
        for title, body in sections
        if body
    ]
    return Text("\n\n").join(parts)


def reply(state: RunState, number: int, period: int, colours: Colours) -> Text:
    seat = state.seats[number]
    if len(seat.answers) < period:
        return Text(NOT_YET)
    answer = seat.answers[period - 1]
    tries = seat.attempts.get(period)
    thinking, text = (
        separate(tries[-1].reply.thinking, tries[-1].reply.text)
        if tries
        else ("", answer.justification)
    )
    outcomes = []
    for target, forecast in enumerate(
        answer.forecasts, state.settings.base_economy.periods_asked(period).start
    ):
        if math.isnan(forecast):
            continue
        line = f"{forecast:.2f} for period {target}" + (
            f", {answer.mark} by the market" if answer.mark else ""
        )
        if target <= len(state.prices):
            line += (
                f". The price was {state.prices[target - 1]:.2f}, which earned "
                f"{seat.earnings[target - 1]:.0f} points"
            )
        outcomes.append(f"{line}.")
    return _page(
        ("Forecast", "\n".join(outcomes)),
        ("Answer", answer_text(text, colours.seat(number), colours)),
        ("Thinking", thinking_text(thinking, colours)),
    )


def messages(state: RunState, number: int, period: int, colours: Colours) -> Text:
    tries = state.seats[number].attempts.get(period)
    sections = [
        (
            f"{message.role}, attempt {attempt.number}" if len(tries or ()) > 1 else message.role,
            message.content,
        )
        for attempt in reversed(tries or ())
        for message in attempt.messages
    ]
    return _page(*sections) or Text(
        "Only language models are sent messages." if tries or state.imported else NOT_YET
    )


def attempts(state: RunState, number: int, period: int, colours: Colours) -> Text:
    seat = state.seats[number]
    return _page(
        *(
            (f"Attempt {each.number}: {each.outcome}", _attempt(each, colours))
            for each in seat.attempts.get(period, ())
        ),
        (
            "Failed calls",
            "\n".join(fault.reason for fault in seat.faults if fault.period == period),
        ),
        ("Over the whole run", describe_bill(seat.bill) if seat.bill != Bill() else ""),
        ("Code", _source_code(state, number, period)),
        ("Model", "\n".join(f"{key}: {value}" for key, value in seat.identity.items())),
    ) or Text(NOT_YET)


def _attempt(attempt: Attempt, colours: Colours) -> Text:
    said = attempt.reply
    lines = [
        f"Answered by {said.model} in {attempt.seconds:.1f} s, with seed {attempt.seed}.",
        describe_bill(Bill.of(said)) if said.usage or said.cost is None else "",
        f"Not honoured: {', '.join(said.dropped)}." if said.dropped else "",
        f"Served by {said.served_by}." if said.served_by else "",
        *said.notes,
    ]
    text = Text(inert("\n".join(filter(None, lines))))
    if attempt.problem:
        text.append(
            inert(f"\nIt failed because {attempt.problem}. The reply was:\n"), colours.warning
        )
        text.append_text(thinking_text(said.thinking and f"{said.thinking}\n", colours)).append(
            inert(said.text)
        )
    return text


def _source_code(state: RunState, number: int, period: int) -> str:
    """The code that a Python seat played, as the run file keeps it."""
    settings = state.settings_in(period).seat(number)
    return state.sources.get(settings.sha256, "") if isinstance(settings, PinnedSettings) else ""
