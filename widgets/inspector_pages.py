"""Builds the inspector's pages, each of which is about one seat in one period.

`reply`, `messages` and `attempts` take the same arguments, so that the screen can call any of them.
"""

from rich.text import Text

from market.play.cost import describe_bill
from market.record.bill import Bill
from market.record.entries import Attempt, ToolCalled
from market.record.live import SeatView
from market.record.state import RunState
from market.record.tool_uses import ToolUse
from market.seats.pinned import PinnedSettings
from market.seats.tools.names import functions_among
from market.seats.tools.setting import tools_of
from market.text import without_controls
from widgets.colours import Colours
from widgets.games import answer_words
from widgets.reply_text import answer_text, separate_thinking, thinking_text

Section = tuple[str, Text | str]
"""A title and a body."""

NOT_ANSWERED = "The seat has not answered in this period."


def reply(state: RunState, seat_number: int, period: int, colours: Colours) -> Text:
    """Return the page with what the seat decided, its whole answer and its thinking."""
    seat = state.seats[seat_number]
    tool_calls = ("Tools", "\n".join(use.in_words for use in seat.tools.in_period(period)))
    if len(seat.answers) < period:
        return _page([tool_calls]) or Text(NOT_ANSWERED)
    period_attempts = seat.attempts.get(period)
    if seat.answers[period - 1].mark == "filled":
        thinking, answer = "", "None came in time."
    elif period_attempts:
        last_reply = period_attempts[-1].reply
        thinking, answer = separate_thinking(last_reply.thinking, last_reply.text)
        thinking = thinking or SeatView.answered(seat, period).unseen_thinking
    else:
        # Imported data, for one, have a justification but no attempts.
        thinking = ""
        answer = seat.answers[period - 1].justification
    sections: list[Section] = [
        *answer_words(state).in_full(state, seat_number, period).items(),
        tool_calls,
        ("Answer", answer_text(answer, colours.seat(seat_number), colours)),
        ("Thinking", thinking_text(thinking, colours)),
    ]
    return _page(sections)


def messages(state: RunState, seat_number: int, period: int, colours: Colours) -> Text:
    """Return the page with the messages that the seat was sent, the latest attempt first."""
    period_attempts = state.seats[seat_number].replies_in(period)
    sections: list[Section] = []
    for attempt in reversed(period_attempts):
        suffix = f", {_name_of(attempt).lower()}" if len(period_attempts) > 1 else ""
        for message in attempt.messages:
            sections.append((f"{message.role}{suffix}", message.content))
    page = _page(sections)
    if page:
        return page
    if period_attempts or state.imported:
        return Text("Only language models are sent messages.")
    return Text(NOT_ANSWERED)


def attempts(state: RunState, seat_number: int, period: int, colours: Colours) -> Text:
    """Return the page with the seat's attempts and failed calls, its cost, and what played it."""
    seat = state.seats[seat_number]
    sections: list[Section] = []
    for entry in seat.replies_in(period):
        if isinstance(entry, ToolCalled):
            use = seat.tools.in_period(period)[entry.number - 1]
            sections.append((f"{_name_of(entry)}: {entry.tool}", _describe_call(use, colours)))
        else:
            title = f"{_name_of(entry)}: {entry.outcome}"
            sections.append((title, _describe_attempt(entry, colours)))
    fault_reasons = [fault.reason for fault in seat.faults if fault.period == period]
    sections.append(("Failed calls", "\n".join(fault_reasons)))
    if seat.bill != Bill():
        sections.append(("Over the whole run", describe_bill(seat.bill)))
    sections.append(("Code", _source_code(state, seat_number, period)))
    identity_lines = [f"{key}: {value}" for key, value in seat.identity.items()]
    sections.append(("Model", "\n".join(identity_lines)))
    return _page(sections) or Text(NOT_ANSWERED)


def _page(sections: list[Section]) -> Text:
    """Join the sections under their titles, leaving out those with an empty body.

    Control characters are removed from strings. A body that is `Text` must be free of them already.
    """
    parts = []
    for title, body in sections:
        if not body:
            continue
        safe_body = body if isinstance(body, Text) else without_controls(body)
        parts.append(Text.assemble((without_controls(title), "bold underline"), "\n", safe_body))
    return Text("\n\n").join(parts)


def _name_of(entry: Attempt | ToolCalled) -> str:
    kind = "Tool call" if isinstance(entry, ToolCalled) else "Attempt"
    return f"{kind} {entry.number}"


def _describe_request(entry: Attempt | ToolCalled) -> Text:
    """Say who answered a request, and what it cost."""
    completion = entry.reply
    lines = [f"Answered by {completion.model} in {entry.seconds:.1f} s, with seed {entry.seed}."]
    if completion.usage or completion.cost is None:
        lines.append(describe_bill(Bill.of(completion)))
    if completion.dropped:
        lines.append(f"Not honoured: {', '.join(completion.dropped)}.")
    if completion.served_by:
        lines.append(f"Served by {completion.served_by}.")
    lines.extend(completion.notes)
    return Text(without_controls("\n".join(line for line in lines if line)))


def _describe_call(use: ToolUse, colours: Colours) -> Text:
    """Describe the request in which a model called a tool, with its thinking and the result."""
    text = _describe_request(use.call)
    thinking, _ = separate_thinking(use.call.reply.thinking, use.call.reply.text)
    if thinking:
        text.append_text(thinking_text(f"\n{thinking}", colours))
    text.append(without_controls(f"\n{use.in_words}"))
    return text


def _describe_attempt(attempt: Attempt, colours: Colours) -> Text:
    """Describe an attempt's request. If it failed, add the reason and the reply."""
    completion = attempt.reply
    text = _describe_request(attempt)
    if attempt.problem:
        failure = f"\nIt failed because {attempt.problem}. The reply was:\n"
        text.append(without_controls(failure), colours.warning)
        if completion.thinking:
            text.append_text(thinking_text(f"{completion.thinking}\n", colours))
        text.append(without_controls(completion.text))
    return text


def _source_code(state: RunState, seat_number: int, period: int) -> str:
    """Return the run file's copy of a Python seat's code or a model's tools, or else ""."""
    settings = state.settings_in(period).seat(seat_number)
    if isinstance(settings, PinnedSettings):
        return state.sources.get(settings.sha256, "")
    hashes = dict.fromkeys(function.sha256 for function in functions_among(tools_of(settings)))
    return "\n".join(state.sources.get(sha256, "") for sha256 in hashes)
