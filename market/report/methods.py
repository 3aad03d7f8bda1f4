"""Writes the report's methods section from what the runs record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from market.analysis.groups.cautions import unhonoured_settings
from market.analysis.groups.fill_ins import fill_ins_in_words
from market.analysis.groups.group import Group, runs_of
from market.analysis.groups.trading_cautions import games_caution
from market.analysis.measures.series import Series
from market.economy import GameName
from market.record.model_in_words import describe_language_model
from market.record.spans import Occupant, occupant_from_settings
from market.report import forecasting_methods as forecasting
from market.report.information import information_sentences
from market.report.talk import talk_sentences
from market.report.tools import tool_sentences
from market.report.trading import methods as trading
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.registry import kind_of
from market.settings.differences import SEAT_TREATMENTS
from market.settings.reach import TREATMENT_KEYS
from market.text import counted, seats_in_words

MAX_SEEDS_LISTED = 12


class _GameMethods(NamedTuple):
    """What the methods say differently in each game."""

    paragraphs: Callable[[Sequence[Group]], list[str]]
    answer_name: str
    """What a seat gives in each period."""
    fill_in: str
    settings_by_rule: Mapping[str, tuple[str, ...]]
    """The settings that each rule uses. One that is not listed uses only `noise`."""


METHODS: dict[GameName, _GameMethods] = {
    "forecasting": _GameMethods(
        forecasting.paragraphs, "forecast", forecasting.FILL_IN_METHOD, forecasting.SETTINGS_BY_RULE
    ),
    "trading": _GameMethods(
        trading.paragraphs, "answer", trading.FILL_IN_METHOD, trading.SETTINGS_BY_RULE
    ),
}


def general_paragraphs(groups: Sequence[Group]) -> list[str]:
    """Return the paragraphs that hold for all groups of a game: its market, and its measures."""
    paragraphs = []
    if len({group.game for group in groups}) > 1:
        paragraphs.append("These runs are of two games: first forecasting, and then trading.")
    for game, methods in METHODS.items():
        own_groups = [group for group in groups if group.game == game]
        if own_groups:
            paragraphs += methods.paragraphs(own_groups)
    differences = games_caution(runs_of(groups))
    return [*paragraphs, differences] if differences else paragraphs


def group_paragraph(group: Group) -> str:
    """Return a paragraph on how one group's runs were made, and which were left out."""
    runs = group.runs or group.left_out
    periods = _setting(runs, "periods")
    sentences = [f"{counted(len(runs), 'run')} of {periods} periods, with {_economy(runs)}."]
    events = _setting(runs, "events")
    if events != "none":
        sentences.append(f"Events: {events}.")

    played_runs = [series for series in runs if not series.imported]
    if played_runs:
        sentences += _played_sentences(played_runs)
    imported_runs = [series for series in runs if series.imported]
    if imported_runs:
        sentences += _imported_sentences(imported_runs, len(runs))

    fill_ins = fill_ins_in_words(runs)
    if fill_ins:
        sentences.append(f"{fill_ins} {METHODS[group.game].fill_in}")

    if group.runs and group.left_out:
        unfinished = counted(len(group.left_out), "more run")
        sentences.append(f"Unfinished, and counted only where already decided: {unfinished}.")
    if group.copies:
        sentences.append(f"Left out as copies of others: {counted(len(group.copies), 'run')}.")
    return " ".join(sentences)


def _alternatives(values: Iterable[object]) -> str:
    """Return the distinct values, joined as in `25 or 50`. A group's runs need not all agree."""
    return " or ".join(str(value) for value in dict.fromkeys(values))


def _setting(runs: Sequence[Series], key: str) -> str:
    """Return the values that a setting has in the runs, or "" if none of them has it."""
    return _alternatives(series.treatment[key] for series in runs if key in series.treatment)


def _economy(runs: Sequence[Series]) -> str:
    """Return the economy's terms, as in `interest 0.05 and dividend 3`."""
    runs = [series for series in runs if series.fundamental_known]
    if not runs:
        return "a fundamental that the data do not give"

    # The general paragraphs describe the paper's market, so it needs only its two numbers.
    economies = [series.settings.base_economy for series in runs]
    all_are_papers = all(
        economy.is_papers_kind and not economy.price_noise for economy in economies
    )
    keys: list[str] = []
    for economy in economies:
        keys += economy.public_facts if all_are_papers else economy.terms
    terms = [f"{key} {_setting(runs, key)}" for key in dict.fromkeys(keys)]
    return f"{', '.join(terms[:-1])} and {terms[-1]}"


def _imported_sentences(runs: Sequence[Series], group_size: int) -> list[str]:
    subject = "The data were" if len(runs) == group_size else f"Of these, {len(runs)} were"
    seat_counts = _alternatives(len(series.settings.seats) or "no recorded" for series in runs)
    sentences = [
        f"{subject} imported, with {seat_counts} seats.",
        "The economy is assumed, unless the data or the user gave it.",
    ]
    for key in (*SEAT_TREATMENTS, "settings", "treatment"):
        values = _alternatives(series.labels[key] for series in runs if series.labels.get(key))
        if values:
            sentences.append(f"They give {key} as {values}.")
    missed_count = sum(series.missed for series in runs)
    if missed_count:
        missed = counted(missed_count, "missed forecast")
        sentences.append(f"Left out, and not filled in: {missed}.")
    return sentences


def _played_sentences(runs: Sequence[Series]) -> list[str]:
    sentences = []
    if runs[0].settings.has_cap:
        sentences.append(f"Forecasts were capped at {_setting(runs, 'cap')}.")
    sentences += [
        f"Seats: {_alternatives(series.labels['lineup'] for series in runs)}.",
        f"Seeds: {_seeds(runs)}.",
    ]

    # Forks, and changes in mid-run.
    parents = {series.labels["parent"] for series in runs if "parent" in series.labels}
    if parents:
        sentences.append(f"Forks keep the early periods of {counted(len(parents), 'parent run')}.")
    first_counted = _alternatives(series.since for series in runs)
    if first_counted != "1":
        sentences.append(f"Measures count from period {first_counted}.")
    changes = _alternatives(series.changes for series in runs if series.changes)
    if changes:
        sentences.append(f"Changed under way, {changes}.")

    # How the models were asked, and who served them.
    prompted_runs = [series for series in runs if series.treatment["prompts"] != "none"]
    if prompted_runs:
        sentences.append(
            f"Prompts had the {_setting(prompted_runs, 'layout')} layout and "
            f"{_setting(prompted_runs, 'instructions')} instructions. A seat had "
            f"{_setting(prompted_runs, 'attempts')} attempts a period, and on_failure was "
            f"{_setting(prompted_runs, 'on_failure')}."
        )
    providers = _setting(runs, "served_by")
    if providers:
        sentences.append(f"A gateway passed the calls to {providers}.")
    fingerprints = _setting(runs, "fingerprint")
    if fingerprints:
        sentences.append(f"The server's fingerprint was {fingerprints}.")
    sentences += _occupant_sentences(runs) + tool_sentences(runs)
    sentences += information_sentences(span.occupant for series in runs for span in series.spans)
    occupants = (span.occupant for series in runs for span in series.spans)
    sentences += talk_sentences(occupants, METHODS[runs[0].settings.game].answer_name)
    return sentences + unhonoured_settings(runs)


def _seeds(runs: Sequence[Series]) -> str:
    seeds = list(dict.fromkeys(series.draws for series in runs))
    if len(seeds) > MAX_SEEDS_LISTED:
        return f"{len(seeds)}, each recorded in its run file"
    # A run whose seed changed has a list of its own, with semicolons, so commas would confuse.
    separator = " / " if any(";" in seed for seed in seeds) else ", "
    return separator.join(seeds)


def _occupant_sentences(runs: Sequence[Series]) -> list[str]:
    """Return a sentence for each occupant: its seats, its periods, its runs and its settings."""
    # An occupant's periods are stated only if its seat changed hands, and are "" otherwise.
    seats_held: dict[tuple[Occupant, str], set[int]] = defaultdict(set)
    runs_played: dict[tuple[Occupant, str], set[Series]] = defaultdict(set)
    for series in runs:
        occupant_counts = Counter(span.seat for span in series.spans)
        for span in series.spans:
            periods = span.when if occupant_counts[span.seat] > 1 else ""
            seats_held[span.occupant, periods].add(span.seat)
            runs_played[span.occupant, periods].add(series)

    game = runs[0].settings.game
    sentences = []
    for (occupant, periods), seats in seats_held.items():
        subject = seats_in_words(sorted(seats)).capitalize()
        if periods:
            subject += f", periods {periods}"
        run_count = len(runs_played[occupant, periods])
        if run_count < len(runs):
            subject += f", in {counted(run_count, 'run')}"
        sentences.append(f"{subject}: {_describe_occupant(occupant, len(seats), game)}.")
    return sentences


def _describe_occupant(occupant: Occupant, seat_count: int, game: GameName) -> str:
    if occupant.is_person:
        who = "a person" if seat_count == 1 else "people"
        defaults = occupant_from_settings(HumanSettings(model="human")).treatment
        given = [key for key in TREATMENT_KEYS if occupant.treatment[key] != defaults[key]]
        return f"{who} with {occupant.in_words(given)}" if given else who
    if occupant.model.startswith("rule:"):
        settings = dict(occupant.settings)
        keys = METHODS[game].settings_by_rule.get(occupant.model, ("noise",))
        if not keys:
            return occupant.title
        return f"{occupant.title} with " + " and ".join(f"{key} {settings[key]}" for key in keys)
    if kind_of(occupant.model) is ModelSettings:
        return describe_language_model(occupant)
    parts = (occupant.title, occupant.in_words())
    return ", ".join(part for part in parts if part)
