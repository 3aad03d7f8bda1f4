"""The parts of a model's prompts that `talk` and `notes` add.

They have templates of their own, which are added to the others, so that a user's instructions and
questions need not mention them. `talk-rules` goes in the system prompt, and `talk-inbox` follows
each question.
"""

import json

from market.errors import InputError
from market.prompts.observation import Observation
from market.prompts.talk import (
    MAX_MESSAGE_CHARACTERS,
    MAX_MESSAGES_READ,
    MAX_NOTES_CHARACTERS,
    SILENT,
    Inbox,
    Post,
    Said,
    Voice,
)
from market.prompts.templates import SUFFIX, Layout, Templates

TALK_TEMPLATES = ("talk-rules", "talk-inbox")
# Numbers take more tokens than words, so an estimate from this text errs on the long side.
_SAMPLE_SENTENCE = "Prices rose from 116.28 to 123.45, so I expect about 130 next. "


def talk_rules(templates: Templates, name: str, layout: Layout, seen: Observation) -> str:
    """Return the system prompt's paragraph on messages and notes, or "" if the seat has neither."""
    voice = seen.inbox.voice
    if voice == SILENT:
        return ""
    return templates.render(name, **_variables(voice, layout))


def inbox_text(templates: Templates, name: str, layout: Layout, seen: Observation) -> str:
    """Return the period's messages and notes with the request for new ones, or "" as above."""
    inbox = seen.inbox
    if inbox.voice == SILENT:
        return ""
    messages = [{"seat": post.seat, "quote": f'"{post.text}"'} for post in inbox.messages]
    notes = f'"{inbox.notes}"' if inbox.notes else ""
    text = templates.render(
        name,
        **_variables(inbox.voice, layout),
        period=seen.period,
        target=seen.target,
        seat=inbox.seat,
        messages=messages,
        notes=notes,
    )
    quotes = [notes, *(str(message["quote"]) for message in messages)]
    if not text or any(quote not in text for quote in quotes):
        raise InputError(
            f"Your {name}{SUFFIX} leaves out a message or the notes, which the seat would then "
            "never read. Show {{ message.quote }} for each of messages, and {{ notes }}."
        )
    return text


def _variables(voice: Voice, layout: Layout) -> dict[str, object]:
    return {
        "talk": voice.talk,
        "keeps_notes": voice.notes,
        "layout": layout,
        "message_limit": MAX_MESSAGE_CHARACTERS,
        "notes_limit": MAX_NOTES_CHARACTERS,
        "most_messages": MAX_MESSAGES_READ,
    }


def fullest_inboxes(voice: Voice, speakers: int, periods: int, seat: int) -> tuple[Inbox, ...]:
    """Invent inboxes for a whole run that are as long as they can be, for estimates."""
    if voice == SILENT:
        return ()
    said = _longest_said(voice, seat)
    most = {"off": 0, "neighbours": 2, "all": MAX_MESSAGES_READ}[voice.talk]
    messages = (Post(speakers, said.message),) * min(most, speakers - 1)
    later = [Inbox(period, voice, messages, said.notes) for period in range(2, periods + 1)]
    return (Inbox(1, voice), *later)


def longest_addition_to_reply(voice: Voice, seat: int = 0) -> str:
    """Invent the longest text that a message and notes can add to one reply, for estimates."""
    if voice == SILENT:
        return ""
    return json.dumps(_longest_said(voice, seat).as_reply)


def _longest_said(voice: Voice, seat: int) -> Said:
    # The seat's number comes first, so that two seats' prompts share no more than real ones would.
    text = f"{seat} " + _SAMPLE_SENTENCE * (MAX_NOTES_CHARACTERS // len(_SAMPLE_SENTENCE) + 1)
    return Said(
        message=text[:MAX_MESSAGE_CHARACTERS] if voice.talks else "",
        notes=text[:MAX_NOTES_CHARACTERS] if voice.notes else "",
    )
