"""How a fork of a trading run differs from its parent."""

from market.analysis.story.trading.facts import mispricing
from market.games.trading import money
from market.games.trading.economy import as_trading
from market.record.entries import Parent
from market.record.state import RunState
from market.text import counted


def against_parent(state: RunState, parent: Parent, periods: int, cleared: int) -> str:
    """Compare each run's prices with its own fundamental, which a shock may have set apart."""
    since_fork = slice(parent.period - 1, periods)
    # The parent's last settings hold all of its events, and each says in which period it came.
    parent_fundamentals = parent.stages[-1].settings.fundamentals
    in_fork = mispricing(state.prices[since_fork], state.settings.fundamentals[since_fork])
    in_parent = mispricing(parent.prices[since_fork], parent_fundamentals[since_fork])
    sentence = (
        f"From the fork to period {periods}: RAD {in_fork.rad:.2f} (parent "
        f"{in_parent.rad:.2f}), RD {in_fork.rd:+z.2f} (parent {in_parent.rd:+z.2f})."
    )
    fork_quotes = sum(trade.is_quote for trade in state.trades[since_fork])
    parent_quotes = sum(parent.period <= period <= periods for period in parent.quotes)
    if fork_quotes or parent_quotes:
        sentence += f" That counts {counted(fork_quotes, 'quote')} (parent {parent_quotes})."
    return sentence


def wealth_in_parent(parent: Parent, number: int, periods: int) -> float:
    """Return a seat's opening wealth plus its gains, which is all that a fork keeps of them."""
    economy = as_trading(parent.stages[0].settings.base_economy)
    cash, shares = economy.opening_holding(number)
    cents = money.to_cents(cash) + shares * money.to_cents(economy.fundamental)
    cents += sum(map(money.to_cents, parent.earnings[number - 1][:periods]))
    return money.from_cents(cents)
