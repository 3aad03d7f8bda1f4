"""What the host's screens say and show in each game."""

from collections.abc import Callable
from typing import NamedTuple

from market.analysis.formats.display import cell
from market.classroom.views import Comparison, Standing
from market.economy import GameName


class GameLook(NamedTuple):
    points: str
    """The heading of a column of points."""
    points_format: str
    points_width: int
    shows_points_in_play: bool
    """The room may see the screen, and a trader's wealth would tell it the fundamental."""
    least_top_price: float
    """Prices are drawn on a scale that reaches this, so that calm ones do not fill it."""
    fill_in: str
    """What becomes of a person who misses a deadline."""
    kept_on_leaving: str
    last_reveal: str
    about_results: str
    remark_heading: str
    remark: Callable[[Standing], str]
    """The last column of the leaderboard."""
    measures: dict[str, Callable[[Comparison], str]]
    """The columns of the table of markets, by heading."""


def _share_with_a_bubble(row: Comparison) -> str:
    return "-" if row.bubble is None else f"{row.bubble:.0%}"


LOOKS: dict[GameName, GameLook] = {
    "forecasting": GameLook(
        points="points",
        points_format=",.0f",
        points_width=6,
        shows_points_in_play=True,
        least_top_price=100.0,
        fill_in="is filled in with the latest price, and earns nothing for it",
        kept_on_leaving="keeps the points earned so far",
        last_reveal="the leaderboard, each person's rule and the paper's results",
        about_results=(
            "A rule is fitted to each seat's own forecasts, and is blank if they show none. RD is "
            "the mean distance of the price from the fundamental, as a share of it, and RDMAX the "
            "largest. The paper's rows are its published Table 2, for markets of 50 periods."
        ),
        remark_heading="rule",
        remark=lambda standing: standing.rule_kind or "",
        measures={
            "RD": lambda row: cell(row.rd),
            "RDMAX": lambda row: cell(row.rdmax),
            "bubbles": _share_with_a_bubble,
        },
    ),
    "trading": GameLook(
        points="wealth",
        points_format=".2f",
        points_width=9,
        shows_points_in_play=False,
        least_top_price=1.0,
        fill_in="sends no orders, and keeps their cash and shares",
        kept_on_leaving="is paid as if they held their cash and shares to the end",
        last_reveal="who ended richest, and each market's mispricing and turnover",
        about_results=(
            "Wealth is cash plus the buy-back of shares. In a market that ended early, shares "
            "count at their fundamental. Gain is what trading added to only holding.\n\nRD is the "
            "mean of price minus fundamental, as a share of the mean fundamental. RAD counts "
            "prices below it like those above, and RDMAX is the peak. All three include quotes. "
            "Turnover is the shares traded, over the shares that there are."
        ),
        remark_heading="gain",
        remark=lambda standing: f"{standing.gain:+.2f}",
        measures={
            "RD": lambda row: cell(row.rd),
            "RAD": lambda row: cell(row.rad),
            "RDMAX": lambda row: cell(row.rdmax),
            "turnover": lambda row: cell(row.turnover),
        },
    ),
}
