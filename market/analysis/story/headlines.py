"""The short facts with which the console and a shared page both introduce a run and its price."""

from market.bubble import BUBBLE_PERIODS, has_bubble
from market.record.state import RunState
from market.record.treatment import changes_in_words, full_name
from market.text import one_line

OPENING_BY_HORIZON = {
    1: "Each seat forecasts the coming price, and their mean forecast sets it.",
    2: "Each seat forecasts the next price, and their mean forecast sets this one.",
}
"""The explanation that is shown until there is a price to explain."""
NEGLIGIBLE_MISPRICING = 0.005
"""A smaller distance from the fundamental would be printed as 0%."""


def run_title(state: RunState) -> str:
    """Return what a fork changed, or the name of outside data, or else the line-up."""
    if state.header.parent:
        return f"Fork {changes_in_words(state)}"
    if state.imported:
        return full_name(state)
    return state.settings.lineup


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
    details = []
    if settings.economy != "asset":
        details.append(f"{settings.economy} feedback")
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
    opening_by_economy = {
        "asset": f"The dividends make the stock worth {fundamental:g}.",
        "positive": f"High forecasts raise the price. It balances at {fundamental:g}.",
        "negative": f"High forecasts lower the price. It balances at {fundamental:g}.",
    }
    opening = opening_by_economy[economy.name]
    if not cleared:
        return opening
    mispricing = state.prices[cleared - 1] / fundamental - 1
    if abs(mispricing) < NEGLIGIBLE_MISPRICING:
        return f"{opening} The price is just that."
    direction = "above" if mispricing > 0 else "below"
    return f"{opening} The price is {abs(mispricing):.0%} {direction} that."
