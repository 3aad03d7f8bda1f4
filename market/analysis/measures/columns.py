"""What each column of the table of runs holds. A package's codebook is made from these.

In the descriptions p is a period's price, f its fundamental, and r the interest rate.
"""

from collections.abc import Sequence

from market.data.columns import EXPORT_COLUMNS, Column

RUN_TABLE_COLUMNS = {
    "run": EXPORT_COLUMNS["run"],
    "group": Column("text", "The run's row in the tables: its group, swept values and changes."),
    "rd": Column("number", "Relative deviation: the mean of (p - f) / f."),
    "rdmax": Column("number", "The maximum of (p - f) / f."),
    "rad": Column("number", "Relative absolute deviation: the mean of |p - f| / f."),
    "gd": Column("number", "Geometric deviation: exp(mean ln(p / f)) - 1."),
    "gad": Column("number", "Geometric absolute deviation: exp(mean |ln(p / f)|) - 1."),
    "iqr": Column("number", "The interquartile range of p, with linear percentiles."),
    "std": Column("number", "The standard deviation of p, with n - 1."),
    "bubble": Column("yes or no", "Whether p is above 5f for three periods in a row."),
    "bubble_mean": Column("yes or no", "Whether the mean of p is above 2f."),
    "start_period": Column(
        "integer", "The first period of the unbroken stretch above f that leads to the peak."
    ),
    "peak_period": Column(
        "integer", "The first period with p above 5f that is the maximum within three periods."
    ),
    "time_to_peak": Column("integer", "The peak's period minus the start's."),
    "half_life": Column("integer", "The periods from the peak until p is below half of it."),
    "speculative": Column(
        "yes or no", "Whether ln(p - f) grows faster than ln(1 + r), by a one-sided t-test at 5%."
    ),
    "bias": Column(
        "number",
        "The share of seats with biased forecasts. A regression of price on forecast rejects "
        "intercept 0 and slope 1 for them, at 5% with robust errors.",
    ),
    "dispersion_error": Column("number", "The mean variance among a period's forecasts."),
    "common_error": Column("number", "The mean squared error of the mean forecast."),
    "earnings": Column("number", "The mean points of a seat in a period."),
    "category": Column("text", "The kind of price path, by the paper's Appendix B.7."),
    "periods": Column("integer", "The number of periods that have a price."),
    "finished": Column("yes or no", "Whether all planned periods were played."),
    "capped": Column("integer", "Answers that stayed above the cap, and were set to it."),
    "repeated": Column("integer", "Answers for which the seat's last forecast was reused."),
    "clipped": Column("integer", "Answers that were moved into the range from 0 to the cap."),
    "filled": Column("integer", "Answers that were filled in for an absent person."),
    "missed": Column("integer", "Forecasts that outside data lack."),
    "growth_rates": Column("integer", "The number of growth rates in the test of speculation."),
    "speculative_p": Column("number", "The p-value of the test of speculation."),
    "copy_of": Column("text", "The run that this one only repeats. No mean counts a copy."),
    "converged": Column(
        "yes or no", "Whether p stays within 5% of f up to the end, or up to the first shock."
    ),
    "periods_to_converge": Column("integer", "The period from which p stays within 5% of f."),
    "periods_to_reconverge": Column("number", "The mean time to converge again after a shock."),
    "coordination": Column("number", "The common error's share of the whole squared error."),
    "forecast_spread": Column("number", "The median standard deviation of a period's forecasts."),
    "forecast_error": Column("number", "The mean absolute error of a forecast."),
    # Only trading runs have these.
    "game": EXPORT_COLUMNS["game"],
    "peak_price": Column("number", "The highest p, which may be a quote."),
    "turnover": Column("number", "The total volume over the shares outstanding."),
    "quote_share": Column("number", "The share of the prices at which nothing traded."),
    "traded_rd": Column("number", "The same as rd, over the periods with trade alone."),
    "traded_rad": Column("number", "The same as rad, over the periods with trade alone."),
    "consistency": Column(
        "number",
        "Of the answers with both a forecast and orders, the share with no bid above that "
        "forecast and no offer below it.",
    ),
    "quotes": Column("integer", "The number of prices at which nothing traded."),
    "refused": Column("integer", "The replies whose orders the market refused."),
}
# These take the place of those above in a table that has trading runs.
WITH_TRADING_RUNS = {
    "rd": Column(
        "number",
        "Relative deviation: the mean of p - f over the mean of f in trading, and the mean of "
        "(p - f) / f in forecasting.",
    ),
    "rdmax": Column(
        "number",
        "The maximum of p - f over the mean of f in trading, and of (p - f) / f in forecasting.",
    ),
    "rad": Column("number", "Relative absolute deviation: the same as rd, with |p - f|."),
}


def described_run_columns(names: Sequence[str]) -> dict[str, Column]:
    """Return the descriptions of a table of runs that has these columns."""
    descriptions = RUN_TABLE_COLUMNS
    if "turnover" in names:
        descriptions = RUN_TABLE_COLUMNS | WITH_TRADING_RUNS
    return {name: descriptions[name] for name in names}
