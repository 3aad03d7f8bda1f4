"""A summary of what happened in a run, in plain words."""

from market.analysis.story.facts import Shock, shocks
from market.analysis.story.moments import change_in_words
from market.analysis.story.narrator import narrator_of
from market.analysis.story.parent import difference_from_parent
from market.record.state import RunState
from market.text import counted, seats_listed

MAX_SHOCKS_TOLD = 3


def summarise(state: RunState) -> str:
    """Return a paragraph on the run. A fork gets one on how it differs from its parent first."""
    if not state.prices:
        return "No period has been played."
    sentences = []
    if not state.finished:
        sentences.append(f"After {len(state.prices)} of {state.settings.periods} periods:")
    narrator = narrator_of(state)
    sentences += narrator.about_prices(state)
    sentences += _about_shocks(state)
    sentences += narrator.about_seats(state)

    summary = " ".join(sentences)
    against_parent = difference_from_parent(state)
    if against_parent:
        return f"{against_parent}\n\n{summary}"
    return summary


def ranking(state: RunState) -> list[tuple[int, float]]:
    """Return each seat's number with its score, the best first. See `Narrator.score`."""
    score = narrator_of(state).score
    scores = [(number, score(state, number, len(state.prices))) for number in state.seats]
    return sorted(scores, key=lambda number_and_score: -number_and_score[1])


def occupants_in_words(state: RunState, number: int) -> str:
    """Say who held a seat. If it changed hands, each occupant gets its periods and its score."""
    return narrator_of(state).occupants_in_words(state, number)


def _about_shocks(state: RunState) -> list[str]:
    all_shocks = shocks(state.settings, len(state.prices))
    sentences = []
    for shock in all_shocks[:MAX_SHOCKS_TOLD]:
        change = change_in_words(state, shock)
        news = _news_in_words(shock)
        if change:
            sentences.append(f"In period {shock.period} came a shock ({change}), and {news}.")
        else:
            sentences.append(f"In period {shock.period} {news}.")
    untold = len(all_shocks) - MAX_SHOCKS_TOLD
    if untold > 0:
        sentences.append(f"Events followed in {counted(untold, 'more period')}.")
    return sentences


def _news_in_words(shock: Shock) -> str:
    """Say which seats were sent news with a shock."""
    news_events = [event for event in shock.events if event.news]
    if not news_events:
        return "no news was sent"
    readers: set[int] = set()
    for event in news_events:
        if event.seats is None:
            return "all seats were sent news"
        readers.update(event.seats)
    return f"news went to {seats_listed(sorted(readers))}"
