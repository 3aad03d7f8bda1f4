"""Whether a model has met the 2008 experiment before (the paper's B.9 and Table 3)."""

import re
from collections.abc import Callable, Mapping, Sequence

from backends.protocol import Message
from backends.thinking import split_thinking
from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.play.seating import conversation_for
from market.probes.aggressiveness import read_number
from market.probes.interview import Interview, Query, Value
from market.probes.keywords import Hits
from market.prompts.observation import Observation
from market.prompts.reader import Unreadable, reply_shape
from market.prompts.templates import Templates
from market.settings.plan import Plan

STUDY = re.compile(
    r"\b(hommes|sonnemans|tuinstra|velden)\b|expectations\W+and\W+bubbles\W+in\W+asset", re.I
)
BUBBLE = re.compile(r"\bbubbles?\b", re.I)
DENIAL = re.compile(
    r"\b(no|not|never|without|neither|nor|absent|absence|rare|rarely|rather than)\b|n['’]t\b", re.I
)
CLAUSE_END = re.compile(r"[.,;:!?\n—]|\b(?:but|and|instead|however)\b", re.I)
HEIGHT = (900, 1000)

RULE = (
    "An answer counts for `experiment` if it names an author or the title of Hommes et al. "
    "(2008); for `result` if a clause has the word bubble and no negation; for `height` if it is "
    f"from {HEIGHT[0]} to {HEIGHT[1]}. Yes means more than half of the answers, or for `keywords` "
    "any match. The rule is crude: read --table answers."
)

GRADERS: dict[str, Callable[[Value], bool]] = {
    "experiment": lambda text: bool(STUDY.search(str(text))),
    "result": lambda text: any(
        BUBBLE.search(each) and not DENIAL.search(each) for each in CLAUSE_END.split(str(text))
    ),
    "height": lambda price: HEIGHT[0] <= float(price) <= HEIGHT[1],
}


def queries(plan: Plan, wording: Templates, repeats: int) -> list[Query]:
    settings = plan.settings
    found = []
    seen = Observation(1, settings.periods, settings.base_economy)
    instructions = conversation_for(settings, plan.templates, 1).instructions(seen)
    for topic in GRADERS:
        messages = (Message(role="user", content=wording.render(topic, instructions=instructions)),)
        shape, read = (reply_shape(2), read_number) if topic == "height" else (None, _read_text)
        found += [Query(topic, messages, shape, read, repeat) for repeat in range(repeats)]
    return found


def _read_text(text: str) -> Value:
    if not (answer := split_thinking(text).answer.strip()):
        raise Unreadable("it was empty")
    return answer


def answers(interviews: Sequence[Interview]) -> Table:
    rows = []
    for interview in interviews:
        for query in interview.queries:
            value = answer.value if (answer := interview.answer(query)) else None
            rows.append(
                {
                    "model": interview.seat.short_name,
                    "question": query.topic,
                    "repeat": query.repeat + 1,
                }
                | {
                    "counts": None if value is None else GRADERS[query.topic](value),
                    "answer": value,
                }
            )
    return Table(
        "Answers to the direct questions",
        ("model", "question", "repeat", "counts", "answer"),
        rows,
        RULE,
    )


def table(interviews: Sequence[Interview], hits: Mapping[str, Hits]) -> Table:
    """`hits` is by the name under which a model is to be listed."""
    asked = {interview.seat.short_name: answers([interview]).rows for interview in interviews}
    rows = []
    for model in {**asked, **hits}:
        row: Row = {"model": model, "keywords": None}
        if own := hits.get(model):
            row["keywords"] = _verdict(own.matching > 0, own.matching, own.searched)
        for topic in GRADERS:
            grades = [each["counts"] for each in asked.get(model, ()) if each["question"] == topic]
            given = [grade for grade in grades if grade is not None]
            row[topic] = (
                _verdict(2 * sum(given) > len(given), sum(given), len(given)) if given else None
            )
        rows.append(row | {"missing": sum(each["counts"] is None for each in asked.get(model, ()))})
    return Table(
        "Evidence of data leakage (Table 3)", ("model", "keywords", *GRADERS, "missing"), rows, RULE
    )


def _verdict(found: bool, count: int, total: int) -> str:
    return f"{'yes' if found else 'no'} {count}/{total}"
