"""Checks one run file, by working out each entry again from those before it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.games.moves import Trade
from market.package.games import GAMES_IN_PACKAGES
from market.package.manifest import PackedRun
from market.package.run_files import has_its_hash
from market.package.verify import removals
from market.package.verify.findings import Difference, Differs, Verification, excerpts
from market.package.verify.next_entry import entry_due
from market.package.verify.recorded_seats import (
    CannotFollow,
    RecordedAnswer,
    SeatEntry,
    recorded_seat,
)
from market.package.verify.same_values import EXACT, LAST_DIGITS, Mismatch, mismatches
from market.record.entries import (
    Attempt,
    Imported,
    PeriodCleared,
    RunEntry,
    SettingsChanged,
    SourceKept,
    Substitution,
    ToolCalled,
    ToolReturned,
)
from market.record.runfile import RunReader
from market.record.state import RunState
from market.seats.base import Seat
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSeat
from market.seats.kinds.python import PythonSettings
from market.seats.kinds.standin import StandInSettings
from market.seats.tools.names import CALCULATOR

NOT_DECIDED_BY_THE_ENGINE = {"seconds", "latecomer"}
FIELDS_IN_ORDER = ("event", "number", "seed", "messages", "forecasts", "orders", "outcome")
"""These are compared first, since a difference in one explains those in the other fields."""

FIELDS_OF_PROSE = ("justification", "said", "problem", "input", "reply")

FIELDS_IN_WORDS = {
    "event": "the market would write another kind of entry here",
    "number": "the entry is out of order",
    "seed": "the call's seed does not follow from the run's",
    "messages": "the prompt is not what the run's templates and history give",
    "forecasts": "the forecast is not what the reply says",
    "orders": "the orders are not what the reply says",
    "outcome": "the reply is judged differently",
    "text": "the tool's result is not what the calculator gives",
}

TRADE_IN_WORDS = {
    "volume": "the volume does not follow from the orders",
    "dividend": "the dividend does not follow from the seed",
    "fills": "the fills do not follow from the orders and the seed",
    "cash": "the cash does not follow from the trades, the interest and the dividend",
    "shares": "the shares do not follow from the trades",
    "wealth": "the wealth does not follow from the cash and the shares",
}

UNCHECKED_ANSWERS = {
    HumanSettings: "answers of people, which have no other record",
    PythonSettings: "answers of Python seats, whose code is never run",
    StandInSettings: "answers of stand-ins, whose files are not in the package",
}


def check_run_file(
    folder: Path, run: PackedRun, stand_ins: Mapping[str, bytes], result: Verification
) -> RunState:
    """Check a run and return its state, or raise `Differs`. `stand_ins` has files by their hash."""
    path = folder / run.file
    reader = RunReader(path, _RunCheck(run, stand_ins, result).inspect)
    try:
        state = reader.read_to_end()
    except InputError as error:
        # The reader goes on to say how to resume the run, which is no advice for a verifier.
        cause = str(error).replace(str(path), "it").partition(" Restore it")[0]
        raise Differs(Difference(run.file, cause, run=run.id)) from error
    if state.id != run.id:
        what = "it is not the run that the manifest names"
        raise Differs(Difference(run.file, what, *excerpts(run.id, state.id), line=1))

    with path.open("rb") as file:
        file.seek(reader.intact_bytes)
        if any(line.strip() for line in file):
            result.unchecked["half-written last lines of run files, which no table uses"] += 1
    result.checked["runs"] += 1
    return state


class _RunCheck:
    def __init__(
        self, run: PackedRun, stand_ins: Mapping[str, bytes], result: Verification
    ) -> None:
        self._run = run
        # A stand-in would quote what was taken out of its recorded answers.
        self._stand_ins = {} if "quotation" in run.removed else stand_ins
        self._result = result
        self._place: dict[str, Any] = {}
        """Where the present entry is, as fields of a `Difference`."""

    def inspect(self, state: RunState, entry: RunEntry, line: int) -> None:
        """Check an entry against the state before it."""
        period = getattr(entry, "period", None)
        seat = getattr(entry, "seat", None)
        self._place = {"line": line, "run": state.id, "period": period, "seat": seat}
        if (
            isinstance(entry, SeatEntry | PeriodCleared | SettingsChanged)
            and period != state.period
        ):
            raise self._differs("the entry is dated to another period", state.period, period)

        if isinstance(entry, SeatEntry):
            owes_an_answer = seat in state.seats and len(state.seats[seat].answers) < state.period
            if state.finished or not owes_an_answer:
                raise self._differs("the seat was not due to answer")
            self._check_turn(state, entry)
        elif isinstance(entry, PeriodCleared):
            if state.finished or state.unanswered:
                raise self._differs("there is a price before every seat has answered")
            self._check_price(state, entry)
        elif isinstance(entry, SourceKept):
            self._check_source(entry)
        elif isinstance(entry, Imported):
            self._check_import(state, entry)

    def _differs(self, what: str, expected: object = "", found: object = "") -> Differs:
        values = excerpts(expected, found) if expected != found else ("", "")
        return Differs(Difference(self._run.file, what, *values, **self._place))

    def _check_turn(self, state: RunState, entry: SeatEntry) -> None:
        try:
            seat = recorded_seat(state, entry, self._stand_ins)
            expected = entry_due(state, entry, seat)
        except (CannotFollow, InputError) as error:
            raise self._differs(str(error)) from error

        is_computed = not isinstance(seat, ModelSeat | RecordedAnswer)
        if isinstance(entry, Attempt | ToolCalled) and isinstance(seat, ModelSeat):
            expected = self._count_prompt(expected, entry)
        # Most entries are equal outright, and that is far quicker to see.
        if _as_decided(expected) != _as_decided(entry):
            tolerance = LAST_DIGITS if is_computed else EXACT
            for mismatch in mismatches(_fields_of(expected), _fields_of(entry), tolerance):
                if not self._is_explained_by_a_removal(mismatch, entry):
                    what = _in_words(mismatch, entry, is_computed)
                    raise self._differs(what, mismatch.expected, mismatch.found)
                self._result.unchecked[
                    "texts that DIFFER, where something private was removed"
                ] += 1
        self._count_turn(state, entry, seat)

    def _is_explained_by_a_removal(self, mismatch: Mismatch, entry: SeatEntry) -> bool:
        """Return whether two texts may differ only because `pack` cleaned each by itself."""
        # An empty text is not stored, such as the remark on a message that no longer needs a cut.
        expected = "" if mismatch.expected is None else mismatch.expected
        found = "" if mismatch.found is None else mismatch.found
        if not isinstance(expected, str) or not isinstance(found, str):
            return False
        if mismatch.path[0] not in FIELDS_OF_PROSE or not self._run.removed:
            return False
        if isinstance(entry, Attempt | ToolCalled) and removals.has_replacement(entry.reply.text):
            return True  # these texts are read from the reply
        return removals.only_hides(expected, found)

    def _count_prompt(self, expected: SeatEntry, entry: Attempt | ToolCalled) -> SeatEntry:
        """Count the prompt, and return `expected`, with the recorded prompt if that is excused."""
        rendered = getattr(expected, "messages", None)
        if rendered == entry.messages:
            self._result.checked["prompts, rendered again"] += 1
        elif self._run.prompts_edited and removals.explain_prompt(rendered or (), entry.messages):
            self._result.unchecked["prompts that DIFFER, where something private was removed"] += 1
            return expected.model_copy(update={"messages": entry.messages})
        return expected

    def _count_turn(self, state: RunState, entry: SeatEntry, seat: Seat) -> None:
        checked, unchecked = self._result.checked, self._result.unchecked
        if isinstance(entry, Substitution):
            kind = "forecasts" if entry.forecasts else "holds"
            checked[f"{kind} that the market put in"] += 1
        elif isinstance(entry, ToolReturned):
            call = state.seats[entry.seat].tools.unanswered(entry.period)
            if call and call.tool == CALCULATOR:
                checked["results of the calculator"] += 1
            else:
                unchecked["results of Python tools, whose code is never run"] += 1
        elif isinstance(seat, ModelSeat):
            checked["replies of models, read again"] += 1
        elif isinstance(seat, RecordedAnswer):
            unchecked[UNCHECKED_ANSWERS.get(type(seat.settings), "answers of other seats")] += 1
        else:
            checked["answers of rules and stand-ins"] += 1

    def _check_price(self, state: RunState, entry: PeriodCleared) -> None:
        economy = state.settings.economy_in(entry.period)
        noise = economy.noise_in(entry.period, state.settings.seed)
        if not LAST_DIGITS.allows(noise, entry.noise):
            raise self._differs("the noise does not follow from the seed", noise, entry.noise)
        clearing = state.clearing(entry.noise)
        price, earnings = clearing.price, clearing.earnings
        if price != entry.price:
            answers = GAMES_IN_PACKAGES[state.settings.game].answers
            raise self._differs(f"the price does not follow from the {answers}", price, entry.price)
        self._check_trade(clearing.trade, entry.trade)
        for seat, (expected, found) in enumerate(zip(earnings, entry.earnings, strict=False), 1):
            if not LAST_DIGITS.allows(expected, found):
                self._place["seat"] = seat
                raise self._differs("the payoff does not follow from the answers", expected, found)
        self._result.checked["prices"] += 1
        self._result.checked["payoffs"] += len(earnings)

    def _check_trade(self, expected: Trade | None, found: Trade | None) -> None:
        if expected is None or found is None:
            if expected != found:
                raise self._differs("the period's trade is missing, or is in a game without trade")
            return
        if expected != found:
            mismatch = next(mismatches(expected.model_dump(), found.model_dump(), EXACT))
            field, *indices = mismatch.path
            if indices and isinstance(indices[0], int):  # such a field has an item for each seat
                self._place["seat"] = indices[0] + 1
            raise self._differs(TRADE_IN_WORDS[str(field)], mismatch.expected, mismatch.found)
        self._result.checked["auctions, with their fills, dividends and holdings"] += 1

    def _check_source(self, entry: SourceKept) -> None:
        if has_its_hash(entry.text, entry.sha256):
            self._result.checked["copies of Python code, against their hashes"] += 1
        elif entry.sha256 in self._run.sources_edited:
            kind = "copies of Python code that are declared to lack their hash (cleaned, or CRLF)"
            self._result.unchecked[kind] += 1
        else:
            raise self._differs("the copy of the Python code does not have the hash that played")

    def _check_import(self, state: RunState, entry: Imported) -> None:
        parent = state.header.parent
        if not entry.continued:
            kind = "periods of outside data, which have no prompts or replies"
            self._result.unchecked[kind] += len(entry.prices)
        elif parent is None or len(entry.prices) >= parent.period:
            raise self._differs("periods are given without their answers, and are not inherited")
        # What a fork inherits in this form is checked, or counted, with its parent.


def _as_decided(entry: SeatEntry) -> dict[str, Any]:
    return vars(entry) | dict.fromkeys(NOT_DECIDED_BY_THE_ENGINE)


def _fields_of(entry: SeatEntry) -> dict[str, Any]:
    """Return what is compared of an entry, with `FIELDS_IN_ORDER` first."""
    fields = entry.model_dump(exclude=NOT_DECIDED_BY_THE_ENGINE)
    return {key: fields.get(key) for key in FIELDS_IN_ORDER} | fields


def _in_words(mismatch: Mismatch, entry: SeatEntry, is_computed: bool) -> str:
    field = str(mismatch.path[0])
    if field == "forecasts" and isinstance(entry, Substitution):
        return "the forecast is not the one that the market puts in"
    if field == "forecasts" and is_computed:
        return "the forecast is not what the rule or the stand-in gives"
    if field == "orders" and is_computed:
        return "the orders are not what the rule gives"
    if field == "messages" and isinstance(entry, Attempt | ToolCalled):
        return f"{FIELDS_IN_WORDS[field]} ({mismatch.place.replace('messages', 'message', 1)})"
    return FIELDS_IN_WORDS.get(field, f"'{mismatch.place}' is not what playing it again gives")
