"""Tests whether the direction that a justification states agrees with its number."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from backends.protocol import Message
from market.analysis.formats.table import Table, join_sentences
from market.analysis.inference.clustered import Clusters, Values
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.unknowns import UNBOUNDED, Bounds
from market.probes.classify import credit_for_judge
from market.probes.interview import Interview, Query
from market.probes.reasons.answers import (
    MIN_ANSWERS,
    TOO_FEW_PERIODS,
    ModelAnswers,
    Reasoned,
    notes_on_nulls,
)
from market.probes.reasons.direction import Direction, stated_direction
from market.probes.rubric import choice_query
from market.prompts.templates import Templates

JOURNAL_KIND = "directions"
TEMPLATE = "direction"
DIRECTIONS: tuple[str, ...] = get_args(Direction)
UNDECIDED = "undecided"
FLAT_PERCENT = 1
"""A forecast agrees with "flat" if it is within this percentage of the latest price."""

COLUMNS = (
    "model",
    "answers",
    "stated",
    "agree",
    "low",
    "high",
    "chance",
    "excess",
    "excess_low",
    "excess_high",
)
DETAILS = ("runs", *DIRECTIONS, UNDECIDED, "missing", "left_out", "method", "source", "reason")
LEGEND = (
    "`stated` counts the justifications that state one direction. `agree` is the share of those "
    "whose forecast lies that way from the latest price, or for flat within "
    f"{FLAT_PERCENT}% of it. `chance` is that share if the justifications were shuffled, and "
    "`excess` is the difference."
)
TOO_FEW_DIRECTIONS = f"fewer than {MIN_ANSWERS} justifications state a direction"
NO_VARIATION = "the excess has no interval, since the words or the numbers hardly vary"


class Stated(NamedTuple):
    """What some justifications say of the price, and who read them."""

    labels: Mapping[str, str | None]
    """Maps a justification to one of `DIRECTIONS`, to `UNDECIDED`, or to `None` if a judge gave
    no label."""
    source: str


class Sample(NamedTuple):
    """The answers of a model whose directions are read."""

    model: ModelAnswers
    answers: list[Reasoned]


def read_by_rule(justifications: Iterable[str]) -> Stated:
    labels = {text: stated_direction(text) or UNDECIDED for text in justifications}
    return Stated(labels, "read by a rule of English words")


def judge_query(justification: str, wording: Templates) -> Query:
    """Return the question for a judge. It is shown neither the price nor the forecast."""
    message = Message(role="user", content=wording.render(TEMPLATE, justification=justification))
    return choice_query(TEMPLATE, message, justification, (*DIRECTIONS, UNDECIDED))


def read_by_judge(queries: Mapping[str, Query], interview: Interview) -> Stated:
    """Return a judge's labels, given the question about each justification."""
    labels = {}
    for justification, query in queries.items():
        exchange = interview.answer(query)
        labels[justification] = str(exchange.value) if exchange else None
    return Stated(labels, credit_for_judge(interview.seat))


def bears_out(answer: Reasoned, direction: str) -> bool:
    """Return whether an answer's forecast lies in this direction from the latest price."""
    # Without rounding, 60.6 would be more than 1% above 60.
    change = round(answer.forecast - answer.price, 9)
    if direction == "flat":
        return abs(change) <= round(answer.price * FLAT_PERCENT / 100, 9)
    return change > 0 if direction == "up" else change < 0


def table(samples: Sequence[Sample], stated: Stated) -> Table:
    """Return a table with a row for each model."""
    rows = []
    procedures = []
    notes = [f"Directions are {stated.source}."]
    for sample in samples:
        row, procedure = _row(sample, stated)
        rows.append(row)
        if procedure:
            procedures.append(procedure)
        notes += _notes_on_omissions(sample, row)
    note = join_sentences(notes + notes_on_nulls(rows))
    title = "Does the stated direction agree with the number?"
    return Table(title, COLUMNS, rows, note, DETAILS, LEGEND, tuple(procedures))


def measures(said: Values, borne_out: Values, clusters: Clusters) -> Row:
    """Return the agreement, its level by chance, and their difference, with intervals.

    Both arrays have a row for each answer and a column for each direction. `said` has a 1 for the
    direction that the words state, and `borne_out` for each that the number agrees with.
    """
    agrees = (said * borne_out).sum(axis=1)
    columns = np.column_stack([agrees, said, borne_out])
    excess = float(_excess(columns.mean(axis=0, keepdims=True))[0])
    excess_bounds = clusters.jackknife_interval(columns, _excess)
    if excess_bounds != UNBOUNDED:
        excess_bounds = Bounds(max(excess_bounds.low, -1.0), min(excess_bounds.high, 1.0))
    return {
        "agree": float(agrees.mean()),
        **clusters.share_interval(agrees).as_columns(),
        "chance": float(agrees.mean()) - excess,
        "excess": excess,
        **excess_bounds.as_columns("excess_"),
    }


def _excess(means: Values) -> Values:
    """Return agreement minus the agreement of every justification with every number."""
    agreement = means[:, 0]
    said, borne_out = np.hsplit(means[:, 1:], 2)
    chance: Values = (said * borne_out).sum(axis=1)
    return agreement - chance


def _row(sample: Sample, stated: Stated) -> tuple[Row, Procedure | None]:
    model, answers = sample
    row: Row = dict.fromkeys(COLUMNS + DETAILS)
    row |= {"model": model.name, "method": "none", "source": stated.source}
    if model.obstacle:
        return row | {"reason": model.obstacle}, None

    label_counts = Counter(stated.labels[answer.justification] for answer in answers)
    decided = [answer for answer in answers if stated.labels[answer.justification] in DIRECTIONS]
    row |= {label: label_counts[label] for label in (*DIRECTIONS, UNDECIDED)}
    row["answers"] = len(answers)
    row["stated"] = len(decided)
    row["missing"] = label_counts[None]
    row["runs"] = model.run_count(decided)
    row["left_out"] = model.left_out
    if len(decided) < MIN_ANSWERS:
        return row | {"reason": TOO_FEW_DIRECTIONS}, None

    said = []
    borne_out = []
    for answer in decided:
        label = stated.labels[answer.justification]
        said.append([label == direction for direction in DIRECTIONS])
        borne_out.append([bears_out(answer, direction) for direction in DIRECTIONS])
    clusters = model.clusters(decided)
    row |= measures(np.array(said, float), np.array(borne_out, float), clusters)

    if not clusters.procedure:
        return row | {"reason": TOO_FEW_PERIODS}, None
    row["method"] = clusters.procedure.label
    if row["excess_low"] is None:
        row["reason"] = NO_VARIATION
    return row, clusters.procedure


def _notes_on_omissions(sample: Sample, row: Row) -> list[str]:
    """Return a sentence for each way in which a row rests on less than all of a model's answers."""
    name = sample.model.name
    notes = []
    if len(sample.answers) < len(sample.model.answers):
        notes.append(f"The answers of {name} are drawn from {len(sample.model.answers):,}.")
    if row["missing"]:
        notes.append(f"The judge gave no label for {row['missing']:,} of the answers of {name}.")
    if row["left_out"]:
        notes.append(
            f"Left out for {name}: {row['left_out']:,} with no justification, or with a capped, "
            "clipped or repeated forecast."
        )
    return notes
