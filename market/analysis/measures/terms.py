"""What each measure is called in a figure, and its symbol in a journal's table."""

from typing import NamedTuple


class Term(NamedTuple):
    """The names of one measure."""

    words: str
    """The measure in words, as on the axis of a figure."""
    symbol: str = ""
    """Its symbol in LaTeX. Without one, a table shows the column's name."""


TERMS = {
    # Prices
    "rd": Term("Mean relative deviation from the fundamental", "RD"),
    "rdmax": Term("Largest relative deviation", r"RD$_{\max}$"),
    "rad": Term("Mean relative absolute deviation", "RAD"),
    "gd": Term("Geometric deviation", "GD"),
    "gad": Term("Geometric absolute deviation", "GAD"),
    "iqr": Term("Interquartile range of the price", "IQR"),
    "std": Term("Standard deviation of the price", r"$\sigma_p$"),
    # Trading
    "peak_price": Term("Highest price"),
    "turnover": Term("Volume over the shares outstanding"),
    "quote_share": Term("Share of prices that were only quotes"),
    "traded_rd": Term("RD in the periods with trade", r"RD$_{\mathrm{tr}}$"),
    "traded_rad": Term("RAD in the periods with trade", r"RAD$_{\mathrm{tr}}$"),
    "consistency": Term("Share of answers whose orders agree with their forecast"),
    # Bubbles
    "bubble": Term("Share of runs with a bubble", r"$P_{\mathrm{bub}}$"),
    "bubble_mean": Term("Share of runs at twice the fundamental on average"),
    "start_period": Term("Period in which the bubble began", r"$t_{\mathrm{start}}$"),
    "peak_period": Term("Period of the peak", r"$t_{\mathrm{peak}}$"),
    "time_to_peak": Term("Periods from start to peak", r"$T_{\mathrm{peak}}$"),
    "half_life": Term("Periods from the peak to half of it", r"$T_{1/2}$"),
    "speculative": Term("Share of bubbles that are speculative", "SPEC"),
    # Variety between runs
    "entropy": Term("Entropy of the runs' categories, in bits", "$H$"),
    "rd_sd": Term("Standard deviation of RD between runs", r"$\sigma_{\mathrm{RD}}$"),
    # Forecasts
    "bias": Term("Share of seats that are biased", "BIAS"),
    "forecast_error": Term("Mean absolute error of a forecast", "MAE"),
    "dispersion_error": Term("Squared error from disagreement"),
    "common_error": Term("Squared error that all seats share"),
    "earnings": Term("Points a forecast"),
    # Learning
    "converged": Term("Share of runs that converged", r"$P_{\mathrm{conv}}$"),
    "periods_to_converge": Term("Periods to converge", r"$T_{\mathrm{conv}}$"),
    "periods_to_reconverge": Term("Periods to converge after a shock", r"$T_{\mathrm{reconv}}$"),
    "coordination": Term("Share of the squared error that is common"),
    "forecast_spread": Term("Spread of the forecasts"),
    # Fitted rules
    "price_weight": Term("Weight of the last price", r"$\alpha_p$"),
    "own_weight": Term("Weight of the seat's last forecast", r"$\alpha_e$"),
    "fundamental_weight": Term("Weight of the fundamental", r"$\alpha_f$"),
    "trend": Term("Weight of the last change in price", r"$\gamma$"),
    # The switching model
    "intensity": Term("Intensity of choice", r"$\beta$"),
    "fitness_memory": Term("Memory of past errors", r"$\eta$"),
    "inertia": Term("Inertia", r"$\delta$"),
    # Tests
    "u": Term("Mann and Whitney's statistic", "$U$"),
    "p": Term("P-value", "$p$"),
    "p_holm": Term("P-value after Holm's correction", r"$p_{\mathrm{Holm}}$"),
}
