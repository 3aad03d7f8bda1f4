"""The notable moments of a run, which the console marks on its chart and tells in a line each."""

from typing import Any

from market.analysis.story.facts import Shock, shocks
from market.analysis.story.narrator import narrator_of
from market.analysis.story.words import Moment, informative_name
from market.record.state import RunState
from market.text import numbers_in_words, one_line, seats_listed

__all__ = ["Moment", "change_in_words", "informative_name", "moments_of"]


def moments_of(state: RunState, cleared: int, up_to: int | None = None) -> list[Moment]:
    """Return, in order, the moments that are known once `cleared` periods have been played.

    With `up_to`, moments after that period are left out.
    """
    moments = [_shock_moment(state, shock) for shock in shocks(state.settings, cleared)]
    moments += narrator_of(state).moments(state, cleared)
    if up_to is not None:
        moments = [moment for moment in moments if moment.period <= up_to]
    return sorted(moments, key=lambda moment: moment.period)


def _shock_moment(state: RunState, shock: Shock) -> Moment:
    sentences = []
    change = change_in_words(state, shock)
    if change:
        sentences.append(f"{change}.")

    news_events = [event for event in shock.events if event.news]
    for event in news_events:
        # The first sentence follows a colon, so it begins in lower case.
        opening = "News" if sentences else "news"
        if event.seats:
            opening += f" to {seats_listed(event.seats)}"
        sentences.append(f"{opening}: {one_line(event.news)}")
    return Moment(shock.period, "news" if news_events else "shock", " ".join(sentences))


def change_in_words(state: RunState, shock: Shock) -> str:
    """Say what a shock changed, as in `dividend 6, fundamental 60 to 120`. News changes nothing."""
    terms: dict[str, Any] = {}
    for event in shock.events:
        terms |= event.terms

    changes = []
    if "interest" in terms:
        changes.append(f"interest {100 * terms['interest']:.12g}%")
    if "dividend" in terms:
        changes.append(f"dividend {terms['dividend']:.12g}")
    if "dividends" in terms:
        changes.append(f"dividend {' or '.join(map(numbers_in_words, terms['dividends']))}")
    if "buyback" in terms:
        changes.append(f"buy-back {terms['buyback']:.12g}")
    before = narrator_of(state).fundamental_in_words(shock.fundamental_before)
    after = narrator_of(state).fundamental_in_words(shock.fundamental_after)
    if before != after:
        changes.append(f"fundamental {before} to {after}")
    elif terms:
        changes.append(f"fundamental still {after}")
    return ", ".join(changes)
