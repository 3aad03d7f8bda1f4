"""Plain data that describes a chart, whatever size it is drawn at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

Point = tuple[float, float]
"""A period and a value. A value of NaN leaves a gap in a line."""
Style = Literal[
    "line", "shaded line", "dotted line", "steps", "dots", "signs", "marks", "level", "moment"
]
Item = TypeVar("Item")

LINE_BREAK: Point = (1, float("nan"))


@dataclass(frozen=True)
class Series:
    """Points that are drawn in one colour and one style.

    - `line` joins the points, and `shaded line` also shades the area below them.
    - `dotted line` joins the points with one dot in each column.
    - `steps` joins points that differ in one coordinate at a time. A horizontal part that lies
      off the value axis is left out.
    - `dots` draws one braille dot for each point.
    - `signs` draws the character `sign` at each point, or beside it if it would cover the
      shaded line.
    - `marks` draws `sign` exactly at each point, over whatever is there.
    - `level` is a dotted horizontal line that holds each point's value until the next point.
    - `moment` is a vertical line of `sign` characters at each point's period.
    """

    points: tuple[Point, ...]
    colour: str
    style: Style = "line"
    sign: str = "·"
    labelled: bool = False
    """Whether a level's last value is written on the axis."""


@dataclass(frozen=True)
class ChartData:
    """A chart's series and the ranges of its axes. Later series are drawn over earlier ones."""

    series: tuple[Series, ...]
    periods: int
    """The horizontal axis runs from `first` to this period."""
    low: float
    high: float
    """The value axis covers at least `low` to `high`."""
    log: bool = False
    first: int = 1
    """Where the horizontal axis starts. One that counts shares in place of periods starts at 0."""
    bars: tuple[int, ...] = ()
    """A count for each period from the first, drawn as bars under the lines."""


def join_paths(paths: Sequence[Sequence[float]], colour: str) -> Series:
    """Return several price paths as one series, so that their lines merge where they cross."""
    points: list[Point] = []
    for path in paths:
        points.extend(enumerate(path, 1))
        points.append(LINE_BREAK)
    return Series(tuple(points), colour)


def sample_evenly(items: Sequence[Item], limit: int) -> list[Item]:
    """Return at most `limit` items, evenly spaced over the sequence and starting with its first."""
    if len(items) <= limit:
        return list(items)
    return [items[index * len(items) // limit] for index in range(limit)]
