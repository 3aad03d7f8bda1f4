"""Sentences for the Methods that say what `talk` and `notes` mean."""

from collections.abc import Iterable

from market.prompts.talk import MAX_MESSAGE_CHARACTERS, MAX_MESSAGES_READ, MAX_NOTES_CHARACTERS
from market.record.spans import Occupant

MESSAGES = (
    f"A seat with talk could post a message of up to {MAX_MESSAGE_CHARACTERS} characters with each "
    "{answer}, which other such seats read in the next period, quoted under its seat number."
)
REACH = {
    "all": (
        f"With talk all, a seat read the others' messages, or a seeded draw of {MAX_MESSAGES_READ} "
        "if there were more."
    ),
    "neighbours": (
        "With talk neighbours, messages passed only to the nearest talking seat on each side, in a "
        "ring."
    ),
}
NOTES = (
    f"A seat with notes could write up to {MAX_NOTES_CHARACTERS} characters, which it alone was "
    "shown in the next period."
)


def talk_sentences(occupants: Iterable[Occupant], answer_name: str = "forecast") -> list[str]:
    """Explain each of these settings that some occupant had."""
    in_use = {pair for occupant in set(occupants) for pair in occupant.settings}
    sentences = [sentence for talk, sentence in REACH.items() if ("talk", talk) in in_use]
    if sentences:
        sentences.insert(0, MESSAGES.format(answer=answer_name))
    if ("notes", "True") in in_use:
        sentences.append(NOTES)
    return sentences
