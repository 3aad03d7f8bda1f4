"""The settings of seats that can talk, and of those that can also keep notes."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field, field_validator

from market.prompts.talk import (
    MAX_MESSAGE_CHARACTERS,
    MAX_NOTES_CHARACTERS,
    SILENT,
    Talk,
    Voice,
)
from market.seats.base import SeatSettings

TALK_KEYS = ("talk", "notes")


class TalkSettings(SeatSettings):
    talk: Talk = Field(
        default="off",
        exclude_if=lambda talk: talk == "off",
        description=(
            f"Whether the seat posts a message of up to {MAX_MESSAGE_CHARACTERS} characters with "
            "each forecast, and reads those of the period before: with `all` other talking seats, "
            "or with its two `neighbours`. Rules and stand-ins cannot talk."
        ),
    )

    @field_validator("talk", mode="before")
    @classmethod
    def _tidy_talk(cls, talk: Any) -> Any:
        """Accept any capitals, the American spelling, and `none` as other treatments do."""
        if not isinstance(talk, str):
            return talk
        word = talk.strip().lower()
        return {"neighbors": "neighbours", "none": "off"}.get(word, word)


class NotesSettings(TalkSettings):
    notes: bool = Field(
        default=False,
        exclude_if=lambda notes: not notes,
        description=(
            f"Whether a model or a Python seat writes notes of up to {MAX_NOTES_CHARACTERS} "
            "characters, which it alone is shown in the next period."
        ),
    )


def voice_of(seat: SeatSettings) -> Voice:
    """Return what the seat may say. A setting that its kind cannot use counts as off."""
    if not isinstance(seat, TalkSettings):
        return SILENT
    return Voice(seat.talk, isinstance(seat, NotesSettings) and seat.notes)


def lone_talker_remarks(talking_seats: Sequence[int]) -> list[str]:
    """Return a warning if exactly one seat talks, or else nothing."""
    if len(talking_seats) != 1:
        return []
    return [
        f"Only seat {talking_seats[0]} has talk, so nobody will read its messages, and it will "
        "read none. Give talk to another seat too."
    ]
