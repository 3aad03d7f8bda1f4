"""What a person in a class sees of `talk`. It is their seat's inbox, just as a model would get."""

from collections.abc import Mapping

from market.classroom.history import History
from market.classroom.views import Block, MessageItem, TalkView
from market.prompts.talk import MAX_MESSAGE_CHARACTERS
from market.record.state import RunState
from market.settings.market import MarketSettings

_RULES = (
    "Where the page has a field for it, you may send a message of up to {limit} characters "
    "with your forecast. Others read it in the next period, under the number of your seat and "
    "without your name, and you read theirs. A message is only what someone chose to say, and "
    "may be wrong. Messages are kept with the results, so write nothing personal."
)
TALK_TEXTS = {
    "talk-title": "Messages",
    "talk-rules": _RULES,
    "trading-talk-rules": _RULES.replace("your forecast", "your answer"),
}


def talk_instructions(settings: MarketSettings, texts: Mapping[str, str]) -> list[Block]:
    """Return the paragraph on messages, or nothing if no person's seat talks."""
    if set(settings.talking_seats).isdisjoint(settings.human_seats):
        return []
    rules = texts["talk-rules"].replace("{limit}", str(MAX_MESSAGE_CHARACTERS))
    return [Block(kind="heading", text=texts["talk-title"]), Block(kind="paragraph", text=rules)]


def talk_view(state: RunState, seat: int, history: History, is_unsaved: bool) -> TalkView | None:
    """Return what the person reads in the current period, or `None` if their seat does not talk.

    `is_unsaved` says that their answer has not reached the disk, and so is not shown as taken.
    """
    voice = state.settings.voice(seat)
    if voice.talk == "off" or state.finished:
        return None
    period = state.period
    inbox = state.talk.inbox(period, seat, voice)
    has_answered = period in history.answered and not is_unsaved
    return TalkView(
        reach=voice.talk,
        seat=seat,
        max_length=MAX_MESSAGE_CHARACTERS,
        messages=[MessageItem(seat=post.seat, text=post.text) for post in inbox.messages],
        sent=state.talk.said(period, seat).message if has_answered else "",
    )
