"""Has a judge model label the justifications in runs (the paper's B.4).

Each justification gets a yes or no on two topics: whether it extrapolates non-linearly, and whether
it anchors on the fundamental. A user's own question can take their place (see `rubric`). Every
table says that its labels are model-labelled.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from market.analysis.formats.table import Table
from market.analysis.groups.statistics import cohens_kappa, mean
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.rows import Row, run_has_bubble
from market.probes.interview import Query
from market.probes.journal import JOURNAL_SUFFIX, Journal
from market.probes.periods import papers_periods
from market.probes.rubric import LABEL_KEY, PAPER_RUBRIC, Rubric, text_hash
from market.prompts.templates import Templates
from market.record.state import RunState
from market.record.treatment import full_name
from market.seats.base import SeatSettings
from market.seats.formula import is_formula
from market.text import abridged, one_line

QUOTED_QUESTION_CHARS = 200


class Item(NamedTuple):
    """One justification to label, with where it was given."""

    group: str
    run: str
    period: int
    seat: int
    bubble: bool | None
    """Whether the run had a bubble, or `None` if that is undecided."""
    text: str
    topics: tuple[str, ...]
    """The topics on which this justification is judged."""


Label = bool | str
Labels = Mapping[tuple[Item, str], Label | None]
"""Maps an item and a topic to its label.

`None` is a label that the judge could not give. One that has not been asked for is absent.
"""


def items_to_label(
    states: Iterable[RunState], rubric: Rubric = PAPER_RUBRIC, periods: range | None = None
) -> list[Item]:
    """Return the justifications of some periods, sorted.

    Without `periods` they are those that the paper labels. That leaves out unfinished runs, whose
    peak may be yet to come.
    """
    items = []
    for state in states:
        if periods is not None:
            items += _items_of_run(state, rubric, periods)
        elif state.finished:
            items += _items_of_run(state, rubric, papers_periods(state))
    # Two runs can have one id, and an undecided `bubble` cannot be compared with a decided one.
    return sorted(items, key=lambda item: item._replace(bubble=bool(item.bubble)))


def _items_of_run(state: RunState, rubric: Rubric, periods: range) -> list[Item]:
    # By the paper's definition most bubbles of traders are none, so their runs are not split by it.
    has_papers_bubbles = "category" not in GAME_MEASURES[state.settings.game].not_applicable
    had_bubble = run_has_bubble(state) if state.prices and has_papers_bubbles else None
    group = full_name(state)

    own_words: list[Item] = []
    formulas_words: list[Item] = []
    for seat_number, seat in state.seats.items():
        for period, answer in enumerate(seat.answers, 1):
            text = answer.justification
            if period in periods and text.strip():
                topics = rubric.topics_in(period)
                items = formulas_words if is_formula(answer.occupant.model) else own_words
                items.append(Item(group, state.id, period, seat_number, had_bubble, text, topics))

    # The words of rules and stand-ins would dilute the shares of the models among them. By
    # themselves they are labelled, which tests a judge on reasons whose truth is known.
    return own_words or formulas_words


def sample(items: Sequence[Item], size: int | None, seed: int) -> list[Item]:
    """Return up to `size` items drawn at random, in order, or all items if there is no `size`."""
    if not size:
        return list(items)
    positions = random.Random(seed).sample(range(len(items)), min(size, len(items)))
    return [items[position] for position in sorted(positions)]


def queries(items: Iterable[Item], rubric: Rubric, wording: Templates) -> list[Query]:
    """Return the questions for the judge. Items with the same text share one for each topic."""
    query_by_subject: dict[tuple[str, str], Query] = {}
    for item in items:
        for topic in item.topics:
            if (item.text, topic) not in query_by_subject:
                query_by_subject[item.text, topic] = rubric.query(item.text, topic, wording)
    return list(query_by_subject.values())


def labels_in(journal: Journal, items: Iterable[Item]) -> Labels:
    """Return the labels that a judge's journal holds for these items."""
    # A question's last attempt is the accepted one, if any was.
    last_values = {}
    for attempts in journal.exchanges.values():
        last_attempt = attempts[-1]
        last_values[last_attempt.about, last_attempt.topic] = last_attempt.value

    labels: dict[tuple[Item, str], Label | None] = {}
    for item in items:
        about = text_hash(item.text)
        for topic in item.topics:
            if (about, topic) in last_values:
                value = last_values[about, topic]
                labels[item, topic] = value if isinstance(value, Label) else None
    return labels


def credit_for_judge(judge: SeatSettings) -> str:
    """Return the phrase that credits a judge with its labels."""
    return f"model-labelled by {judge.short_name}"


def journals_in(folder: Path) -> list[Path]:
    """Return the paths of the journals in a folder that answer the paper's questions."""
    return sorted(folder.glob(f"{PAPER_RUBRIC.journal_kind}-*{JOURNAL_SUFFIX}"))


def share_tables_from_journals(journals: Iterable[Path], items: Sequence[Item]) -> Iterator[Table]:
    """Yield a `shares` table for each judge's journal, without asking any model.

    A table covers only the runs that its judge has been through in full. A judge with no such run
    gets no table.
    """
    for path in journals:
        journal = Journal(path)
        journal.read()
        labels = labels_in(journal, items)

        incomplete_runs = set()
        for item in items:
            if any((item, topic) not in labels for topic in item.topics):
                incomplete_runs.add((item.group, item.run))
        complete_items = [item for item in items if (item.group, item.run) not in incomplete_runs]

        if complete_items:
            # A journal belongs to one judge, so any of its exchanges names that judge.
            attempts = next(iter(journal.exchanges.values()))
            yield shares(complete_items, labels, credit_for_judge(attempts[0].settings))


def shares(items: Iterable[Item], labels: Labels, source: str) -> Table:
    """Return a table of the share of justifications that are labelled yes on each topic.

    Each group has a row for its runs with a bubble, and one for those without. A share is worked
    out for each run and then averaged, so that all runs weigh the same.
    """
    rows = []
    for (group, had_bubble), runs in _runs_by_group(items).items():
        row: Row = {"group": group, "bubbled": had_bubble, "runs": len(runs)}
        rows.append(row | _share_columns(runs, labels))
    note = (
        "Shares of justifications that extrapolate non-linearly, or anchor on the fundamental: "
        f"{source}. Missing labels are those that the judge could not give. They are left out of "
        "the shares."
    )
    return Table(f"How forecasts were made (B.4), {source}", tuple(rows[0]), rows, note)


def choice_shares(items: Iterable[Item], labels: Labels, rubric: Rubric, source: str) -> Table:
    """Return a table like that of `shares`, with a row for each answer to a user's own question."""
    rows: list[Row] = []
    for (group, had_bubble), runs in _runs_by_group(items).items():
        given_by_run = []
        missing = 0
        for run_items in runs:
            run_labels = [labels.get((item, LABEL_KEY)) for item in run_items]
            given_by_run.append([label for label in run_labels if label is not None])
            missing += run_labels.count(None)
        for choice in rubric.choices:
            run_shares = [given.count(choice) / len(given) for given in given_by_run if given]
            row: Row = {"group": group, "bubbled": had_bubble, "runs": len(runs), "label": choice}
            row["share"] = mean(run_shares)
            row["count"] = sum(given.count(choice) for given in given_by_run)
            rows.append(row | {"missing": missing, "source": source})
    question = abridged(one_line(rubric.question), QUOTED_QUESTION_CHARS)
    note = (
        f"Shares of justifications, {source}, with each run weighing the same. Missing labels are "
        f"those that the judge could not give. They are left out. The question: {question}"
    )
    columns = ("group", "bubbled", "runs", "label", "share", "count", "missing")
    return Table(f"Answers to your question, {source}", columns, rows, note, details=("source",))


def _runs_by_group(items: Iterable[Item]) -> dict[tuple[str, bool | None], list[list[Item]]]:
    """Return each run's items, by its group and by whether it had a bubble."""
    items_by_run = defaultdict(list)
    for item in items:
        items_by_run[item.group, item.bubble, item.run].append(item)
    runs_by_group = defaultdict(list)
    for (group, had_bubble, _), run_items in items_by_run.items():
        runs_by_group[group, had_bubble].append(run_items)
    return runs_by_group


def _share_columns(runs: Sequence[Sequence[Item]], labels: Labels) -> Row:
    """Return each topic's mean share over these runs, and how many labels there are and are not."""
    columns: Row = {}
    all_labels = []
    for topic in PAPER_RUBRIC.first_period_by_topic:
        run_shares = []
        for run_items in runs:
            run_labels = [labels.get((item, topic)) for item in run_items if topic in item.topics]
            run_shares.append(mean([label is True for label in run_labels if label is not None]))
            all_labels += run_labels
        columns[topic] = mean(run_shares)

    missing = all_labels.count(None)
    columns["labels"] = len(all_labels) - missing
    columns["missing"] = missing
    return columns


def agreement(first: Labels, second: Labels, rubric: Rubric, sources: tuple[str, str]) -> Table:
    """Return a table of how well two sets of labels agree on each topic, with Cohen's kappa.

    Only justifications that have a label in both sets are compared.
    """
    rows = []
    for topic in rubric.first_period_by_topic:
        first_labels = []
        second_labels = []
        matches = []
        for (item, label_topic), first_label in first.items():
            second_label = second.get((item, label_topic))
            if label_topic == topic and first_label is not None and second_label is not None:
                first_labels.append(first_label)
                second_labels.append(second_label)
                matches.append(first_label == second_label)
        rows.append(
            {
                "label": topic,
                "pairs": len(matches),
                "agreement": mean(matches),
                "kappa": cohens_kappa(first_labels, second_labels),
            }
        )
    note = (
        f"A: {sources[0]}. B: {sources[1]}. Kappa is undefined where both only ever give one label."
    )
    return Table("Cohen's kappa between A and B", tuple(rows[0]), rows, note)
