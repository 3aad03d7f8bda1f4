"""`[far]` in front of a stand-in's justification: how exports, and older run files, say `far`."""

from market.seats.stand_in.names import is_stand_in

PREFIX = "[far] "


def with_far_in_front(far: bool, justification: str) -> str:
    return PREFIX + justification if far else justification


def split_far(model: str, text: str) -> tuple[bool, str]:
    """Undoes `with_far_in_front`. Any seat but a stand-in wrote such words itself."""
    if is_stand_in(model) and text.startswith(PREFIX):
        return True, text.removeprefix(PREFIX)
    return False, text
