"""A judge model's labels for justifications (the paper's B.4).

They are model-labelled, and always called so.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from backends.protocol import Message, ReplyShape
from market.analysis.formats.table import Table
from market.analysis.groups.statistics import cohens_kappa, mean
from market.analysis.measures.rows import has_a_bubble
from market.bubble import first_bubble
from market.probes.interview import Query
from market.probes.journal import SUFFIX, Journal
from market.prompts.reader import TEXT_KEY, read_flag
from market.prompts.templates import Templates
from market.record.state import RunState
from market.record.treatment import full_name
from market.seats.base import SeatSettings
from market.text import fingerprint

JOURNAL_KIND = "labels"
FIRST_PERIODS = {"nonlinear": 4, "fundamental": 1}
BEFORE_PERIOD = 12
SHAPE = ReplyShape(text_key=TEXT_KEY, flag_keys=("label",))


class Item(NamedTuple):
    """One justification, as given in `period`."""

    group: str
    run: str
    period: int
    seat: int
    bubble: bool | None
    text: str

    @property
    def topics(self) -> list[str]:
        return [topic for topic, first in FIRST_PERIODS.items() if self.period >= first]


Labels = Mapping[tuple[Item, str], bool | None]
"""By item and topic.

`None` is a label that the judge could not give, and one not yet asked for is left out.
"""


def items_of(states: Iterable[RunState]) -> list[Item]:
    """From finished runs: the periods before the first peak or period 12, if sooner (B.4.1)."""
    found = []
    for state in (state for state in states if state.finished):
        shape = first_bubble(state.prices, state.settings.fundamentals)
        end = min(shape.peak, BEFORE_PERIOD) if shape else BEFORE_PERIOD
        bubble = has_a_bubble(state)
        found += [
            Item(full_name(state), state.id, period, number, bubble, answer.justification)
            for number, seat in state.seats.items()
            for period, answer in enumerate(seat.answers[: end - 1], 1)
            if answer.justification.strip()
        ]
    return sorted(found)


def sample(items: Sequence[Item], size: int | None, seed: int) -> list[Item]:
    return sorted(random.Random(seed).sample(items, min(size, len(items)))) if size else list(items)


def queries(items: Iterable[Item], wording: Templates) -> list[Query]:
    """One for each distinct text and topic."""
    return [
        Query(
            topic,
            (Message(role="user", content=wording.render(topic, justification=text)),),
            SHAPE,
            lambda reply: read_flag(reply, SHAPE.flag_keys[0]),
            about=fingerprint(text, length=32),
        )
        for text, topic in dict.fromkeys(
            (item.text, topic) for item in items for topic in item.topics
        )
    ]


def labels_in(journal: Journal, items: Iterable[Item]) -> Labels:
    given = {(last.about, last.topic): last.value for *_, last in journal.exchanges.values()}
    wanted = (
        (item, topic, fingerprint(item.text, length=32)) for item in items for topic in item.topics
    )
    return {
        (item, topic): None if given[about, topic] is None else bool(given[about, topic])
        for item, topic, about in wanted
        if (about, topic) in given
    }


def source_of(judge: SeatSettings) -> str:
    return f"model-labelled by {judge.short_name}"


def journals_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{JOURNAL_KIND}-*{SUFFIX}"))


def cached_shares(journals: Iterable[Path], items: Sequence[Item]) -> Iterator[Table]:
    """Each judge's table, over the runs that it has been through in full. No model is asked."""
    for journal in map(Journal, journals):
        journal.read()
        labels = labels_in(journal, items)
        partial = {
            item[:2] for item in items if any((item, topic) not in labels for topic in item.topics)
        }
        if whole := [item for item in items if item[:2] not in partial]:
            yield shares(
                whole, labels, source_of(next(iter(journal.exchanges.values()))[0].settings)
            )


def shares(items: Iterable[Item], labels: Labels, source: str) -> Table:
    """Each run's share of each label, then their mean by group and by whether a bubble formed."""
    runs: dict[tuple[str, bool | None], dict[str, list[Item]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for item in items:
        runs[item.group, item.bubble][item.run].append(item)
    rows = []
    for (group, bubble), own in runs.items():
        given = {
            topic: [
                [labels.get((item, topic)) for item in run if topic in item.topics]
                for run in own.values()
            ]
            for topic in FIRST_PERIODS
        }
        every = [label for by_run in given.values() for run in by_run for label in run]
        rows.append(
            {"group": group, "bubbled": bubble, "runs": len(own)}
            | {topic: mean(map(mean, by_run)) for topic, by_run in given.items()}
            | {"labels": len(every) - every.count(None), "missing": every.count(None)}
        )
    note = (
        "Shares of justifications that extrapolate non-linearly, or anchor on the fundamental: "
        f"{source}. Missing labels are those that the judge could not give. They are left out of "
        "the shares."
    )
    return Table(f"How forecasts were made (B.4), {source}", tuple(rows[0]), rows, note)


def agreement(first: Labels, second: Labels, sources: tuple[str, str]) -> Table:
    rows = []
    for topic in FIRST_PERIODS:
        keys = [
            key
            for key, label in first.items()
            if key[1] == topic and None not in (label, second.get(key))
        ]
        ours = [first[key] for key in keys]
        theirs = [second[key] for key in keys]
        same = mean(a == b for a, b in zip(ours, theirs, strict=True))
        rows.append(
            {
                "label": topic,
                "pairs": len(keys),
                "agreement": same,
                "kappa": cohens_kappa(ours, theirs),
            }
        )
    note = (
        f"A: {sources[0]}. B: {sources[1]}. Kappa is undefined where both only ever give one label."
    )
    return Table("Cohen's kappa between A and B", tuple(rows[0]), rows, note)
