"""The one table of what is said differently in each game. The rest of the story looks it up."""

from collections.abc import Callable
from typing import NamedTuple

from market.analysis.story.forecasting import explanation as forecasting_explanation
from market.analysis.story.forecasting import moments as forecasting_moments
from market.analysis.story.forecasting import parent as forecasting_parent
from market.analysis.story.forecasting import summary as forecasting_summary
from market.analysis.story.trading import explanation as trading_explanation
from market.analysis.story.trading import moments as trading_moments
from market.analysis.story.trading import parent as trading_parent
from market.analysis.story.trading import summary as trading_summary
from market.analysis.story.words import Moment
from market.economy import Economy, GameName
from market.record.entries import Parent
from market.record.state import RunState
from market.settings.market import MarketSettings


class Narrator(NamedTuple):
    """Puts the runs of one game into words."""

    opening: Callable[[RunState], str]
    """Says how a price will come about, before there is one."""
    kind_of_market: Callable[[MarketSettings], list[str]]
    """Says in a word or two how the market differs from the paper's, if it does."""
    worth: Callable[[Economy], str]
    """Says what the fundamental is."""
    fundamental_in_words: Callable[[float], str]
    explain: Callable[[RunState, int], list[str]]
    """Explains a period's price in several ways, from the longest to the shortest."""
    moments: Callable[[RunState, int], list[Moment]]
    """Lists the moments that the seats brought about in so many periods. Shocks are not theirs."""
    about_prices: Callable[[RunState], list[str]]
    about_seats: Callable[[RunState], list[str]]
    """These two give the sentences of the summary that come before and after the shocks."""
    category: Callable[[RunState], str | None]
    """Describes a finished run in a few words, for a list of runs."""
    occupants_in_words: Callable[[RunState, int], str]
    against_parent: Callable[[RunState, Parent, int, int], str]
    """Compares a fork with its parent, given the periods that both and that the fork have."""

    score: Callable[[RunState, int, int], float]
    """Returns what a seat is ranked by after so many periods: its points, or its wealth."""
    score_in_parent: Callable[[Parent, int, int], float]
    score_name: str
    score_decimals: int


NARRATORS: dict[GameName, Narrator] = {
    "forecasting": Narrator(
        opening=forecasting_explanation.opening,
        kind_of_market=forecasting_explanation.kind_of_market,
        worth=forecasting_explanation.worth,
        fundamental_in_words="{:g}".format,
        explain=forecasting_explanation.explain,
        moments=forecasting_moments.moments,
        about_prices=forecasting_summary.about_prices,
        about_seats=forecasting_summary.about_seats,
        category=forecasting_summary.category,
        occupants_in_words=forecasting_summary.occupants_in_words,
        against_parent=forecasting_parent.against_parent,
        score=forecasting_summary.points_of,
        score_in_parent=forecasting_parent.points_in_parent,
        score_name="points",
        score_decimals=0,
    ),
    "trading": Narrator(
        opening=trading_explanation.opening,
        kind_of_market=trading_explanation.kind_of_market,
        worth=trading_explanation.worth,
        fundamental_in_words=trading_summary.to_the_cent,
        explain=trading_explanation.explain,
        moments=trading_moments.moments,
        about_prices=trading_summary.about_prices,
        about_seats=trading_summary.about_seats,
        category=trading_summary.category,
        occupants_in_words=trading_summary.occupants_in_words,
        against_parent=trading_parent.against_parent,
        score=trading_summary.wealth_of,
        score_in_parent=trading_parent.wealth_in_parent,
        score_name="wealth",
        score_decimals=2,
    ),
}


def narrator_of(state: RunState) -> Narrator:
    return NARRATORS[state.settings.game]
