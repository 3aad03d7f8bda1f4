"""Measures how far the rewritten numbers moved, and makes the table of that."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.inference.clustered import Clusters, Values
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.probes.interview import Interview
from market.probes.reasons.answers import (
    MIN_ANSWERS,
    TOO_FEW_PERIODS,
    ModelAnswers,
    Reasoned,
    notes_on_nulls,
)
from market.probes.reasons.rewriting import CONDITIONS, Rewrite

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
DETAILS = ("runs", "missing", "quoting", "same_file", "method", "reason")
LEGEND = (
    "For a random sample of answers, the number was written again after the seat's own "
    "justification, after none, and after its justification of another period. `move` is the "
    "median distance from the forecast that it gave, in percent of the latest price. `further` is "
    "the share of answers that moved further than after their own words, with ties as half. It is "
    "0.50 if the words make no difference."
)
TOO_FEW_NUMBERS = f"fewer than {MIN_ANSWERS} answers got a readable number all three times"
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")


class Rewritten(NamedTuple):
    """One model's sample of answers, and the interview in which it wrote their numbers again."""

    model: ModelAnswers
    rewrites: Sequence[Rewrite] = ()
    interview: Interview | None = None
    obstacle: str = ""
    """Why there is no interview, if there is none."""


def table(results: Sequence[Rewritten]) -> Table:
    """Return a table with a row for each model and condition."""
    rows = []
    procedures = []
    notes = []
    for result in results:
        model_rows, procedure = _rows(result)
        rows += model_rows
        if procedure:
            procedures.append(procedure)
        notes += _cautions(result, model_rows[0])
    note = join_sentences(notes + notes_on_nulls(rows))
    title = "Does the number follow from the words?"
    return Table(title, COLUMNS, rows, note, DETAILS, LEGEND, tuple(procedures))


def measures(moves: Values, own_moves: Values | None, clusters: Clusters) -> Row:
    """Return the median of some moves, and the share that are longer than `own_moves`."""
    row: Row = {"move": float(np.median(moves)), **clusters.median_interval(moves).as_columns()}
    if own_moves is None:
        return row
    # Without rounding, 60.1 - 60 and 60 - 59.9 would not tie.
    differences = np.round(moves - own_moves, 9)
    scores = (np.sign(differences) + 1) / 2
    row["further"] = float(scores.mean())
    return row | clusters.share_interval(scores).as_columns("further_")


def _rows(result: Rewritten) -> tuple[list[Row], Procedure | None]:
    """Return a model's rows, which are about the answers that got a number in every condition."""
    shared: Row = dict.fromkeys(COLUMNS + DETAILS) | {"model": result.model.name, "method": "none"}
    if not result.interview:
        return _same_rows(shared | {"reason": result.obstacle}), None

    answers, moves = _moves(result.rewrites, result.interview)
    shared["answers"] = len(answers)
    shared["runs"] = result.model.run_count(answers)
    shared["missing"] = len(result.rewrites) - len(answers)
    shared["quoting"] = sum(_quotes_its_number(answer) for answer in answers)
    file_hashes = {identity.get("sha256") for identity in result.interview.journal.identities}
    shared["same_file"] = file_hashes == {result.model.occupant.model_file_sha256}
    if len(answers) < MIN_ANSWERS:
        return _same_rows(shared | {"reason": TOO_FEW_NUMBERS}), None

    clusters = result.model.clusters(answers)
    if clusters.procedure:
        shared["method"] = clusters.procedure.label
    else:
        shared["reason"] = TOO_FEW_PERIODS
    rows = _same_rows(shared)
    for row in rows:
        own_moves = None if row["after"] == "own" else moves["own"]
        row |= measures(moves[row["after"]], own_moves, clusters)
    return rows, clusters.procedure


def _same_rows(shared: Row) -> list[Row]:
    return [shared | {"after": condition} for condition in CONDITIONS]


def _moves(
    rewrites: Sequence[Rewrite], interview: Interview
) -> tuple[list[Reasoned], dict[str, Values]]:
    """Return the answers that got all their numbers, and how far they moved in each condition."""
    answers = []
    moves: dict[str, list[float]] = {condition: [] for condition in CONDITIONS}
    for rewrite in rewrites:
        numbers = rewrite.numbers(interview)
        if len(numbers) == len(CONDITIONS):
            answer = rewrite.answer
            answers.append(answer)
            for condition, number in numbers.items():
                moves[condition].append(100 * abs(number - answer.forecast) / answer.price)
    return answers, {condition: np.array(moves[condition]) for condition in CONDITIONS}


def _quotes_its_number(answer: Reasoned) -> bool:
    """Return whether a justification holds its own forecast, which the model can then copy."""
    return any(float(text) == answer.forecast for text in _NUMBER.findall(answer.justification))


def _cautions(result: Rewritten, row: Row) -> list[str]:
    """Return what a reader must know to take a model's rows for what they are."""
    name = result.model.name
    cautions = []
    if row["missing"]:
        cautions.append(f"Left out for {name}: {row['missing']:,} with an unreadable number.")
    if row["quoting"]:
        cautions.append(
            f"In {row['quoting']:,} of the answers of {name}, the words hold the very number, "
            "which it can copy."
        )
    if row["same_file"] is False:
        cautions.append(f"The file of {name} is not the one that played: its checksum differs.")
    if any(rewrite.has_thinking for rewrite in result.rewrites):
        cautions.append(f"{name} kept its thinking each time, which may have settled the number.")
    return cautions
