"""Tells the person at the keyboard how they did, once their game is over.

Each function takes their seat, its score, and how far that lies behind the best.
"""

from market.record.state import RunState
from market.text import counted
from widgets.trading.order_words import net_purchases


def as_trader(state: RunState, seat: int, wealth: float, gap: float) -> str:
    comparison = f"{gap:,.2f} behind the winner" if gap else "and no seat has more"
    periods = range(1, len(state.prices) + 1)
    purchases = [net_purchases(state.seats[seat], period) for period in periods]
    bought = sum(shares for shares in purchases if shares > 0)
    sold = bought - sum(purchases)
    return (
        f"Your final wealth is {wealth:,.2f}, {comparison}. "
        f"You bought {counted(bought, 'share')} and sold {sold:,}."
    )


def as_forecaster(state: RunState, seat: int, points: float, gap: float) -> str:
    comparison = f"{gap:,.0f} behind the winner" if gap else "and no seat earned more"
    return f"You earned {points:,.0f} points, {comparison}. {_describe_forecaster(state, seat)}"


def _describe_forecaster(state: RunState, seat: int) -> str:
    """Tell the user which kind of forecaster they are, and which model they are most like."""
    # This is slow to import, and only a participant's summary needs it.
    from market.analysis.story.resemblance import resemblance

    likeness = resemblance(state, seat)
    if not likeness:
        return "Your forecasts fit no rule well enough to tell your kind of forecaster."
    text = f"By your forecasts, your kind is: {likeness.kind}."
    if likeness.model:
        text += (
            f" The model that you most resemble is {likeness.model}, judged by the prices that "
            "six of you would make."
        )
    return text
