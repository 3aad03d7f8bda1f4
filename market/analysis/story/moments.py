"""What happened in a run, period by period, as far as it could be known at the time."""

import re
from typing import Literal, NamedTuple

from market.analysis.story.facts import Bubble, Shock, bubbles_of, cap_hits, instigators, shocks
from market.record.state import RunState
from market.text import one_line, seats_listed

Kind = Literal["start", "cap", "peak", "crash", "shock", "news"]
SIGNS: dict[Kind, str] = {
    "start": "▲",
    "cap": "!",
    "peak": "◆",
    "crash": "▼",
    "shock": "↕",
    "news": "i",
}
_ONLY_A_NUMBER = re.compile(r"\S*(id|seat|subject|agent|player)\S* \d+", re.I)


class Moment(NamedTuple):
    period: int
    kind: Kind
    words: str

    @property
    def sign(self) -> str:
        return SIGNS[self.kind]

    @property
    def is_from_outside(self) -> bool:
        return self.kind in ("shock", "news")


def moments_of(state: RunState, cleared: int, up_to: int | None = None) -> list[Moment]:
    """Those known after `cleared` periods that fall in the first `up_to`.

    A start is known once the price has made a bubble, and a peak once it has turned.
    """
    moments = [_from_outside(shock) for shock in shocks(state.settings, cleared)]
    for bubble in bubbles_of(state, cleared):
        moments.append(Moment(bubble.start, "start", _start(state, bubble)))
        top = state.prices[bubble.peak - 1]
        if bubble.peak < cleared:
            times = top / state.settings.economy_in(bubble.peak).fundamental
            words = f"the peak, {top:.2f}, is {times:.1f} times the fundamental."
            moments.append(Moment(bubble.peak, "peak", words))
        if bubble.crash:
            words = f"the crash, to {state.prices[bubble.crash - 1]:.2f} from {top:.2f}."
            moments.append(Moment(bubble.crash, "crash", words))
    for period, seats in cap_hits(state, cleared).items():
        verb = "runs" if len(seats) == 1 else "run"
        cap = "" if state.imported else f" of {state.settings_in(period).cap:g}"
        moments.append(Moment(period, "cap", f"{seats_listed(seats)} {verb} into the cap{cap}."))
    moments = [moment for moment in moments if up_to is None or moment.period <= up_to]
    return sorted(moments, key=lambda moment: moment.period)


def _start(state: RunState, bubble: Bubble) -> str:
    leaders = instigators(state, bubble)
    if not leaders or leaders.are_everyone:
        return "a bubble begins."
    return f"a bubble begins. {seats_listed(leaders.seats, 6).capitalize()} forecast highest."


def _from_outside(shock: Shock) -> Moment:
    change = change_in_words(shock)
    sentences = [f"{change}."] if change else []
    news = [event for event in shock.events if event.news]
    for event in news:
        whom = f" to {seats_listed(event.seats)}" if event.seats else ""
        sentences.append(f"{'News' if sentences else 'news'}{whom}: {one_line(event.news)}")
    return Moment(shock.period, "news" if news else "shock", " ".join(sentences))


def change_in_words(shock: Shock) -> str:
    """Such as `dividend 6, fundamental 60 to 120`. Empty for mere news."""
    terms: dict[str, float] = {}
    for event in shock.events:
        terms |= event.terms
    changes = []
    if "interest" in terms:
        changes.append(f"interest {100 * terms['interest']:.12g}%")
    if "dividend" in terms:
        changes.append(f"dividend {terms['dividend']:.12g}")
    before, after = f"{shock.fundamental_before:g}", f"{shock.fundamental_after:g}"
    if before != after:
        changes.append(f"fundamental {before} to {after}")
    elif terms:
        changes.append(f"fundamental still {after}")
    return ", ".join(changes)


def telling_name(label: str) -> str:
    """Empty for a name such as `agent_id 0`, which says no more than the seat's number."""
    return "" if _ONLY_A_NUMBER.fullmatch(label) else label
