"""The rows of one run: its periods and its prices, without gaps, duplicates or contradictions."""

from dataclasses import dataclass

import numpy as np

from market.data.importing.layout import Layout
from market.data.importing.row_splitter import RunKey
from market.data.importing.run_warnings import RunWarnings
from market.data.importing.sheet import Floats, Indices
from market.settings.market import MAX_PERIODS

# Forecasts look up to two periods ahead, so a run may have that many periods after its last price.
MAX_PERIODS_AHEAD = 2


@dataclass(frozen=True)
class RunRows:
    """The rows of a sheet that belong to one run, each with its period."""

    layout: Layout
    group: str
    name: str
    rows: Indices
    """In rising order."""
    periods: Indices
    """The period of each of `rows`, counted from 0."""
    first_period: int
    """The number that the file gives to the run's first period."""

    def period_name(self, period: int) -> str:
        """Return a period that is counted from 0 as the file numbers it, such as `period 4`."""
        return f"period {period + self.first_period}"

    def first_row_in(self, period: int) -> int:
        return int(self.rows[np.argmax(self.periods == period)])

    def refuse_duplicates(self, owner: str, rows: Indices, periods: Indices) -> None:
        """Raise an error if two of the rows have one period. `owner` says whose rows they are."""
        duplicated = np.flatnonzero(np.bincount(periods) > 1)
        if not duplicated.size:
            return
        sheet = self.layout.sheet
        first_row, second_row = rows[periods == duplicated[0]][:2]
        raise sheet.error(
            second_row,
            f"{owner} has a duplicate of {self.period_name(duplicated[0])}, first seen in row "
            f"{sheet.rows[first_row]}. Remove one, or if they are different runs or seats "
            "use --column run=NAME or seat=NAME.",
        )


def read_periods(layout: Layout, key: RunKey, rows: Indices) -> RunRows:
    """Return a run's rows with their periods, which must follow each other without a gap."""
    numbering = layout.periods
    if numbering.numbers is None:
        first_period = 1
        periods = np.arange(rows.size)
    else:
        first_period = numbering.first_in_run(numbering.numbers[rows])
        periods = numbering.numbers[rows] - first_period
    run = RunRows(layout, key.group, key.name, rows, periods, first_period)

    # Without a gap, the distinct periods are 0, 1, 2 and so on.
    distinct_periods = np.unique(periods)
    out_of_step = np.flatnonzero(distinct_periods != np.arange(distinct_periods.size))
    if out_of_step.size:
        absent_period = out_of_step[0]
        next_period = distinct_periods[absent_period]
        is_practice = absent_period + first_period in numbering.practice_numbers
        cause = "is practice" if is_practice else "is missing. Add its rows"
        raise layout.sheet.error(
            run.first_row_in(next_period),
            f"run {run.name} has a gap: {run.period_name(absent_period)} {cause}. To read only the "
            f"periods after it, use --periods {next_period + first_period}-.",
        )
    if distinct_periods.size > MAX_PERIODS + 1:  # the last forecasts are of one more period
        raise layout.sheet.error(
            rows[-1], f"run {run.name} has over {MAX_PERIODS:,} periods. Use --column run=NAME."
        )
    return run


def read_prices(run: RunRows, warnings: RunWarnings) -> Floats:
    """Return the run's price in each period, up to the last period that has one."""
    layout = run.layout
    if not layout.roles["seat"]:
        run.refuse_duplicates(f"run {run.name}", run.rows, run.periods)
    prices = _price_by_period(run)

    # A session that ended early may fill its remaining rows with zeros. A period was not played if
    # neither it nor a later one has any price or forecast above zero.
    if layout.forecasts:
        was_played = layout.prices[run.rows] > 0
        for forecasts in layout.forecasts:
            was_played |= forecasts[run.rows] > 0
        last_played = run.periods[was_played].max(initial=-1)
        prices[last_played + 1 :] = np.nan

    blank_periods = np.flatnonzero(np.isnan(prices))
    price_count = int(blank_periods[0]) if blank_periods.size else prices.size
    if np.isfinite(prices[price_count:]).any():
        raise layout.sheet.error(
            run.first_row_in(price_count),
            f"run {run.name} has a gap: {run.period_name(price_count)} has no price. Fill it in.",
        )
    if price_count and prices.size - price_count > MAX_PERIODS_AHEAD:
        warnings.add(run.name, "the prices end before the rows do, as when a session ends early.")
    return prices[:price_count]


def _price_by_period(run: RunRows) -> Floats:
    """Return each period's price, or NaN. All the rows of a period that have a price must agree."""
    row_prices = run.layout.prices[run.rows]
    has_price = ~np.isnan(row_prices)
    prices = np.full(run.periods.max() + 1, np.nan)
    prices[run.periods[has_price]] = row_prices[has_price]

    # Each period kept the price of its last row, so any row that differs from it is a conflict.
    conflicts = np.flatnonzero(has_price & (prices[run.periods] != row_prices))
    if conflicts.size:
        index = conflicts[0]
        period = run.periods[index]
        raise run.layout.sheet.error(
            run.rows[index],
            f"run {run.name} has two prices in {run.period_name(period)}: {row_prices[index]:g} "
            f"and {prices[period]:g}. Mend one, or if they are of different markets use --column "
            "run=NAME or run=NAME,NAME.",
        )
    return prices
