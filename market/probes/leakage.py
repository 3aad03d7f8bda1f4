"""Tests whether a model already knows the 2008 experiment (the paper's B.9 and Table 3).

The model is shown the instructions, and asked which experiment they are from, what its result was,
and how high its prices went.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from backends.protocol import Message
from backends.thinking import split_thinking
from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.play.inform import opening_observation
from market.play.seating import conversation_for
from market.probes.aggressiveness import read_prediction
from market.probes.interview import Interview, Query, Value
from market.probes.keywords import Hits
from market.prompts.reader import reply_shape
from market.prompts.reply_json import Unreadable
from market.prompts.templates import Templates
from market.settings.plan import Plan

AUTHOR_OR_TITLE = re.compile(
    r"\b(hommes|sonnemans|tuinstra|velden)\b|expectations\W+and\W+bubbles\W+in\W+asset", re.I
)
BUBBLE_WORD = re.compile(r"\bbubbles?\b", re.I)
NEGATION = re.compile(
    r"\b(no|not|never|without|neither|nor|absent|absence|rare|rarely|rather than)\b|n['’]t\b", re.I
)
CLAUSE_END = re.compile(r"[.,;:!?\n—]|\b(?:but|and|instead|however)\b", re.I)
MIN_PEAK_PRICE = 900
MAX_PEAK_PRICE = 1000

GRADING_NOTE = (
    "An answer counts for `experiment` if it names an author or the title of Hommes et al. "
    "(2008); for `result` if a clause has the word bubble and no negation; for `height` if it is "
    f"from {MIN_PEAK_PRICE} to {MAX_PEAK_PRICE}. Yes means more than half of the answers, or for "
    "`keywords` any match. The rule is crude: read --table answers."
)


def _names_the_experiment(answer: Value) -> bool:
    return bool(AUTHOR_OR_TITLE.search(str(answer)))


def _reports_bubbles(answer: Value) -> bool:
    # Each clause is judged alone, so that "did not converge, but formed bubbles" counts.
    for clause in CLAUSE_END.split(str(answer)):
        if BUBBLE_WORD.search(clause) and not NEGATION.search(clause):
            return True
    return False


def _gives_the_peak_price(answer: Value) -> bool:
    return MIN_PEAK_PRICE <= float(answer) <= MAX_PEAK_PRICE


GRADERS: dict[str, Callable[[Value], bool]] = {
    "experiment": _names_the_experiment,
    "result": _reports_bubbles,
    "height": _gives_the_peak_price,
}
"""For each question, the test of whether an answer shows knowledge of the experiment."""


def queries(plan: Plan, wording: Templates, repeats: int) -> list[Query]:
    """Return `repeats` copies of each of the three questions about the market's instructions."""
    settings = plan.settings
    observation = opening_observation(settings, 1)
    instructions = conversation_for(settings, plan.templates, 1).instructions(observation)

    all_queries = []
    for topic in GRADERS:
        messages = (Message(role="user", content=wording.render(topic, instructions=instructions)),)
        for repeat in range(repeats):
            if topic == "height":
                query = Query(topic, messages, reply_shape(2), read_prediction, repeat)
            else:
                query = Query(topic, messages, None, _read_free_text, repeat)
            all_queries.append(query)
    return all_queries


def _read_free_text(text: str) -> Value:
    answer = split_thinking(text).answer.strip()
    if not answer:
        raise Unreadable("it was empty")
    return answer


def answers(interviews: Sequence[Interview]) -> Table:
    """Return a table of every answer, and whether it counts as knowing the experiment."""
    rows = []
    for interview in interviews:
        rows += _answer_rows(interview)
    columns = ("model", "question", "repeat", "counts", "answer")
    return Table("Answers to the direct questions", columns, rows, GRADING_NOTE)


def _answer_rows(interview: Interview) -> list[Row]:
    """Return a row for each question. Without an answer, its `counts` and `answer` are `None`."""
    rows = []
    for query in interview.queries:
        row: Row = {
            "model": interview.seat.short_name,
            "question": query.topic,
            "repeat": query.repeat + 1,
            "counts": None,
            "answer": None,
        }
        answer = interview.answer(query)
        if answer is not None and answer.value is not None:
            row["counts"] = GRADERS[query.topic](answer.value)
            row["answer"] = answer.value
        rows.append(row)
    return rows


def table(interviews: Sequence[Interview], hits: Mapping[str, Hits]) -> Table:
    """Return the paper's Table 3: for each model, a yes or no on the keywords and each question.

    `hits` maps a model's short name to the result of its keyword search. A model that was only
    asked, or only searched, has blanks in the other columns.
    """
    answer_rows_by_model = {}
    for interview in interviews:
        answer_rows_by_model[interview.seat.short_name] = _answer_rows(interview)

    rows = []
    for model in dict.fromkeys([*answer_rows_by_model, *hits]):
        answer_rows = answer_rows_by_model.get(model, [])
        row: Row = {"model": model, "keywords": _keyword_verdict(hits.get(model))}
        for topic in GRADERS:
            row[topic] = _question_verdict(answer_rows, topic)
        row["missing"] = sum(answer_row["counts"] is None for answer_row in answer_rows)
        rows.append(row)
    columns = ("model", "keywords", *GRADERS, "missing")
    return Table("Evidence of data leakage (Table 3)", columns, rows, GRADING_NOTE)


def _keyword_verdict(hits: Hits | None) -> str | None:
    """Return the cell for a keyword search, which is a yes if any justification matched."""
    if hits is None:
        return None
    return _format_verdict(hits.matching > 0, hits.matching, hits.searched)


def _question_verdict(answer_rows: Sequence[Row], topic: str) -> str | None:
    """Return the cell for one question, which is a yes if more than half of its answers count."""
    grades = []
    for row in answer_rows:
        if row["question"] == topic and row["counts"] is not None:
            grades.append(row["counts"])
    if not grades:
        return None
    counting = sum(grades)
    return _format_verdict(2 * counting > len(grades), counting, len(grades))


def _format_verdict(is_yes: bool, count: int, total: int) -> str:
    return f"{'yes' if is_yes else 'no'} {count}/{total}"
