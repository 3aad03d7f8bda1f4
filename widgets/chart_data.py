"""What a chart is asked to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Point = tuple[float, float]
"""A period and a value. A value of NaN breaks a line."""
Style = Literal["line", "shaded line", "dots", "signs", "level", "moment"]
Item = TypeVar("Item")

BREAK: Point = (1, float("nan"))


@dataclass(frozen=True)
class Series:
    """Points in one colour.

    A `level` is a dotted line that holds each point's value until the next point. A `moment` is an
    upright line at each point's period. `signs` are single characters, which are moved aside where
    they would cover the shaded line.
    """

    points: tuple[Point, ...]
    colour: str
    style: Style = "line"
    sign: str = "·"
    labelled: bool = False
    """Whether a level's last value is written on the axis."""


@dataclass(frozen=True)
class ChartData:
    """Later series are drawn over earlier ones."""

    series: tuple[Series, ...]
    periods: int
    low: float
    high: float
    log: bool = False


def bundle(paths: Sequence[Sequence[float]], colour: str) -> Series:
    """Several price paths as one series, so that their lines merge where they cross."""
    points: list[Point] = []
    for path in paths:
        points += [*enumerate(path, 1), BREAK]
    return Series(tuple(points), colour)


def evenly_chosen(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` of the items, spread over the whole sequence."""
    if len(items) <= most:
        return list(items)
    return [items[index * len(items) // most] for index in range(most)]
