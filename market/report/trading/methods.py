"""What the report's methods say of the trading game."""

from collections.abc import Sequence

from market.analysis.groups.group import Group
from market.analysis.measures.learning import BAND

SETTINGS_BY_RULE = {
    "rule:fundamental": ("noise",),
    "rule:trend": ("noise", "gain"),
    "rule:zero-intelligence": (),
}
FILL_IN_METHOD = (
    "A person who did not answer in time sent no orders and gave no forecast. The seat still "
    "earned its interest and dividends."
)
MARKET = (
    "The trading market is a call market after Henning et al. (2025, arXiv 2502.15800). In each "
    "period all seats send limit orders at once, and may give a forecast of that period's price, "
    "which is unpaid. Nobody borrows or sells short, and orders that a seat could not honour are "
    "refused, never trimmed. Of the limits at which the most shares can change hands, the price is "
    "the midpoint of the lowest and the highest, to the cent. Better limits fill first. Unlike in "
    "that study's code, limits are not cut to whole numbers, and a seeded lot decides between "
    "equal ones. "
    "If nothing crosses, the price is only a quote: the midpoint of the best bid and ask, or the "
    "best limit if only one side has any, or without orders the price before, which in period 1 "
    "is the fundamental."
)
PAYMENTS = (
    "After trading, cash earns interest, and each share pays a dividend that is drawn from equally "
    "likely values. After the last period each share is exchanged for the buy-back. The "
    "fundamental f is the expected value of the dividends still to come and of the buy-back, "
    "discounted at the interest rate."
)
FALLING_VALUE = (
    "A share whose value falls as its dividends run out is the design of Smith, Suchanek and "
    "Williams (1988), which Haruvy, Lahav and Noussair (2007) played as a call market."
)
MEASURES = (
    "In trading, RD and RAD are the means of p − f and of |p − f| over the periods, divided by the "
    "mean of f (Stöckl, Huber and Kirchler, 2010). They count quotes as prices, and RD_tr and "
    "RAD_tr leave them out. Turnover is the total volume over the shares outstanding. Wealth is "
    "cash plus shares at the period's price, and at the end cash plus the buy-back. An answer "
    "is consistent if it bids no more than its own forecast and asks no less. A run has converged "
    f"once its price stays within {BAND:.0%} of f. Each figure is a mean over the runs that decide "
    "it."
)


def paragraphs(groups: Sequence[Group]) -> list[str]:
    """Return the paragraphs on the market, and on how it is measured."""
    payments = PAYMENTS
    if any(map(_has_falling_value, groups)):
        payments += f" {FALLING_VALUE}"
    return [MARKET, payments, MEASURES]


def _has_falling_value(group: Group) -> bool:
    """Return whether the terms themselves, and not a shock, make the fundamental fall."""
    for series in group.every_run:
        economy = series.settings.base_economy
        if economy.in_period(series.settings.periods).fundamental < economy.fundamental:
            return True
    return False
