"""The short facts with which the console and a shared page both introduce a run and its price."""

from market.analysis.story.narrator import narrator_of
from market.bubble import BUBBLE_PERIODS, has_bubble
from market.record.state import RunState
from market.record.treatment import changes_in_words, full_name
from market.text import one_line

NEGLIGIBLE_MISPRICING = 0.005
"""A smaller distance from the fundamental would be printed as 0%."""


def run_title(state: RunState) -> str:
    """Return what a fork changed, or the name of outside data, or else the line-up."""
    if state.header.parent:
        return f"Fork {changes_in_words(state)}"
    if state.imported:
        return full_name(state)
    return state.settings.lineup


def opening_of(state: RunState) -> str:
    """Return the explanation that is shown until there is a price to explain."""
    return narrator_of(state).opening(state)


def quoted_periods(state: RunState) -> tuple[int, ...]:
    """Return the periods in which nothing traded. A game without trade has none."""
    return tuple(period for period, trade in enumerate(state.trades, 1) if trade.is_quote)


def is_quote(state: RunState, period: int) -> bool:
    """Return whether no share changed hands at a period's price, in a game that has shares."""
    return bool(state.trades) and state.trades[period - 1].is_quote


def price_in_words(state: RunState, period: int) -> str:
    """Write a period's price for a log: `price 14.20`, with the volume if the game has one."""
    price = f"{state.prices[period - 1]:.2f}"
    if not state.trades:
        return f"price {price}"
    noun = "quote" if is_quote(state, period) else "price"
    return f"{noun} {price}, volume {state.trades[period - 1].volume:,}"


def is_in_bubble(state: RunState, cleared: int) -> bool:
    """Return whether the periods that end with `cleared` make a bubble, whatever came before."""
    settings = state.settings
    if not settings.base_economy.can_bubble or not state.fundamental_known:
        return False
    latest = slice(max(cleared - BUBBLE_PERIODS, 0), cleared)
    return has_bubble(state.prices[latest], settings.fundamentals[latest])


def setup_details(state: RunState) -> list[str]:
    """Return the least urgent facts: the economy, the prompts' layout, and the seed or run id."""
    settings = state.settings
    details = narrator_of(state).kind_of_market(settings)
    if settings.models:
        details.append(f"{settings.layout} prompts")
    if state.imported:
        details.append(f"run {one_line(state.id)}")
    else:
        details.append(f"seed {settings.seed}")
    return details


def compare_with_fundamental(state: RunState, cleared: int) -> str:
    """Say what the fundamental is, and how far the latest price lies from it."""
    if not state.fundamental_known:
        return "The data do not give the fundamental."
    economy = state.settings.economy_in(max(cleared, 1))
    fundamental = economy.fundamental
    opening = narrator_of(state).worth(economy)
    if not cleared:
        return opening
    noun = "quote" if is_quote(state, cleared) else "price"
    mispricing = state.prices[cleared - 1] / fundamental - 1
    if abs(mispricing) < NEGLIGIBLE_MISPRICING:
        return f"{opening} The {noun} is just that."
    direction = "above" if mispricing > 0 else "below"
    return f"{opening} The {noun} is {abs(mispricing):.0%} {direction} that."
