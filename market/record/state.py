"""The state of a run, and the fold that builds it from the run's entries.

A run is stored as a list of entries. To fold them is to start a `RunState` from the first, and to
`apply` each of the others in order. Playing, resuming, replaying and analysing all use this one
fold, so a run that is read from its file is the same as it was when it was played.

For example, with two seats in the paper's market:

    entry                                     state afterwards
    RunStarted                                period 1, unanswered [1, 2]
    Attempt: seat 2, accepted, (58, 62)       seat 2 has forecasts [58, 62]; unanswered [1]
    Attempt: seat 1, unreadable               seat 1 has an attempt and a bill, but no answer
    Attempt: seat 1, accepted, (50, 54)       seat 1 has forecasts [50, 54]; unanswered []
    PeriodCleared: price 58.10                prices [58.10]; period 2, unanswered [1, 2]

A file that ends after the third entry folds to "period 1, waiting for seat 1", which is all that a
resume needs to know.

The fold also checks each entry against those before it. It has the game clear each period again,
here ((54 + 62) / 2 + 3) / 1.05 = 58.10, and raises `BrokenRecord` if the entry has another
price.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from backends.protocol import Message
from backends.thinking import contains_thinking, split_thinking
from market.games.base import Game
from market.games.forecasting.economy import as_forecasting
from market.games.moves import Clearing, Trade
from market.prompts.information import Round
from market.record.bill import Bill
from market.record.checks import BrokenRecord, check_change, check_clearing
from market.record.entries import (
    Attempt,
    CallFault,
    Imported,
    ModelReady,
    PeriodCleared,
    Resumed,
    RunEntry,
    RunStarted,
    SettingsChanged,
    SourceKept,
    Stopped,
    Substitution,
    ToolCalled,
    ToolReturned,
)
from market.record.far_prefix import split_far
from market.record.imported_seats import fill_from_import
from market.record.marks import Mark
from market.record.seat_state import Answer, Conditions, SeatState
from market.record.signals import signal_for
from market.record.spans import Span, as_latecomer, occupant_of, spans_of
from market.record.talk import TalkRecord
from market.record.tool_uses import ToolUse
from market.seats.talking import voice_of
from market.seats.tools.setting import tools_of
from market.settings.market import MarketSettings

ReplyT = TypeVar("ReplyT", Attempt, ToolCalled)


class Progress(NamedTuple):
    """How far the current period has come, as sets of seat numbers."""

    answered: frozenset[int]
    failed: frozenset[int]
    """The seats that have made an attempt or called a tool, but have no answer yet."""


class RunState:
    """Everything that is known about a run after the entries that have been applied so far."""

    def __init__(self, header: RunStarted) -> None:
        self.header = header
        self.settings = header.settings
        """The settings now in force. `settings_in` gives those of an earlier period."""
        self.game: Game = self.settings.rules_of_game
        self.horizon = self.settings.base_economy.horizon
        self.seats = {number: SeatState(self.horizon) for number in self.settings.seat_numbers}
        self.prices: list[float] = []
        self.noise: list[float] = []
        """The random part of each price."""
        self.trades: list[Trade] = []
        """What changed hands at each price. It is empty in a game without trade."""
        self.talk = TalkRecord()
        self.rounds: list[Round] = []
        """A cache of all seats' forecasts by period, which `play/inform.py` fills on demand."""
        self.labels = dict(header.labels)
        """The header's labels, and any that the user adds for an analysis."""
        self.sources: dict[str, str] = {}
        """The code of `python:` seats, by its hash."""
        self.stopped: Stopped | None = None
        """The latest stop, unless the run has been resumed since."""
        self.stop_count = 0
        self.changes: list[SettingsChanged] = []
        self.progress_at_changes: list[Progress] = []
        """For each of `changes`, how far its period had come when it was made."""
        self._shared_messages: dict[Message, Message] = {}

        # Only an `Imported` entry changes these. Its fields say what they mean.
        self.import_entry: Imported | None = None
        self.imported = False
        self.marks_known = True
        self.fundamental_known = True
        self.horizon_in_doubt = False
        self.imported_first_counted = 1
        self._imported_caps: tuple[float, ...] = ()

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def group(self) -> str:
        """The run's `group` label, or else its opening line-up."""
        return self.labels.get("group", self.header.settings.lineup)

    @property
    def period(self) -> int:
        """The current period, which is the first without a price, even in a finished run."""
        return len(self.prices) + 1

    @property
    def finished(self) -> bool:
        return len(self.prices) >= self.settings.periods

    @property
    def unanswered(self) -> list[int]:
        """The numbers of the seats that have not answered the current period."""
        return [number for number, seat in self.seats.items() if len(seat.answers) < self.period]

    @property
    def progress(self) -> Progress:
        waiting = self.unanswered
        failed = [number for number in waiting if self.seats[number].replies_in(self.period)]
        return Progress(frozenset(self.seats) - frozenset(waiting), frozenset(failed))

    @property
    def open_period(self) -> int:
        """The first period that no seat has answered, and so the first that news can reach."""
        nobody_has_answered = len(self.unanswered) == len(self.seats)
        return self.period if nobody_has_answered else self.period + 1

    @property
    def caps(self) -> list[float]:
        """The cap in each planned period. It is empty if the game or imported data have none."""
        if not self.settings.has_cap:
            return []
        periods = range(1, self.settings.periods + 1)
        if not self.imported:
            return [self.settings_in(period).cap for period in periods]
        stated_caps = self._imported_caps
        if not stated_caps:
            return []
        # The last stated cap holds for the periods after it.
        return [stated_caps[min(period, len(stated_caps)) - 1] for period in periods]

    @property
    def highest_prices(self) -> list[float]:
        """The highest price that the cap allows in each period. It is empty if `caps` is."""
        economies_and_caps = zip(self.settings.course, self.caps, strict=False)
        return [economy.highest_price(cap) for economy, cap in economies_and_caps]

    @property
    def bill(self) -> Bill:
        return sum((seat.bill for seat in self.seats.values()), Bill())

    @property
    def settings_history(self) -> list[MarketSettings]:
        """The settings with which the run began, followed by those of each change."""
        return [self.header.settings, *(change.settings for change in self.changes)]

    def settings_in(self, period: int) -> MarketSettings:
        """Return the settings of the last change made in or before `period`, or the first ones."""
        for change in reversed(self.changes):
            if change.period <= period:
                return change.settings
        return self.header.settings

    def spans(self, seat: int, periods: int | None = None) -> list[Span]:
        """Return who held the seat and when, in the whole run or in its first `periods`."""
        occupants = [answer.occupant for answer in self.seats[seat].answers[:periods]]
        return spans_of(seat, occupants, self.horizon)

    def tool_uses(self, number: int, period: int) -> tuple[ToolUse, ...] | None:
        """Return a seat's calls in a period that it has answered, or `None` if it had no tools."""
        seat = self.seats[number]
        uses = seat.tools.in_period(period)
        conditions = seat.conditions.get(period)
        had_tools = conditions is not None and tools_of(conditions.settings.seat(number))
        return uses if uses or had_tools else None

    def clearing(self, noise: float) -> Clearing:
        """Return the current period's result, once all seats have answered."""
        return self.game.clear(self, noise)

    def apply(self, entry: RunEntry) -> None:
        """Fold one more entry into the state. Raises `BrokenRecord` if it cannot come next."""
        match entry:
            case RunStarted():
                raise BrokenRecord("a second run starts here")
            case ModelReady():
                self._seat(entry.seat).identity = entry.identity
            case SourceKept():
                self.sources[entry.sha256] = entry.text
            case Attempt():
                self._add_attempt(entry)
            case ToolCalled() | ToolReturned():
                self._add_tool_entry(entry)
            case Substitution():
                self._add_answer(entry, justification="", text=None, mark=entry.reason)
            case PeriodCleared():
                self._clear_period(entry)
            case CallFault():
                seat = self._seat(entry.seat)
                seat.faults.append(entry)
                seat.bill += Bill.of(entry)
            case SettingsChanged():
                self._change_settings(entry)
            case Imported():
                self._import(entry)
            case Stopped():
                self.stopped = entry
                self.stop_count += 1
            case Resumed():
                self.stopped = None

    def _seat(self, number: int) -> SeatState:
        if number not in self.seats:
            raise BrokenRecord(f"there is no seat {number}")
        return self.seats[number]

    def _seat_due_to_answer(
        self, entry: Attempt | Substitution | ToolCalled | ToolReturned
    ) -> SeatState:
        """Return the entry's seat, after checking that it still owes the current period."""
        seat = self._seat(entry.seat)
        if entry.period != self.period or self.finished or len(seat.answers) >= self.period:
            raise BrokenRecord(f"seat {entry.seat} was not due to answer in period {entry.period}")
        return seat

    def _add_attempt(self, attempt: Attempt) -> None:
        seat = self._seat_due_to_answer(attempt)
        if attempt.messages:
            attempt = self._with_shared_messages(attempt)
        seat.attempts[attempt.period].append(attempt)
        seat.conditions[attempt.period] = Conditions(self.settings, seat.identity)
        self._charge(seat, attempt)

        if attempt.outcome == "over-cap":
            if seat.found_cap is None:
                seat.found_cap = attempt.period
            seat.occupant_found_cap = True
        elif attempt.outcome == "accepted":
            mark: Mark | None = "clipped" if attempt.clipped else None
            text = split_thinking(attempt.reply.text).answer
            self._add_answer(
                attempt, attempt.justification, text, mark, contains_thinking(attempt.reply)
            )

    def _add_tool_entry(self, entry: ToolCalled | ToolReturned) -> None:
        seat = self._seat_due_to_answer(entry)
        if not seat.tools.can_add(entry):
            raise BrokenRecord(f"seat {entry.seat}'s calls to tools are out of order")
        if isinstance(entry, ToolCalled):
            entry = self._with_shared_messages(entry)
            self._charge(seat, entry)
        seat.tools.add(entry)

    def _charge(self, seat: SeatState, entry: Attempt | ToolCalled) -> None:
        # A fork's file repeats its parent's earlier replies, for which the parent has paid.
        parent = self.header.parent
        is_inherited = parent is not None and entry.period < parent.period
        is_billable = entry.reply.usage is not None or entry.reply.cost != 0
        if is_billable and not is_inherited:
            seat.bill += Bill.of(entry.reply)

    def _with_shared_messages(self, attempt: ReplyT) -> ReplyT:
        """Return the attempt with each message replaced by the first equal one in the run.

        A request repeats most messages of earlier requests, so this saves much memory.
        """
        shared = self._shared_messages
        messages = tuple(shared.setdefault(message, message) for message in attempt.messages)
        return attempt.model_copy(update={"messages": messages})

    def _add_answer(
        self,
        entry: Attempt | Substitution,
        justification: str,
        text: str | None,
        mark: Mark | None,
        thought: bool = False,
    ) -> None:
        seat = self._seat_due_to_answer(entry)
        flaw = self.game.flaw_in_record(entry.move, self, entry.seat)
        if flaw:
            raise BrokenRecord(f"seat {entry.seat} {flaw}")
        forecasts = entry.forecasts or (math.nan,)

        # A substitution has no reply, so it is credited to whoever gave the last failed one.
        attempts = seat.attempts.get(entry.period)
        last_reply = attempts[-1].reply if attempts else None
        occupant = occupant_of(self.settings.seat(entry.seat), last_reply, seat.identity)
        if entry.latecomer:
            seat.latecomers += 1
        if seat.latecomers and occupant.is_person:
            occupant = as_latecomer(occupant, seat.latecomers)

        # Older files have no `far` field, and put `[far]` in front of the justification.
        has_far_prefix, justification = split_far(occupant.model, justification)
        far = has_far_prefix or (isinstance(entry, Attempt) and entry.far)

        answer = Answer(
            forecasts, justification, text, mark, occupant, thought, far, entry.move.orders
        )
        seat.answers.append(answer)
        seat.forecasts += answer.forecasts
        signal = signal_for(self.settings, entry.seat, entry.period)
        if signal:
            seat.signals[entry.period] = signal
        said = entry.said if isinstance(entry, Attempt) else None
        self.talk.add_turn(entry.period, entry.seat, voice_of(self.settings.seat(entry.seat)), said)

    def _clear_period(self, entry: PeriodCleared) -> None:
        if entry.period != self.period or self.unanswered or len(entry.earnings) != len(self.seats):
            raise BrokenRecord(f"period {entry.period} has a price without all its answers")
        check_clearing(entry, self.clearing(entry.noise), self.settings)
        self.prices.append(entry.price)
        self.noise.append(entry.noise)
        self.talk.deliver(entry.period, self.settings.seed)
        for seat, points in zip(self.seats.values(), entry.earnings, strict=True):
            seat.earnings.append(points)
        if entry.trade:
            self.trades.append(entry.trade)
            for number, seat in self.seats.items():
                seat.trades.append(entry.trade.of_seat(number))

    def _change_settings(self, change: SettingsChanged) -> None:
        before, after = self.settings, change.settings
        check_change(before, after, self.period)
        for number, seat in self.seats.items():
            old, new = before.seat(number), after.seat(number)
            if new.model != old.model:
                seat.note_takeover()
            if new.model != old.model or tools_of(new) != tools_of(old):
                seat.tools.start_afresh(self.period)
        self.settings = after
        self.changes.append(change)
        self.progress_at_changes.append(self.progress)

    def _import(self, entry: Imported) -> None:
        lacks_forecasts = any(len(seat.forecasts) < len(entry.prices) for seat in entry.seats)
        if self.prices or lacks_forecasts or len(entry.seats) != len(self.seats):
            raise BrokenRecord("the imported data do not fit the run")

        self.import_entry = entry
        # A fork that plays on from imported periods is a run of our own, and not outside data.
        self.imported = not entry.continued
        self.marks_known = entry.marked or entry.continued
        self.fundamental_known = entry.fundamental_known
        self.horizon_in_doubt = entry.horizon_in_doubt
        self.imported_first_counted = entry.first_counted
        self._imported_caps = entry.caps

        self.prices = list(entry.prices)
        self.noise = [0.0] * len(entry.prices)
        economy = as_forecasting(self.settings.base_economy, "Outside data")
        for (number, seat), imported in zip(self.seats.items(), entry.seats, strict=True):
            fill_from_import(seat, imported, self.settings.seat(number).model, self.prices, economy)


def fold(entries: Sequence[RunEntry]) -> RunState:
    """Return the state of a run after `entries`, the first of which must be its header."""
    header, *later_entries = entries
    assert isinstance(header, RunStarted)
    state = RunState(header)
    for entry in later_entries:
        state.apply(entry)
    return state
