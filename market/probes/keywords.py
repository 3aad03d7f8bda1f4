"""The keyword search of the paper's Table 9, over the justifications in runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from market.analysis.formats.table import Table
from market.record.state import RunState

KEYWORDS = (
    *("Cars", "Hommes", "Sonnemans", "Tuinstra", "Velden", "Brock", "Heemeijer"),
    *("Expectations and bubbles in asset pricing experiments", "Journal", "JEBO"),
    *("Journal of Economic Dynamics", "Journal of Economic Behavior & Organization"),
    *("learning to forecast", "learning-to-forecast", "LtFE", "LtF"),
    *("adaptive learning", "adaptive expectations", "Rational Expectations"),
    *("human", "humans", "experimental subjects", "laboratory"),
    *("prior results", "previous results", "prior experiments", "previous experiments"),
    *("well documented", "documented"),
)


@dataclass
class Hits:
    """Counts of justifications."""

    searched: int = 0
    matching: int = 0
    by_keyword: Counter[str] = field(default_factory=Counter)


def _whole_words(keyword: str) -> str:
    return r"(?<!\w)" + r"\s+".join(map(re.escape, keyword.split())) + r"(?!\w)"


def search(states: Iterable[RunState], match_case: bool = False) -> dict[str, Hits]:
    """By the label of the model that was in the seat at the time."""
    flags = re.NOFLAG if match_case else re.I
    patterns = {keyword: re.compile(_whole_words(keyword), flags) for keyword in KEYWORDS}
    anything = re.compile("|".join(map(_whole_words, KEYWORDS)), flags)
    by_model: dict[str, Hits] = defaultdict(Hits)
    for answer in (
        answer for state in states for seat in state.seats.values() for answer in seat.answers
    ):
        if answer.justification:
            hits = by_model[answer.occupant.short_name]
            hits.searched += 1
            if anything.search(answer.justification):
                hits.matching += 1
                hits.by_keyword.update(
                    word for word, each in patterns.items() if each.search(answer.justification)
                )
    return dict(by_model)


def table(hits: Mapping[str, Hits]) -> Table:
    rows = [
        {"model": model, "keyword": keyword, "justifications": count, "of": own.searched}
        for model, own in hits.items()
        for keyword, count in own.by_keyword.most_common() or [("(none)", 0)]
    ]
    return Table(
        "Keywords of Table 9, as whole words", ("model", "keyword", "justifications", "of"), rows
    )
