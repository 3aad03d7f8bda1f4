"""The palettes for dark and light themes, which give a colour one meaning on every screen."""

from dataclasses import dataclass
from typing import Any

from textual.app import App


@dataclass(frozen=True)
class Colours:
    """A palette. Each colour is a hex string that Rich takes as a style."""

    seats: tuple[str, ...]
    price: str
    muted: str
    """For headings, axes and side remarks."""
    faint: str
    """For lines that stay in the background, such as a price path to compare with."""
    shade: str
    """The background of the area under the price line."""
    good: str
    warning: str
    bad: str
    buy: str
    """For bids, purchases and the demand curve."""
    sell: str
    volume: str

    def seat(self, number: int) -> str:
        """Return the colour of seat `number`, counted from 1. After the last, colours repeat."""
        return self.seats[(number - 1) % len(self.seats)]


DARK = Colours(
    seats=(
        "#5fb0ff",
        "#ffa24d",
        "#63d68b",
        "#ff7eb6",
        "#b79cff",
        "#4fd6d6",
        "#e3d35b",
        "#ff7a6e",
        "#a9d15e",
        "#8fa6d9",
        "#d9a98c",
        "#e08cf0",
    ),
    price="#ffffff",
    muted="#939bab",
    faint="#66709a",
    shade="#1c2740",
    good="#63d68b",
    warning="#f0b64d",
    bad="#ff6b6b",
    buy="#5fb0ff",
    sell="#ffa24d",
    volume="#8b86c9",
)
LIGHT = Colours(
    seats=(
        "#0b62c4",
        "#b35400",
        "#157a3c",
        "#c2206f",
        "#6a3fd0",
        "#007a80",
        "#7a6a00",
        "#c22e1e",
        "#4d7400",
        "#41548c",
        "#87502f",
        "#9a25ad",
    ),
    price="#000000",
    muted="#626a78",
    faint="#969fc4",
    shade="#e2e9f7",
    good="#157a3c",
    warning="#9a5b00",
    bad="#c21e1e",
    buy="#0b62c4",
    sell="#b35400",
    volume="#6f68b5",
)


def colours_of(app: App[Any]) -> Colours:
    """Return the palette for the app's current theme."""
    return DARK if app.current_theme.dark else LIGHT
