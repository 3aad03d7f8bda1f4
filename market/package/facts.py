"""Adds up what a package's run files show about how the runs were made, one run at a time."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from market.economy import GameName
from market.package.data_files import write_csv
from market.package.games import applies_to
from market.record.bill import Bill
from market.record.model_in_words import describe_language_model
from market.record.seat_state import SeatState
from market.record.spans import Occupant
from market.record.state import RunState
from market.record.treatment import NON_SWEEP_LABELS, changes_in_words
from market.seats.kinds.model import ModelSettings
from market.seats.registry import kind_of

RECORD_FOLDER = "record"
RUN_COUNTS = ("planned", "begun", "finished", "stopped", "interrupted", "finished_after_a_stop")
REJECTIONS = ("unreadable", "over-cap", "bad-orders", "cut-off", "refused", "blocked")
MARKS = ("capped", "repeated", "clipped", "filled")
ANSWER_COUNTS = ("answers", *REJECTIONS, "failed_calls", *MARKS)


@dataclass(eq=False)
class ModelUse:
    """A language model, with all that it did."""

    occupant: Occupant
    runs: int = 0
    answers: int = 0
    first: datetime | None = None
    last: datetime | None = None
    """When the last run with it began. A run file has no date for each call."""
    access: set[str] = field(default_factory=set)
    served_by: set[str] = field(default_factory=set)
    fingerprints: set[str] = field(default_factory=set)

    @property
    def dates(self) -> str:
        if self.first is None or self.last is None:
            return "not recorded"
        return date_range(self.first, self.last)

    @property
    def settings(self) -> str:
        """The settings that were really in force."""
        description = describe_language_model(self.occupant)
        settings = description.removeprefix(f"{self.occupant.title} with ")
        return settings.removesuffix(f"; answered by {self.occupant.answered_by}")


class Facts:
    def __init__(self) -> None:
        self.played = 0
        self.imported = 0
        self.forks = 0
        self.forks_of_outside_data = 0
        self.with_people = 0
        """The runs in which people took seats. Outside data do not say who forecast."""
        self.may_hold_people = False
        """Whether any run file has a person's forecasts, or some from outside data."""
        self.has_peoples_texts = False
        self._models_in_files: set[str] = set()
        self.starts: list[datetime] = []
        self.versions: Counter[str] = Counter()
        self.seeds: set[int] = set()
        self.bill = Bill()
        self.seat_seconds = 0.0
        self.models: dict[Occupant, ModelUse] = {}
        """By model and settings."""
        self.model_totals: dict[tuple[str, str], ModelUse] = {}
        """By model and the version that answered, whatever the settings."""
        self.changed_runs = 0
        self.other_seats: set[str] = set()
        self.builds: set[str] = set()
        """The builds of llama.cpp that ran local models."""
        self.failure_rules: set[tuple[int, str]] = set()
        """Each pair of `attempts` and `on_failure` under which a model played."""
        self.has_own_prompts = False
        self.attrition: dict[str, Counter[str]] = defaultdict(Counter)
        self.games_by_group: dict[str, set[GameName]] = defaultdict(set)
        self.stops: list[tuple[str, int, str]] = []

    @property
    def games(self) -> list[GameName]:
        """The games of the runs that the exhibits use."""
        return sorted(set[GameName]().union(*self.games_by_group.values()))

    @property
    def uncounted_models(self) -> list[str]:
        """The models that replied somewhere in the package, and that `models` does not have."""
        return sorted(self._models_in_files - {occupant.model for occupant in self.models})

    def note_who_is_in(self, state: RunState) -> None:
        """Note the people and models of any run file, even in a parent or an inherited period."""
        has_outside_seats = any(
            seat.model.startswith("data:") for seat in state.header.settings.seats
        )
        self.forks_of_outside_data += has_outside_seats and not state.imported
        self.may_hold_people |= state.imported or has_outside_seats
        self.may_hold_people |= any(settings.human_seats for settings in state.settings_history)
        imported_periods = len(state.import_entry.prices) if state.import_entry else 0
        for number, seat in state.seats.items():
            for period, answer in enumerate(seat.answers, 1):
                if state.imported or period <= imported_periods:
                    self.has_peoples_texts |= bool(answer.justification)
                elif answer.occupant.is_person:
                    self.has_peoples_texts |= bool(state.talk.said(period, number).message)
                elif kind_of(answer.occupant.model) is ModelSettings:
                    self._models_in_files.add(answer.occupant.model)
            if number in state.settings.model_seats and seat.replies_in(state.period):
                self._models_in_files.add(state.settings.seat(number).model)

    def add(self, state: RunState) -> None:
        """Count a run that the exhibits use."""
        counts = self.attrition[_cell_name(state)]
        self.games_by_group[_cell_name(state)].add(state.settings.game)
        counts["begun"] += 1
        counts["finished"] += state.finished
        if state.imported:
            self.imported += 1
            counts["outside"] += 1
            return

        if state.stopped and not state.finished:
            counts["stopped"] += 1
            self.stops.append((state.id, state.stopped.period, state.stopped.reason))
        counts["interrupted"] += not state.finished and not state.stopped
        counts["finished_after_a_stop"] += state.finished and state.stop_count > 0

        history = state.settings_history
        self.played += 1
        self.changed_runs += bool(changes_in_words(state))
        self.forks += state.header.parent is not None
        self.starts.append(state.header.created)
        self.versions[state.header.version] += 1
        self.seeds.update(settings.seed for settings in history)
        self.bill += state.bill
        self.with_people += any(settings.human_seats for settings in history)
        for settings in history:
            if settings.model_seats:
                self.failure_rules.add((settings.attempts, settings.on_failure))
                self.has_own_prompts |= not state.header.templates.are_shipped
        self._add_seats(state, counts)

    def _add_seats(self, state: RunState, counts: Counter[str]) -> None:
        # A fork's file repeats its parent's periods, which must not be counted again.
        first_period = state.header.parent.period if state.header.parent else 1
        uses_in_run = set()
        for seat in state.seats.values():
            counts["failed_calls"] += len(seat.faults)
            for period in range(first_period, state.period + 1):
                counts.update(attempt.outcome for attempt in seat.attempts.get(period, ()))
                self.seat_seconds += sum(entry.seconds for entry in seat.replies_in(period))

            for period, answer in enumerate(seat.answers, 1):
                occupant = answer.occupant
                if period < first_period:
                    continue
                counts["answers"] += 1
                if answer.mark:
                    counts[answer.mark] += 1
                if kind_of(occupant.model) is ModelSettings:
                    for use in self._uses_of(occupant):
                        self._add_model_answer(use, seat, period)
                        uses_in_run.add(use)
                else:
                    self.other_seats.add(occupant.short_name)

        for use in uses_in_run:
            use.runs += 1
            use.first = min(use.first or state.header.created, state.header.created)
            use.last = max(use.last or state.header.created, state.header.created)

    def _uses_of(self, occupant: Occupant) -> tuple[ModelUse, ModelUse]:
        version = (occupant.model, occupant.answered_by)
        if occupant not in self.models:
            self.models[occupant] = ModelUse(occupant)
            self.model_totals.setdefault(version, ModelUse(occupant))
        return self.models[occupant], self.model_totals[version]

    def _add_model_answer(self, use: ModelUse, seat: SeatState, period: int) -> None:
        use.answers += 1
        conditions = seat.conditions.get(period)
        identity = conditions.identity if conditions else {}
        if "build" in identity:
            self.builds.add(str(identity["build"]))
            use.access.add(f"local, with {identity['build']} on {identity.get('device', '?')}")
        elif "server" in identity:
            use.access.add(f"API at {identity['server']}")
        for entry in seat.replies_in(period):
            use.served_by.add(entry.reply.served_by)
            use.fingerprints.add(entry.reply.fingerprint)

    def attrition_rows(self) -> list[dict[str, object]]:
        """Return a row for each group. What is not recorded, or not in its game, is `None`."""
        all_games = self.games
        columns = [name for name in (*RUN_COUNTS, *ANSWER_COUNTS) if applies_to(name, all_games)]
        rows = []
        for name, counts in self.attrition.items():
            row: dict[str, object] = {"group": name}
            games = self.games_by_group.get(name, all_games)
            for column in columns:
                is_known = column in ("begun", "finished") or not counts["outside"]
                row[column] = counts[column] if is_known and applies_to(column, games) else None
            rows.append(row | {"planned": counts["planned"] or None})
        return rows

    def total(self, column: str) -> int:
        return sum(counts[column] for counts in self.attrition.values())

    def write(self, package: Path) -> None:
        """Write the tables of models, of attrition and of the runs that stopped."""
        folder = package / RECORD_FOLDER
        rows = self.attrition_rows()
        write_csv(folder / "attrition.csv", list(rows[0]), (row.values() for row in rows))
        if self.stops:
            write_csv(folder / "stops.csv", ("run", "period", "reason"), self.stops)
        if self.models:
            model_rows = [_model_row(use) for use in self.models.values()]
            write_csv(folder / "models.csv", list(model_rows[0]), map(dict.values, model_rows))


def date_range(first: datetime, last: datetime) -> str:
    if first.date() == last.date():
        return f"{first:%Y-%m-%d}"
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}"


def listed(values: set[str]) -> str:
    return "; ".join(sorted(values - {""}))


def _model_row(use: ModelUse) -> dict[str, object]:
    return {
        "model": use.occupant.model,
        "label": use.occupant.label,
        "answered_by": use.occupant.answered_by,
        "file_sha256": use.occupant.model_file_sha256,
        "access": listed(use.access),
        "served_by": listed(use.served_by),
        "fingerprints": listed(use.fingerprints),
        "runs_begun": use.dates,
        "runs": use.runs,
        "answers": use.answers,
        "settings": use.settings,
    }


def _cell_name(state: RunState) -> str:
    """Return the run's group and swept values, as its study's journal writes them."""
    labels = state.header.labels
    if state.imported or "repeat" not in labels:
        return state.group
    swept = [f"{key}={value}" for key, value in labels.items() if key not in NON_SWEEP_LABELS]
    return ", ".join([labels.get("group", state.group), *swept])
