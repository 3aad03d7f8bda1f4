"""Lists each answer with what both tests made of it, so that a reader can check them."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.probes.reasons.agreement import DIRECTIONS, Sample, Stated, bears_out
from market.probes.reasons.answers import Reasoned
from market.probes.reasons.movement import Rewritten
from market.probes.reasons.rewriting import CONDITIONS

COLUMNS = ("period", "seat", "price", "forecast", "stated", "agrees", *CONDITIONS, "justification")
DETAILS = ("model", "group", "run", "source", "other_period", "other_justification")
LEGEND = (
    "`price` is the latest that the seat had seen. `own`, `none` and `other` are the numbers that "
    "were written again. CSV and JSON also have the model, the run and the borrowed words."
)


def table(samples: Sequence[Sample], stated: Stated, results: Sequence[Rewritten]) -> Table:
    """Return a row for each answer that came into either test. Both lists go model by model."""
    rows = []
    for sample, result in zip(samples, results, strict=True):
        row_by_answer = {}
        for answer in sample.answers:
            row_by_answer[answer] = _row(sample.model.name, answer) | _direction(answer, stated)
        for rewrite in result.rewrites:
            assert result.interview
            row = row_by_answer.setdefault(rewrite.answer, _row(sample.model.name, rewrite.answer))
            row |= rewrite.numbers(result.interview)
            row["other_period"] = rewrite.other.period
            row["other_justification"] = rewrite.other.justification
        for answer in sorted(row_by_answer, key=lambda answer: answer.place):
            rows.append(row_by_answer[answer])
    note = f"Directions are {stated.source}."
    return Table("Each answer and its reasons", COLUMNS, rows, note, DETAILS, LEGEND)


def _row(model_name: str, answer: Reasoned) -> Row:
    row: Row = dict.fromkeys(COLUMNS + DETAILS)
    row["model"] = model_name
    for column in ("group", "run", "period", "seat", "price", "forecast", "justification"):
        row[column] = getattr(answer, column)
    return row


def _direction(answer: Reasoned, stated: Stated) -> Row:
    label = stated.labels[answer.justification]
    agrees = bears_out(answer, label) if label in DIRECTIONS else None
    return {"stated": label, "agrees": agrees, "source": stated.source}
