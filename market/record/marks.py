"""Marks, which say that a forecast is not quite the one that its seat gave.

A mark is a field. Exports also show it before the justification, where it used to be kept.
"""

from typing import Literal, get_args

Mark = Literal["capped", "repeated", "clipped"]
MARKS: tuple[Mark, ...] = get_args(Mark)


def with_mark_in_front(mark: Mark | None, justification: str) -> str:
    return f"[{mark}] {justification}".strip() if mark else justification


def without_mark_in_front(mark: Mark | None, text: str) -> str:
    """Undoes `with_mark_in_front`."""
    return text.removeprefix(f"[{mark}]").strip() if mark else text


def mark_in_front_of(text: str) -> Mark | None:
    """Only for files from before marks had a field, since a seat can write the same words."""
    for mark in MARKS:
        if text.startswith(f"[{mark}]"):
            return mark
    return None
