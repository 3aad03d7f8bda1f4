"""Checks imported prices against the forecasts that should have set them.

A *residual* is a recorded price less the price that the economy's equation gives for the recorded
forecasts. Small residuals confirm the economy, and with it the fundamental. Large ones mostly mean
that the file was misread, so the usual mistakes are tried to find out what to advise.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from market.data.importing.sheet import Floats, Indices, Mask
from market.economy import Economy
from market.games.forecasting.economy import ECONOMIES, as_forecasting
from market.record.entries import ImportedSeat

# Half a cent of rounding in the price, and a cent in the forecasts.
ROUNDING_TOLERANCE = 0.0151
# How large any one residual may be, in standard deviations of the price noise.
MAX_NOISE_DEVIATIONS = 5
# How large the mean residual may be, in standard errors.
MAX_BIAS_STANDARD_ERRORS = 4
MIN_RESIDUALS_TO_ESTIMATE_NOISE = 10
MIN_PERIODS_TO_CORRELATE = 4
# The prices confirm a fundamental if they put it within the first share of its value. Beyond the
# second, the user is warned.
MAX_CONFIRMING_MARGIN = 0.1
MAX_PRECISE_MARGIN = 0.01
# What laboratories write for a missed forecast, and what could also be a real forecast.
TIMEOUT_CODES = (0, 999, 9999, 99999)

# By how many periods the forecasts that fit the prices are from where they were expected.
ADVICE_BY_SHIFT = {
    0: "",
    -1: (
        "The forecasts stand a period early (off by one). If each is of the next period, use "
        "--forecasts-for next. If it set its own period's price, use --horizon 1."
    ),
    1: (
        "The forecasts stand a period late (off by one): a row must hold the forecast of its own "
        "period."
    ),
}
GENERAL_ADVICE = (
    "Check for an off-by-one (--forecasts-for next), a code for missed forecasts (--missing), a "
    "missing or extra seat, and --fundamental and --interest, or --economy, --slope and "
    "--price-noise."
)


class EquationCheck(NamedTuple):
    """The result of `check_equation`."""

    advice: str = ""
    """What to do about prices that break the equation. It is empty if nothing is wrong."""
    fundamental_margin: float = math.inf
    """How far off the fundamental could be without the prices showing it, as a share of it."""
    follows_own_period: bool = False
    """Whether the prices break the equation, and seem set by the forecasts of their own period."""

    @property
    def confirms_fundamental(self) -> bool:
        return self.fundamental_margin <= MAX_CONFIRMING_MARGIN

    @property
    def is_rough(self) -> bool:
        """Whether the margin is wide enough to warn of."""
        return self.fundamental_margin > MAX_PRECISE_MARGIN


class _Interpretation(NamedTuple):
    """One way to read the file's forecasts."""

    lead: int
    """The price of period t is set by the forecasts of period t + lead."""
    timeout_code: float = math.nan
    """The number that stands for a missed forecast, or NaN if none does."""


def check_equation(
    prices: Floats, seats: Sequence[ImportedSeat], course: Sequence[Economy]
) -> EquationCheck:
    """Check that the prices follow from the forecasts. `course` is the economy in each period."""
    if not seats:
        return EquationCheck()
    data = _PricesAndForecasts(prices, seats)
    economy = course[0]
    as_written = _Interpretation(lead=economy.horizon - 1)

    residuals = data.residuals(course, as_written)
    if _are_small(residuals, economy):
        return EquationCheck(fundamental_margin=_fundamental_margin(residuals, economy))
    if not data.has_complete_period(as_written):
        # Laboratories treat a missed forecast in different ways, so nothing is known to be wrong.
        return EquationCheck()

    # The prices break the equation. See whether they obey it if the forecasts are read otherwise.
    for interpretation in data.other_interpretations(as_written):
        residuals = data.residuals(course, interpretation)
        if _are_convincing(residuals, economy):
            return EquationCheck(
                advice=_advice_for(interpretation, as_written),
                fundamental_margin=_fundamental_margin(residuals, economy),
                follows_own_period=interpretation.lead == 0,
            )
    return EquationCheck(
        advice=_advice_on_economy(data, course), follows_own_period=data.tracks_own_period()
    )


def _advice_for(fitting: _Interpretation, as_written: _Interpretation) -> str:
    advice = ADVICE_BY_SHIFT[fitting.lead - as_written.lead]
    code = fitting.timeout_code
    if not math.isnan(code):
        advice = f"A forecast of {code:g} is a missed one, so use --missing {code:g}. {advice}"
    return advice.strip()


def _advice_on_economy(data: "_PricesAndForecasts", course: Sequence[Economy]) -> str:
    """Return advice that names a feedback economy if the prices fit one, or else general advice."""
    for name in ("positive", "negative"):
        feedback = ECONOMIES[name]
        other_course = [replace(feedback, fundamental=economy.fundamental) for economy in course]
        residuals = data.residuals(other_course, _Interpretation(lead=0))
        if _are_convincing(residuals, other_course[0]):
            return f"They fit {name} feedback, so use --economy {name}."
    return GENERAL_ADVICE


def _are_small(residuals: Floats, economy: Economy) -> bool:
    """Return whether rounding and the economy's noise can explain every residual."""
    tolerance = ROUNDING_TOLERANCE + MAX_NOISE_DEVIATIONS * economy.price_noise
    return bool(np.all(np.abs(residuals) <= tolerance))


def _are_unbiased(residuals: Floats, economy: Economy) -> bool:
    """Return whether rounding and noise can explain the mean of the residuals."""
    tolerance = ROUNDING_TOLERANCE + MAX_BIAS_STANDARD_ERRORS * _standard_error(residuals, economy)
    return bool(abs(residuals.mean()) <= tolerance)


def _are_convincing(residuals: Floats, economy: Economy) -> bool:
    """Return whether the residuals fit well enough to overrule what the file seemed to say."""
    if residuals.size < 2:  # one period can fit by chance
        return False
    return _are_small(residuals, economy) and _are_unbiased(residuals, economy)


def _standard_error(residuals: Floats, economy: Economy) -> float:
    """Return the standard error of the mean residual, s / sqrt(n).

    With too few residuals to estimate s, the economy's price noise is used for it.
    """
    if residuals.size >= MIN_RESIDUALS_TO_ESTIMATE_NOISE:
        noise = float(residuals.std(ddof=1))
    else:
        noise = economy.price_noise
    return noise / math.sqrt(residuals.size)


def _fundamental_margin(residuals: Floats, economy: Economy) -> float:
    """Return how far the true fundamental could be from the economy's, as a share of it.

    The price is f + slope (F - f), with F the mean forecast. So a fundamental f that is wrong by d
    shifts every residual by (1 - slope) d. With a slope near 1 that is little, and noise can hide
    it. The margin is d / f for the largest shift that the residuals allow: their mean, plus two
    standard errors, less what rounding explains.
    """
    slope = as_forecasting(economy).slope
    if not residuals.size or slope == 1 or not _are_unbiased(residuals, economy):
        return math.inf
    largest_shift = abs(float(residuals.mean())) + 2 * _standard_error(residuals, economy)
    beyond_rounding = max(largest_shift - ROUNDING_TOLERANCE, 0)
    return beyond_rounding / abs(1 - slope) / economy.fundamental


class _PricesAndForecasts:
    """A run's numbers, which can be compared under any `_Interpretation`."""

    def __init__(self, prices: Floats, seats: Sequence[ImportedSeat]) -> None:
        self._prices = prices
        # A row for each seat and a column for each period. A missed forecast becomes NaN.
        length = min(len(seat.forecasts) for seat in seats)
        self._forecasts = np.array([seat.forecasts[:length] for seat in seats], float)

    def other_interpretations(self, as_written: _Interpretation) -> Iterator[_Interpretation]:
        """Yield the usual mistakes, the simplest first: an off-by-one, a timeout code, or both."""
        shifted_leads = [as_written.lead + 1]
        if as_written.lead > 0:
            shifted_leads.insert(0, as_written.lead - 1)
        for lead in shifted_leads:
            yield _Interpretation(lead)
        for code in TIMEOUT_CODES:
            if np.any(self._forecasts == code):
                for lead in (as_written.lead, *shifted_leads):
                    yield _Interpretation(lead, code)

    def residuals(self, course: Sequence[Economy], interpretation: _Interpretation) -> Floats:
        """Return the residuals of the periods that can be checked."""
        periods, mean_forecasts = self._mean_forecasts(interpretation)
        expected_prices = []
        for period, mean_forecast in zip(periods.tolist(), mean_forecasts.tolist(), strict=True):
            expected_prices.append(
                max(as_forecasting(course[period]).unrounded_price(mean_forecast), 0)
            )
        residuals: Floats = self._prices[periods] - np.array(expected_prices)
        return residuals

    def has_complete_period(self, interpretation: _Interpretation) -> bool:
        """Return whether any price has the forecasts of all the seats behind it."""
        return bool(self._was_made(interpretation).all(axis=0).any())

    def tracks_own_period(self) -> bool:
        """Return whether prices correlate more with their own period's forecasts than the next."""
        correlations = []
        for lead in (0, 1):
            periods, mean_forecasts = self._mean_forecasts(_Interpretation(lead))
            prices = self._prices[periods]
            if periods.size < MIN_PERIODS_TO_CORRELATE:
                return False
            if not prices.std() or not mean_forecasts.std():
                return False
            correlations.append(abs(np.corrcoef(prices, mean_forecasts)[0, 1]))
        with_own_period, with_next_period = correlations
        return bool(with_own_period > with_next_period)

    def _aligned_forecasts(self, interpretation: _Interpretation) -> Floats:
        """Return the forecasts, shifted so that column t has those that should set price t."""
        start = interpretation.lead
        return self._forecasts[:, start : start + self._prices.size]

    def _was_made(self, interpretation: _Interpretation) -> Mask:
        forecasts = self._aligned_forecasts(interpretation)
        return np.isfinite(forecasts) & ~np.equal(forecasts, interpretation.timeout_code)

    def _mean_forecasts(self, interpretation: _Interpretation) -> tuple[Indices, Floats]:
        """Return the periods that can be checked, and the mean forecast behind each one's price.

        These are the periods in which every seat forecast. If there are none, as when a participant
        left at once, they are those in which any seat did, and the mean is over those seats.
        """
        was_made = self._was_made(interpretation)
        periods = np.flatnonzero(was_made.all(axis=0))
        if not periods.size:
            periods = np.flatnonzero(was_made.any(axis=0))
        forecasts = self._aligned_forecasts(interpretation)[:, periods]
        return periods, forecasts.mean(axis=0, where=was_made[:, periods])
