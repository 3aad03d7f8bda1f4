"""Has a judge model label the justifications in runs (the paper's B.4).

Each justification gets a yes or no on two topics: whether it extrapolates non-linearly, and whether
it anchors on the fundamental. Every table says that its labels are model-labelled.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from backends.protocol import Message, ReplyShape
from market.analysis.formats.table import Table
from market.analysis.groups.statistics import cohens_kappa, mean
from market.analysis.measures.rows import Row, run_has_bubble
from market.bubble import first_bubble
from market.probes.interview import Query
from market.probes.journal import JOURNAL_SUFFIX, Journal
from market.prompts.reader import TEXT_KEY, read_flag
from market.prompts.templates import Templates
from market.record.state import RunState
from market.record.treatment import full_name
from market.seats.base import SeatSettings
from market.text import fingerprint

JOURNAL_KIND = "labels"
FIRST_PERIOD_BY_TOPIC = {"nonlinear": 4, "fundamental": 1}
"""The topics, each with the first period in which it is judged."""
CUTOFF_PERIOD = 12
"""No justification from this period on is labelled."""
LABEL_KEY = "label"
JUDGE_REPLY_SHAPE = ReplyShape(text_key=TEXT_KEY, flag_keys=(LABEL_KEY,))


class Item(NamedTuple):
    """One justification to label, with where it was given."""

    group: str
    run: str
    period: int
    seat: int
    bubble: bool | None
    """Whether the run had a bubble, or `None` if that is undecided."""
    text: str

    @property
    def topics(self) -> list[str]:
        """The topics on which this justification is judged."""
        return [topic for topic, first in FIRST_PERIOD_BY_TOPIC.items() if self.period >= first]


Labels = Mapping[tuple[Item, str], bool | None]
"""Maps an item and a topic to its label.

`None` is a label that the judge could not give. One that has not been asked for is absent.
"""


def items_to_label(states: Iterable[RunState]) -> list[Item]:
    """Return the justifications to label in the finished runs, sorted.

    As in the paper's B.4.1, they are those before the first bubble's peak or period 12, whichever
    comes first.
    """
    items = []
    for state in states:
        if state.finished:
            items += _items_of_run(state)
    return sorted(items)


def _items_of_run(state: RunState) -> list[Item]:
    cutoff = CUTOFF_PERIOD
    bubble = first_bubble(state.prices, state.settings.fundamentals)
    if bubble:
        cutoff = min(bubble.peak, CUTOFF_PERIOD)
    had_bubble = run_has_bubble(state)
    group = full_name(state)

    items = []
    for seat_number, seat in state.seats.items():
        for period, answer in enumerate(seat.answers[: cutoff - 1], 1):
            text = answer.justification
            if text.strip():
                items.append(Item(group, state.id, period, seat_number, had_bubble, text))
    return items


def sample(items: Sequence[Item], size: int | None, seed: int) -> list[Item]:
    """Return up to `size` items drawn at random and sorted, or all items if there is no `size`."""
    if not size:
        return list(items)
    return sorted(random.Random(seed).sample(items, min(size, len(items))))


def queries(items: Iterable[Item], wording: Templates) -> list[Query]:
    """Return the questions for the judge. Items with the same text share one for each topic."""
    query_by_subject: dict[tuple[str, str], Query] = {}
    for item in items:
        for topic in item.topics:
            if (item.text, topic) not in query_by_subject:
                query_by_subject[item.text, topic] = _query_for(item.text, topic, wording)
    return list(query_by_subject.values())


def _query_for(text: str, topic: str, wording: Templates) -> Query:
    message = Message(role="user", content=wording.render(topic, justification=text))
    return Query(topic, (message,), JUDGE_REPLY_SHAPE, _read_label, about=_text_hash(text))


def _read_label(reply: str) -> bool:
    return read_flag(reply, LABEL_KEY)


def _text_hash(text: str) -> str:
    """Return the hash under which a journal files the labels of a justification."""
    return fingerprint(text, length=32)


def labels_in(journal: Journal, items: Iterable[Item]) -> Labels:
    """Return the labels that a judge's journal holds for these items."""
    # A question's last attempt is the accepted one, if any was.
    last_values = {}
    for attempts in journal.exchanges.values():
        last_attempt = attempts[-1]
        last_values[last_attempt.about, last_attempt.topic] = last_attempt.value

    labels: dict[tuple[Item, str], bool | None] = {}
    for item in items:
        text_hash = _text_hash(item.text)
        for topic in item.topics:
            if (text_hash, topic) in last_values:
                value = last_values[text_hash, topic]
                labels[item, topic] = None if value is None else bool(value)
    return labels


def credit_for_judge(judge: SeatSettings) -> str:
    """Return the phrase that credits a judge with its labels."""
    return f"model-labelled by {judge.short_name}"


def journals_in(folder: Path) -> list[Path]:
    """Return the paths of all judges' journals in a folder."""
    return sorted(folder.glob(f"{JOURNAL_KIND}-*{JOURNAL_SUFFIX}"))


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
    runs_by_row: dict[tuple[str, bool | None], dict[str, list[Item]]] = {}
    for item in items:
        items_by_run = runs_by_row.setdefault((item.group, item.bubble), defaultdict(list))
        items_by_run[item.run].append(item)

    rows = []
    for (group, had_bubble), items_by_run in runs_by_row.items():
        row: Row = {"group": group, "bubbled": had_bubble, "runs": len(items_by_run)}
        rows.append(row | _share_columns(list(items_by_run.values()), labels))
    note = (
        "Shares of justifications that extrapolate non-linearly, or anchor on the fundamental: "
        f"{source}. Missing labels are those that the judge could not give. They are left out of "
        "the shares."
    )
    return Table(f"How forecasts were made (B.4), {source}", tuple(rows[0]), rows, note)


def _share_columns(runs: Sequence[Sequence[Item]], labels: Labels) -> Row:
    """Return each topic's mean share over these runs, and how many labels there are and are not."""
    columns: Row = {}
    all_labels = []
    for topic in FIRST_PERIOD_BY_TOPIC:
        run_shares = []
        for run_items in runs:
            run_labels = [labels.get((item, topic)) for item in run_items if topic in item.topics]
            run_shares.append(mean(run_labels))  # `mean` skips `None`.
            all_labels += run_labels
        columns[topic] = mean(run_shares)

    missing = all_labels.count(None)
    columns["labels"] = len(all_labels) - missing
    columns["missing"] = missing
    return columns


def agreement(first: Labels, second: Labels, sources: tuple[str, str]) -> Table:
    """Return a table of how well two sets of labels agree on each topic, with Cohen's kappa.

    Only justifications that have a label in both sets are compared.
    """
    rows = []
    for topic in FIRST_PERIOD_BY_TOPIC:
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
