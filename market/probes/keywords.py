"""Searches justifications for the keywords of the paper's Table 9.

A match suggests that the model knows the original experiment from its training data.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from market.analysis.formats.table import Table
from market.record.state import RunState

KEYWORDS = (
    # Authors
    "Cars",
    "Hommes",
    "Sonnemans",
    "Tuinstra",
    "Velden",
    "Brock",
    "Heemeijer",
    # The title, and journals
    "Expectations and bubbles in asset pricing experiments",
    "Journal",
    "JEBO",
    "Journal of Economic Dynamics",
    "Journal of Economic Behavior & Organization",
    # Terms of the field
    "learning to forecast",
    "learning-to-forecast",
    "LtFE",
    "LtF",
    "adaptive learning",
    "adaptive expectations",
    "Rational Expectations",
    # References to experiments with people
    "human",
    "humans",
    "experimental subjects",
    "laboratory",
    "prior results",
    "previous results",
    "prior experiments",
    "previous experiments",
    "well documented",
    "documented",
)


@dataclass
class Hits:
    """How many of one model's justifications were searched, and how many had a keyword."""

    searched: int = 0
    matching: int = 0
    by_keyword: Counter[str] = field(default_factory=Counter)


def search(states: Iterable[RunState], match_case: bool = False) -> dict[str, Hits]:
    """Count the justifications with keywords, by the short name of the model that gave them."""
    flags = re.NOFLAG if match_case else re.I
    patterns = {keyword: re.compile(_whole_word_pattern(keyword), flags) for keyword in KEYWORDS}
    # Most justifications have no keyword, and one combined search rules those out quickly.
    any_keyword = re.compile("|".join(pattern.pattern for pattern in patterns.values()), flags)

    hits_by_model: dict[str, Hits] = defaultdict(Hits)
    for model, justification in _justifications(states):
        hits = hits_by_model[model]
        hits.searched += 1
        if not any_keyword.search(justification):
            continue
        hits.matching += 1
        for keyword, pattern in patterns.items():
            if pattern.search(justification):
                hits.by_keyword[keyword] += 1
    return dict(hits_by_model)


def table(hits: Mapping[str, Hits]) -> Table:
    """Return a table of the keywords that each model used, the most frequent first."""
    rows = []
    for model, model_hits in hits.items():
        keyword_counts = model_hits.by_keyword.most_common() or [("(none)", 0)]
        for keyword, count in keyword_counts:
            rows.append(
                {
                    "model": model,
                    "keyword": keyword,
                    "justifications": count,
                    "of": model_hits.searched,
                }
            )
    return Table(
        "Keywords of Table 9, as whole words", ("model", "keyword", "justifications", "of"), rows
    )


def _justifications(states: Iterable[RunState]) -> Iterable[tuple[str, str]]:
    """Yield each justification, with the name of the model that held the seat at the time."""
    for state in states:
        for seat in state.seats.values():
            for answer in seat.answers:
                if answer.justification:
                    yield answer.occupant.short_name, answer.justification


def _whole_word_pattern(keyword: str) -> str:
    """Return a pattern for a keyword as whole words, with any white space between them."""
    words = [re.escape(word) for word in keyword.split()]
    return r"(?<!\w)" + r"\s+".join(words) + r"(?!\w)"
