"""What a reader must know about trading runs: their quotes, and how the two games differ."""

from collections.abc import Callable, Sequence

from market.analysis.measures.series import Series
from market.text import counted, some_of

# From this share of prices on, quotes get a caution.
MANY_QUOTES = 0.25
MAX_VALUES_LISTED = 3
ABOUT_THE_GAMES = (
    "The games differ in more than the task. Forecasts set the price up to a cap, and are paid for "
    "accuracy. Traders are paid their wealth, and can bid no more than their cash."
)
ABOUT_THE_SCALES = (
    "Where a forecasting market's fundamental moves, its RD and RAD divide by each period's, and "
    "a trading market's by the mean."
)


def quote_caution(runs: Sequence[Series]) -> str:
    """Warn if many prices were only quotes, or if a run's highest was. Otherwise return ""."""
    prices = 0
    quotes = 0
    quoted_peaks = 0
    for series in runs:
        measured_prices = series.path.prices
        if series.trading is None or not measured_prices.size:
            continue
        is_quote = series.trading.is_quote[series.since - 1 :]
        prices += is_quote.size
        quotes += int(is_quote.sum())
        quoted_peaks += bool(is_quote[measured_prices == measured_prices.max()].all())

    if quotes and quotes == prices:
        return "nothing traded, so every price is only a quote."
    clauses = []
    if quotes and quotes >= MANY_QUOTES * prices:
        clauses.append(
            f"{quotes:,} of {counted(prices, 'price')} were only quotes, at which nothing traded. "
            "RD and RAD count them, and traded_rd and traded_rad do not."
        )
    if quoted_peaks:
        start = "The" if clauses else "the"
        clauses.append(f"{start} peak price was only a quote in {counted(quoted_peaks, 'run')}.")
    return " ".join(clauses)


def games_caution(runs: Sequence[Series]) -> str:
    """Say what else sets the games apart, if the runs are of both. Otherwise return ""."""
    traders = [series for series in runs if series.trading]
    # Outside data that hold only prices could be of either game.
    others = [series for series in runs if not series.trading]
    forecasters = [series for series in others if series.settings.seats]
    sentences = []
    if traders and forecasters:
        sentences += [ABOUT_THE_GAMES, *_other_differences(forecasters, traders)]
    if traders and any(len(set(series.path.fundamentals)) > 1 for series in others):
        sentences.append(ABOUT_THE_SCALES)
    return " ".join(sentences)


def _other_differences(forecasters: Sequence[Series], traders: Sequence[Series]) -> list[str]:
    features: dict[str, Callable[[Series], str]] = {
        "measured periods": lambda series: str(len(series.path.course)),
        "number of seats": lambda series: str(len(series.settings.seats)),
        "fundamental": _fundamental_in_words,
        "models": _models_in_words,
    }
    differences = []
    for name, value_of in features.items():
        in_forecasting = sorted(set(map(value_of, forecasters)))
        in_trading = sorted(set(map(value_of, traders)))
        if in_forecasting != in_trading:
            first = some_of(in_forecasting, MAX_VALUES_LISTED)
            second = some_of(in_trading, MAX_VALUES_LISTED)
            differences.append(f"{name} ({first} against {second})")
    if not differences:
        return []
    return [f"Here forecasting and trading also differ in the {'; the '.join(differences)}."]


def _fundamental_in_words(series: Series) -> str:
    fundamentals = series.path.fundamentals
    if not series.fundamental_known or not fundamentals.size:
        return "unknown"
    if len(set(fundamentals)) == 1:
        return f"{fundamentals[0]:.4g}"
    return f"from {fundamentals[0]:.4g} to {fundamentals[-1]:.4g}"


def _models_in_words(series: Series) -> str:
    return " with ".join(sorted({span.occupant.short_name for span in series.spans})) or "none"
