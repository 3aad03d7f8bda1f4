"""Marks, which say that a forecast is not quite the one that its seat gave.

    capped      the seat's last attempt was still above the cap, so the cap was taken
    repeated    the seat gave no usable answer, so its previous forecast was taken
    clipped     the forecast was outside the range from 0 to the cap, and was moved into it
    filled      the seat's person did not answer in time, so a fill-in was taken. It earns nothing

A mark is stored as a field. Exports also put it before the justification, as in `[capped] ...`.
"""

from typing import Literal, get_args

Mark = Literal["capped", "repeated", "clipped", "filled"]
MARKS: tuple[Mark, ...] = get_args(Mark)


def mark_in_words(mark: Mark) -> str:
    """Say what the market did, as in `capped by the market`."""
    return "filled in by the market" if mark == "filled" else f"{mark} by the market"


def with_mark_in_front(mark: Mark | None, justification: str) -> str:
    if not mark:
        return justification
    return f"[{mark}] {justification}".strip()


def without_mark_in_front(mark: Mark | None, text: str) -> str:
    """Undo `with_mark_in_front`."""
    if not mark:
        return text
    return text.removeprefix(f"[{mark}]").strip()


def mark_in_front_of(text: str) -> Mark | None:
    """Return the mark with which `text` starts, if any.

    Use it only for files that have no field for marks, since a seat can write the same words.
    """
    for mark in MARKS:
        if text.startswith(f"[{mark}]"):
            return mark
    return None
