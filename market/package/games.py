"""What a package and its verification say differently for each game."""

from collections.abc import Iterable
from typing import NamedTuple

from market.economy import GameName


class GameInPackage(NamedTuple):
    experiment: str
    """The kind of experiment, to come between "a" and "experiment"."""
    how_it_is_played: str
    answers: str
    """What the seats give, as a plural noun."""
    recorded: tuple[str, ...]
    """The numbers that a run file has besides the settings, as singular nouns."""
    worked_out: tuple[str, ...]
    """Those of them that `verify` works out again."""
    counts: tuple[str, ...]
    """The ways in which an answer can be rejected or substituted, besides those of every game."""
    tables: tuple[str, ...]
    """With `figures`, the game's own exhibits in a package that declares none."""
    figures: tuple[str, ...]
    references: tuple[str, ...]


GAMES_IN_PACKAGES: dict[GameName, GameInPackage] = {
    "forecasting": GameInPackage(
        experiment="learning-to-forecast",
        how_it_is_played=(
            "the seats of a market forecast a price in every period, and their forecasts set that "
            "price"
        ),
        answers="forecasts",
        recorded=("forecast", "price", "payoff"),
        worked_out=("price", "payoff"),
        counts=("over-cap", "capped", "repeated", "clipped"),
        tables=("earnings",),
        figures=("categories",),
        references=(
            "Hommes, C., Sonnemans, J., Tuinstra, J. and van de Velden, H. (2008). Expectations "
            "and bubbles in asset pricing experiments. *Journal of Economic Behavior & "
            "Organization* 67(1), 116–133.",
            "“Machine Spirits”, arXiv 2604.18602, which adapts that experiment for language "
            "models.",
        ),
    ),
    "trading": GameInPackage(
        experiment="call-market",
        how_it_is_played=(
            "the seats of a market hold cash and shares, and send limit orders in every period. An "
            "auction clears them at one price, which is only a quote if no share changes hands"
        ),
        answers="orders",
        recorded=("forecast", "order", "price", "fill", "dividend", "holding"),
        worked_out=("price", "fill", "dividend", "holding"),
        counts=("bad-orders",),
        tables=("wealth",),
        figures=("volume",),
        references=(
            "Henning et al. (2025), arXiv 2502.15800, whose rule clears the call market.",
            "Stöckl, Huber and Kirchler (2010), who define the measures RD and RAD.",
        ),
    ),
}


def experiments_in_words(games: Iterable[GameName]) -> str:
    """Name the kinds of experiment, to follow "a", as in `call-market experiment`."""
    kinds = [GAMES_IN_PACKAGES[game].experiment for game in games]
    return f"{' and a '.join(kinds)} experiment"


def applies_to(count: str, games: Iterable[GameName]) -> bool:
    """Return whether any of these games can have a kind of rejection or substitution."""
    owners = {name for name, game in GAMES_IN_PACKAGES.items() if count in game.counts}
    return not owners or not owners.isdisjoint(games)
