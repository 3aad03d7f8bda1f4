"""Whether two markets are enough alike for their outcomes to be set side by side."""

import math

from market.analysis.measures import published
from market.analysis.measures.series import Series
from market.economy import Economy
from market.games.forecasting.economy import ForecastEconomy


def difference_from_human_market(series: Series) -> str | None:
    """Return what sets the run's market apart from the one that the people played, if anything."""
    course = series.path.course
    if series.since > 1:
        return (
            f"{len(course)} periods from period {series.since} on in place of "
            f"{published.PAPER_PERIODS}"
        )
    if len(course) != published.PAPER_PERIODS:
        return f"{len(course)} periods in place of {published.PAPER_PERIODS}"
    if not series.fundamental_known or not published.is_papers_economy(course[0]):
        return "another economy"
    if not all(map(published.is_papers_economy, course)):
        return "a shock that makes it another economy"
    if series.settings.cap != published.PAPER_CAP:
        return f"a cap of {series.settings.cap:g} in place of {published.PAPER_CAP}"
    return None


def difference_between_markets(series: Series, other: Series) -> str | None:
    """Return what sets the market of `series` apart from that of `other`, if anything."""
    if not series.fundamental_known or not other.fundamental_known:
        return "no known fundamental in common"
    course, other_course = series.path.course, other.path.course
    if len(course) != len(other_course):
        return f"{len(course)} measured periods in place of {len(other_course)}"
    if series.since != other.since:
        return f"its measures from period {series.since} on in place of {other.since}"
    if not all(map(_is_same_economy, course, other_course)):
        opens_alike = _is_same_economy(course[0], other_course[0])
        return "other shocks" if opens_alike else "another economy"
    # Outside data do not give their cap, so it cannot be held against them.
    cap, other_cap = series.settings.cap, other.settings.cap
    if cap != other_cap and not series.imported and not other.imported:
        return f"a cap of {cap:g} in place of {other_cap:g}"
    return None


def _is_same_economy(first: Economy, second: Economy) -> bool:
    """Compare the price equations. Outside data may give their terms rounded, and no noise."""
    if not isinstance(first, ForecastEconomy) or not isinstance(second, ForecastEconomy):
        return first == second
    return (
        (first.name, first.horizon) == (second.name, second.horizon)
        and math.isclose(first.slope, second.slope, rel_tol=1e-3)
        and math.isclose(first.fundamental, second.fundamental, rel_tol=1e-3)
    )
