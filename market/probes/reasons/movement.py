"""Measures how far the rewritten numbers moved, and makes the table of that."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.inference.clustered import Clusters, Values
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.unknowns import UNBOUNDED
from market.probes.interview import Interview
from market.probes.reasons.answers import ModelAnswers, Reasoned
from market.probes.reasons.rewriting import CONDITIONS, Rewrite
from market.record.spans import Occupant, occupant_of

COLUMNS = (
    "model",
    "after",
    "answers",
    "move",
    "low",
    "high",
    "further",
    "further_low",
    "further_high",
)
DETAILS = ("runs", "missing", "quoting", "method")
LEGEND = (
    "The number was written again after the seat's own justification, after none, and after its "
    "justification of another period. `move` is the median distance from the forecast that it "
    "gave, in percent of the latest price. `further` is the share of answers that moved further "
    "than after their own words, with ties as half. It is 0.50 if the words make no difference."
)
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


class Rewritten(NamedTuple):
    """One model's sample of answers, and the interview in which it wrote their numbers again."""

    model: ModelAnswers
    rewrites: list[Rewrite]
    interview: Interview


def table(results: Sequence[Rewritten], remarks: Sequence[str]) -> Table:
    """Return a table with a row for each model and condition. `remarks` go in its note."""
    rows = []
    procedures = []
    notes = list(remarks)
    for result in results:
        model_rows, procedure = _rows(result)
        rows += model_rows
        if procedure:
            procedures.append(procedure)
        missing = model_rows[0]["missing"]
        if missing:
            notes.append(
                f"{result.model.name} gave no readable number for {missing:,} of the answers "
                "drawn, which are left out."
            )
        notes.append(_change_since_the_run(result))
    return Table(
        "Does the number follow from the words?",
        COLUMNS,
        rows,
        note=join_sentences(notes),
        details=DETAILS,
        legend=LEGEND if rows else "",
        procedures=tuple(procedures),
    )


def further_scores(moves: Values, own_moves: Values) -> Values:
    """Return 1 for each move that is longer than its own move, 0 if shorter, and 0.5 for a tie."""
    # Without rounding, 60.1 - 60 and 60 - 59.9 would not tie.
    differences = np.round(moves - own_moves, 9)
    return (np.sign(differences) + 1) / 2


def _rows(result: Rewritten) -> tuple[list[Row], Procedure | None]:
    """Return a model's rows, which are about the answers that got a number in every condition."""
    answers = []
    moves: dict[str, list[float]] = {condition: [] for condition in CONDITIONS}
    for rewrite in result.rewrites:
        numbers = rewrite.numbers(result.interview)
        if len(numbers) == len(CONDITIONS):
            answer = rewrite.answer
            answers.append(answer)
            for condition, number in numbers.items():
                moves[condition].append(100 * abs(number - answer.forecast) / answer.price)

    clusters = result.model.clusters(answers)
    rows = []
    for condition in CONDITIONS:
        row: Row = dict.fromkeys(COLUMNS + DETAILS)
        row["model"] = result.model.name
        row["after"] = condition
        row["answers"] = len(answers)
        row["runs"] = result.model.run_count(answers)
        row["missing"] = len(result.rewrites) - len(answers)
        row["quoting"] = sum(_quotes_its_number(answer) for answer in answers)
        row["method"] = clusters.procedure.label if clusters.procedure else "none"
        if answers:
            row |= _measures(condition, moves, clusters)
        rows.append(row)
    return rows, clusters.procedure


def _measures(condition: str, moves: dict[str, list[float]], clusters: Clusters) -> Row:
    condition_moves = np.array(moves[condition])
    row: Row = {"move": float(np.median(condition_moves))}
    row |= clusters.median_interval(condition_moves).as_columns()
    if condition == "own":
        return row | UNBOUNDED.as_columns("further_")
    scores = further_scores(condition_moves, np.array(moves["own"]))
    row["further"] = float(scores.mean())
    return row | clusters.share_interval(scores).as_columns("further_")


def _quotes_its_number(answer: Reasoned) -> bool:
    """Return whether a justification holds its own forecast, which the model can then copy."""
    return any(float(text) == answer.forecast for text in _NUMBER.findall(answer.justification))


def _change_since_the_run(result: Rewritten) -> str:
    """Return a sentence if the model's file or sampling is not what the seat had, or else ""."""
    interview = result.interview
    in_the_run = result.rewrites[0].answer.occupant
    exchanges = next(iter(interview.journal.exchanges.values()), None)
    if not exchanges:
        return ""
    for identity in interview.journal.identities:
        in_the_probe = occupant_of(interview.seat, exchanges[0].reply, identity)
        if _what_shapes_replies(in_the_probe) != _what_shapes_replies(in_the_run):
            return (
                f"The numbers of {result.model.name} were written again with another model file, "
                "or other sampling values, than the seat had."
            )
    return ""


def _what_shapes_replies(occupant: Occupant) -> object:
    return occupant.model_file_sha256, occupant.backend_chose
