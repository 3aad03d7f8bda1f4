"""Plays runs of rules and local models again from their seeds, with no help from their replies."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from backends.catalogue import resolve
from backends.protocol import BackendError, ModelProvider
from market.errors import InputError, MarketStopped
from market.games.moves import Order
from market.package.verify.findings import Difference, Differs, Verification, excerpts
from market.package.verify.removals import only_hides
from market.package.verify.same_values import LAST_DIGITS, first_mismatch, mismatches
from market.play.engine import Engine
from market.play.seating import fill_seats
from market.record.entries import Asked, RunUpdate, Seated, Streamed
from market.record.runfile import RunReader, read_run
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.rule import RuleSettings
from market.seats.tools.names import functions_among
from market.text import counted

SCHEMES_THAT_ARE_LOOKED_UP = ("hf", "ollama")
"""These name a model in the user's own stores. A `gguf:` path could lead into the package."""
HIDDEN_IN_PART = "replayed replies that match but for a replacement, such as [key]"


class NotRepeatable(Exception):
    """This machine cannot be expected to play the run as it was played. The message says why."""


def can_be_replayed(state: RunState) -> bool:
    """Return whether the run has periods of its own that only rules and local models played."""
    first_period = _first_own_period(state)
    if state.imported or len(state.prices) < first_period:
        return False
    for change, progress in zip(state.changes, state.progress_at_changes, strict=True):
        if change.period >= first_period and (progress.answered or progress.failed):
            return False  # a replay makes changes only between periods
    for period in range(first_period, state.period):
        for seat in set(state.settings_in(period).seats):
            is_local = isinstance(seat, ModelSettings) and _needs_only_local_weights(seat)
            if not (is_local or isinstance(seat, RuleSettings)):
                return False
    return True


def _first_own_period(state: RunState) -> int:
    return state.header.parent.period if state.header.parent else 1


def _needs_only_local_weights(seat: ModelSettings) -> bool:
    try:
        scheme = resolve(seat.model).scheme
    except BackendError:
        return False
    return scheme in SCHEMES_THAT_ARE_LOOKED_UP and not functions_among(seat.tools)


def spread_out(files: Sequence[str], count: int) -> list[str]:
    """Return all the files, starting with `count` that are evenly spaced among them."""
    count = min(count, len(files))
    spaced = [files[index * len(files) // count] for index in range(count)]
    return list(dict.fromkeys([*spaced, *files]))


async def replay_runs(
    folder: Path, files: Sequence[str], count: int, provider: ModelProvider, result: Verification
) -> None:
    """Play `count` of the runs in `files` again, and raise `Differs` if one comes out otherwise.

    Each run must be one that `can_be_replayed`, and `provider` must allow no download.
    """
    matched = 0
    obstacles: Counter[str] = Counter()
    for file in spread_out(files, count):
        if matched == count:
            break
        try:
            hidden_count = await _replay(folder / file, file, provider)
        except (NotRepeatable, BackendError, InputError) as obstacle:
            obstacles[str(obstacle).replace(", or add --download", "")] += 1  # we have no such flag
        else:
            matched += 1
            result.checked["runs played again from their seeds, which match"] += 1
            if hidden_count:
                result.unchecked[HIDDEN_IN_PART] += hidden_count

    for reason, run_count in obstacles.items():
        result.notes.append(f"{counted(run_count, 'run')} could not be repeated here: {reason}")
    if matched < count:
        result.unchecked["replays that were asked for and could not be made"] += count - matched
        result.notes.append(
            f"The package has {counted(len(files), 'run')} of the kind that can be played again: "
            "rules and named local models, with no Python tool and no change in mid-period."
        )


async def _replay(path: Path, file: str, provider: ModelProvider) -> int:
    """Play a run again, and return how many of its replies match only with a replacement."""
    recorded = read_run(path)
    state = _state_before(path, _first_own_period(recorded))

    def record(update: RunUpdate) -> None:
        if not isinstance(update, Asked | Streamed | Seated):
            state.apply(update)

    engine = None
    other_conditions = ""
    while state.period < recorded.period:
        period = state.period
        for change in recorded.changes[len(state.changes) :]:
            if change.period <= period:
                state.apply(change)
                engine = None
        if engine is None:
            engine, other_conditions = await _seat(state, recorded, provider, record)

        # A run that stopped for want of a usable answer was resumed, and so is its replay.
        while state.period == period and state.stop_count <= recorded.stop_count:
            try:
                await engine.step()
            except MarketStopped as stop:
                if not all(_has_used_its_attempts(state, seat) for seat in stop.seats):
                    raise NotRepeatable(str(stop)) from stop  # the model itself has failed

        difference = _difference_in(period, state, recorded, file)
        if difference and other_conditions:
            raise NotRepeatable(f"the replay does NOT match, but {other_conditions}.")
        if difference:
            raise Differs(difference)

    return _count_other_texts(state, recorded)


def _count_other_texts(replayed: RunState, recorded: RunState) -> int:
    count = 0
    for seat in recorded.seats:
        for period in range(1, recorded.period):
            again, stored = _answers(replayed, seat, period), _answers(recorded, seat, period)
            count += sum(new.text != old.text for new, old in zip(again, stored, strict=True))
    return count


def _has_used_its_attempts(state: RunState, seat: int) -> bool:
    attempt_count = len(state.seats[seat].attempts[state.period])
    return attempt_count > 0 and attempt_count % state.settings.attempts == 0


def _state_before(path: Path, period: int) -> RunState:
    reader = RunReader(path)
    with closing(reader.entries()) as entries:
        for _ in entries:
            if reader.state.period >= period:
                break
    return reader.state


async def _seat(
    state: RunState, recorded: RunState, provider: ModelProvider, emit: Callable[[RunUpdate], None]
) -> tuple[Engine, str]:
    """Return an engine with the present seats, and how this machine runs them otherwise, or ""."""
    templates = state.header.templates
    seats, models = await fill_seats(state.settings, templates, provider, lambda *_: None, None)
    other_conditions = ""
    for number, model in models.items():
        conditions = recorded.seats[number].conditions.get(state.period)
        then, now = conditions.identity if conditions else {}, model.identity
        name = state.settings.seat(number).short_name
        if then.get("sha256") != now.get("sha256"):
            raise NotRepeatable(f"the file of {name} on this machine is not the one that played.")
        if then.get("depends_on_neighbours"):
            raise NotRepeatable(f"{name} shared a GPU among markets, which does not repeat.")
        mismatch = first_mismatch(then, now)
        if mismatch:
            other_conditions = (
                f"{name} ran with {mismatch.place} {mismatch.expected}, and here with "
                f"{mismatch.found}, which can change its text"
            )
    return Engine(state, seats, emit), other_conditions


def _difference_in(
    period: int, replayed: RunState, recorded: RunState, file: str
) -> Difference | None:
    for seat in recorded.seats:
        expected, found = _answers(replayed, seat, period), _answers(recorded, seat, period)
        for mismatch in mismatches(expected, found, LAST_DIGITS):
            # `pack` takes a folder or a key out of a reply, and the model writes it again.
            _, again, stored = mismatch
            if isinstance(again, str) and isinstance(stored, str) and only_hides(again, stored):
                continue
            what = "played again from its seed, the seat answers otherwise"
            if isinstance(replayed.settings.seat(seat), ModelSettings):
                what += ". The model's file and build are the same, though the processor may not be"
            values = excerpts(mismatch.expected, mismatch.found)
            return Difference(file, what, *values, run=recorded.id, period=period, seat=seat)
    return None


class _Answer(NamedTuple):
    forecasts: tuple[float, ...]
    orders: tuple[Order, ...]
    text: str


def _answers(run: RunState, seat: int, period: int) -> list[_Answer]:
    attempts = run.seats[seat].attempts[period]
    return [_Answer(attempt.forecasts, attempt.orders, attempt.reply.text) for attempt in attempts]
