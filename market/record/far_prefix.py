"""Writes and reads the `[far]` in front of a stand-in's justification.

A forecast is far if the stand-in made it in a situation unlike any that it learned from. An
`Attempt` has a field for that. Exports, imported periods and older run files have this prefix.
"""

from market.seats.stand_in.names import is_stand_in

FAR_PREFIX = "[far] "


def with_far_in_front(far: bool, justification: str) -> str:
    return FAR_PREFIX + justification if far else justification


def split_far(model: str, text: str) -> tuple[bool, str]:
    """Return whether `text` has the prefix, and the text without it.

    Only a stand-in's prefix counts. If any other seat's text starts so, the seat wrote it.
    """
    if is_stand_in(model) and text.startswith(FAR_PREFIX):
        return True, text.removeprefix(FAR_PREFIX)
    return False, text
