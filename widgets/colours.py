"""The colours that mean something, for dark and for light themes.

A seat has the same one everywhere.
"""

from dataclasses import dataclass
from typing import Any

from textual.app import App


@dataclass(frozen=True)
class Colours:
    seats: tuple[str, ...]
    price: str
    muted: str
    faint: str
    shade: str
    good: str
    warning: str
    bad: str

    def seat(self, number: int) -> str:
        return self.seats[(number - 1) % len(self.seats)]


def _split(colours: str) -> tuple[str, ...]:
    return tuple(colours.split())


DARK = Colours(
    seats=_split(
        "#5fb0ff #ffa24d #63d68b #ff7eb6 #b79cff #4fd6d6 #e3d35b #ff7a6e #a9d15e #8fa6d9 #d9a98c "
        "#e08cf0"
    ),
    price="#ffffff",
    muted="#939bab",
    faint="#66709a",
    shade="#1c2740",
    good="#63d68b",
    warning="#f0b64d",
    bad="#ff6b6b",
)
LIGHT = Colours(
    seats=_split(
        "#0b62c4 #b35400 #157a3c #c2206f #6a3fd0 #007a80 #7a6a00 #c22e1e #4d7400 #41548c #87502f "
        "#9a25ad"
    ),
    price="#000000",
    muted="#626a78",
    faint="#969fc4",
    shade="#e2e9f7",
    good="#157a3c",
    warning="#9a5b00",
    bad="#c21e1e",
)


def colours_of(app: App[Any]) -> Colours:
    return DARK if app.current_theme.dark else LIGHT
