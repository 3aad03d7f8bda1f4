"""The parts of a shared page that hold for the whole run, and can be read without a script."""

from collections import defaultdict
from dataclasses import replace

from market.analysis.story.headlines import opening_of, run_title, setup_details
from market.analysis.story.moments import informative_name
from market.analysis.story.narrator import narrator_of
from market.analysis.story.parent import fork_and_parent_earnings, shared_periods
from market.analysis.story.summary import occupants_in_words, ranking, summarise
from market.record.model_in_words import describe_language_model
from market.record.recordings import recording_of
from market.record.spans import Occupant
from market.record.state import RunState
from market.record.treatment import changes_in_words
from market.seats.kinds.model import ModelSettings
from market.seats.registry import kind_of
from market.text import counted, seats_in_words
from spirits_tui.web.share.games import shared_game
from spirits_tui.web.share.periods import Fields


def overview_of(state: RunState) -> Fields:
    """Return the values that page.html.jinja shows."""
    recording = recording_of(state)
    opening = opening_of(state) if state.seats else ""
    return {
        "title": recording.title if recording else run_title(state),
        "tagline": ", ".join(_tagline(state)),
        "opening": recording.about if recording else opening,
        "summary": summarise(state).split("\n\n"),
        "recording": recording.description if recording else "",
        "ranking": _ranking(state),
        "ranking_heading": shared_game(state).ranking_heading,
        "score_name": narrator_of(state).score_name,
        "credit": shared_game(state).credit,
        "periods_beside_parent": shared_periods(state) if fork_and_parent_earnings(state) else 0,
        "facts": _facts(state),
    }


def _tagline(state: RunState) -> list[str]:
    parts = []
    if state.seats:
        parts.append(counted(len(state.seats), "seat"))
    planned = counted(state.settings.periods, "period")
    if state.finished:
        parts.append(planned)
    else:
        status = "stopped" if state.stopped else "unfinished"
        parts.append(f"{status} after {len(state.prices)} of {planned}")
    if state.imported:
        parts.append("imported data")
    return parts + setup_details(state)


def _ranking(state: RunState) -> list[Fields]:
    """Return a row for each seat, the best first. Seats with equal scores share a place."""
    if not state.prices:
        return []
    beside_parent = fork_and_parent_earnings(state)
    decimals = narrator_of(state).score_decimals
    place_by_score: dict[float, int] = {}
    rows = []
    for position, (number, score) in enumerate(ranking(state), 1):
        holder = informative_name(occupants_in_words(state, number))
        fill_ins = len(state.seats[number].absences)
        if fill_ins:
            holder += f", with {counted(fill_ins, 'fill-in')}"
        row = {
            "place": place_by_score.setdefault(score, position),
            "seat": number,
            "holder": holder,
            "score": f"{score:,.{decimals}f}",
        }
        if beside_parent:
            in_fork, in_parent = beside_parent[number]
            row["change"] = f"{in_fork - in_parent:+z,.{decimals}f}"
        rows.append(row)
    return rows


def _facts(state: RunState) -> list[tuple[str, str]]:
    """Return what a reader needs in order to judge the run, as (heading, text) pairs."""
    if state.imported:
        return []  # their settings are partly our assumptions, and their date is the import's
    settings = state.header.settings
    parent = state.header.parent
    lineups = {past.lineup for past in state.settings_history}
    facts = [
        ("Line-up at the start" if len(lineups) > 1 else "Line-up", settings.lineup),
        *shared_game(state).terms_of(settings),
        ("Changes", changes_in_words(state)),
        *_seat_settings(state),
    ]
    if state.header.templates.instructions and any(past.models for past in state.settings_history):
        facts.append(("Prompts", "The author replaced the usual instructions."))
    facts.append(("Run", state.id))
    facts.append(("Forked from", parent.id if parent else ""))
    return [(heading, text) for heading, text in facts if text]


def _seat_settings(state: RunState) -> list[tuple[str, str]]:
    """Give the seats' settings, and any instruction in full."""
    seats_by_fact = defaultdict(list)
    for number in state.seats:
        spans = state.spans(number)
        for span in spans:
            when = f" in periods {span.when}" if len(spans) > 1 else ""
            instruction = dict(span.occupant.settings).get("instruction", "")
            seats_by_fact["Told to", when, instruction].append(number)
            seats_by_fact["Settings of", when, _settings_in_words(span.occupant)].append(number)

    facts = []
    for (heading, when, text), numbers in seats_by_fact.items():
        who = "all seats" if len(numbers) == len(state.seats) > 1 else seats_in_words(numbers)
        facts.append((f"{heading} {who}{when}", text))
    return facts


def _settings_in_words(occupant: Occupant) -> str:
    """Word a model's settings as a report does. Of other seats, give what is not the default."""
    if kind_of(occupant.model) is not ModelSettings:
        return occupant.in_words()
    # The instruction has a heading of its own, and the server's address is private.
    settings = dict(occupant.settings) | {"instruction": "", "base_url": ""}
    return describe_language_model(replace(occupant, settings=tuple(settings.items())))
