"""Checks imported prices against the forecasts that should have set them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market.economy import ECONOMIES, Economy
from market.record.events import ImportedSeat

PRICE_TOLERANCE = 0.0151
"""Half a cent of rounding in the price, and a cent in the forecasts."""
NOISE_TOLERANCE = 5
"""In standard deviations."""
BIAS_TOLERANCE = 4
"""Of the mean residual, in standard errors."""
SHARP_MARGIN = 0.01
WIDEST_MARGIN = 0.1
"""Noisy prices confirm a fundamental only if they put it within this share of its value."""
TIMEOUT_CODES = (0, 999, 9999, 99999)
"""What laboratories write for a missed forecast, and could also be a forecast."""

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

Floats = NDArray[np.float64]


class Verdict(NamedTuple):
    advice: str
    """What to do about prices that break the equation. It is empty if they obey it."""
    fundamental_margin: float = math.inf
    """How far off the fundamental could be without the prices showing it, as a share of it."""
    follows_own_period: bool = False
    """Whether a price seems to be set by the forecasts of its own period."""

    @property
    def confirms_fundamental(self) -> bool:
        return self.fundamental_margin <= WIDEST_MARGIN

    @property
    def is_rough(self) -> bool:
        return self.fundamental_margin > SHARP_MARGIN


class Reading(NamedTuple):
    """One way to understand the forecasts."""

    lead: int
    """A price is set by the forecasts of so many periods later."""
    timeout_code: float = math.nan


def check_equation(
    prices: Floats, seats: Sequence[ImportedSeat], course: Sequence[Economy]
) -> Verdict:
    """Whether the prices are those that `course`, the economy in each period, gives."""
    if not seats:
        return Verdict("")
    data = _PricesAndForecasts(prices, seats)
    economy = course[0]
    as_given = Reading(economy.horizon - 1)
    residuals = data.residuals(course, as_given)
    if _are_small(residuals, economy):
        return Verdict("", _fundamental_margin(residuals, economy))
    if not data.has_complete_period(as_given):
        # Laboratories treat a missed forecast in different ways, so nothing is known to be wrong.
        return Verdict("")
    for reading in data.other_readings(as_given):
        residuals = data.residuals(course, reading)
        if _are_convincing(residuals, economy):
            advice = ADVICE_BY_SHIFT[reading.lead - as_given.lead]
            if not math.isnan(code := reading.timeout_code):
                advice = (
                    f"A forecast of {code:g} is a missed one, so use --missing {code:g}. {advice}"
                )
            margin = _fundamental_margin(residuals, economy)
            return Verdict(advice.strip(), margin, follows_own_period=reading.lead == 0)
    advice = GENERAL_ADVICE
    for name in ("positive", "negative"):
        other = [replace(ECONOMIES[name], fundamental=period.fundamental) for period in course]
        if _are_convincing(data.residuals(other, Reading(0)), other[0]):
            advice = f"They fit {name} feedback, so use --economy {name}."
            break
    return Verdict(advice, follows_own_period=data.looks_one_period_ahead())


def _are_small(residuals: Floats, economy: Economy) -> bool:
    tolerance = PRICE_TOLERANCE + NOISE_TOLERANCE * economy.price_noise
    return bool(np.all(np.abs(residuals) <= tolerance))


def _are_unbiased(residuals: Floats, economy: Economy) -> bool:
    standard_error = _standard_error(residuals, economy)
    return bool(abs(residuals.mean()) <= PRICE_TOLERANCE + BIAS_TOLERANCE * standard_error)


def _standard_error(residuals: Floats, economy: Economy) -> float:
    """Of their mean. A few residuals say too little of the noise, so the economy's is taken."""
    noise = float(residuals.std(ddof=1)) if residuals.size >= 10 else economy.price_noise
    return noise / math.sqrt(residuals.size)


def _are_convincing(residuals: Floats, economy: Economy) -> bool:
    """Whether they are enough to overrule what the file seemed to say."""
    if residuals.size < 2:
        return False
    return _are_small(residuals, economy) and _are_unbiased(residuals, economy)


def _fundamental_margin(residuals: Floats, economy: Economy) -> float:
    """A fundamental that is wrong by d moves every price by (1 - slope) d.

    With a slope near 1 that is little, and noise can hide it.
    """
    if not residuals.size or economy.slope == 1 or not _are_unbiased(residuals, economy):
        return math.inf
    largest_shift = abs(float(residuals.mean())) + 2 * _standard_error(residuals, economy)
    beyond_rounding = max(largest_shift - PRICE_TOLERANCE, 0)
    return beyond_rounding / abs(1 - economy.slope) / economy.fundamental


class _PricesAndForecasts:
    def __init__(self, prices: Floats, seats: Sequence[ImportedSeat]) -> None:
        length = min(len(seat.forecasts) for seat in seats)
        self._prices = prices
        self._forecasts = np.array([seat.forecasts[:length] for seat in seats], float)

    def other_readings(self, as_given: Reading) -> Iterator[Reading]:
        """The usual misunderstandings, the simplest first."""
        leads = [as_given.lead + shift for shift in ADVICE_BY_SHIFT if as_given.lead + shift >= 0]
        codes = [code for code in TIMEOUT_CODES if np.any(self._forecasts == code)]
        for lead in leads[1:]:
            yield Reading(lead)
        for code in codes:
            for lead in leads:
                yield Reading(lead, code)

    def residuals(self, course: Sequence[Economy], reading: Reading) -> Floats:
        """Each price, less what the equation gives, in the periods that can be checked."""
        periods, means = self._mean_forecasts(reading)
        expected = [
            max(course[period].unrounded_price(mean), 0)
            for period, mean in zip(periods.tolist(), means.tolist(), strict=True)
        ]
        residuals: Floats = self._prices[periods] - np.array(expected)
        return residuals

    def has_complete_period(self, reading: Reading) -> bool:
        return bool(self._was_made(reading).all(axis=0).any())

    def looks_one_period_ahead(self) -> bool:
        """Whether a price goes with the mean forecast of its own period more than the next's."""
        correlations = []
        for lead in (0, 1):
            periods, means = self._mean_forecasts(Reading(lead))
            prices = self._prices[periods]
            if periods.size < 4 or not prices.std() or not means.std():
                return False
            correlations.append(abs(np.corrcoef(prices, means)[0, 1]))
        return bool(correlations[0] > correlations[1])

    def _by_price(self, reading: Reading) -> Floats:
        """Seats by periods: the forecasts that should have set each price."""
        return self._forecasts[:, reading.lead :][:, : self._prices.size]

    def _was_made(self, reading: Reading) -> NDArray[np.bool_]:
        forecasts = self._by_price(reading)
        return np.isfinite(forecasts) & ~np.equal(forecasts, reading.timeout_code)

    def _mean_forecasts(self, reading: Reading) -> tuple[NDArray[np.intp], Floats]:
        """The periods in which every seat forecast, and their means.

        If there are none, as when a participant left, the mean is that of the other seats.
        """
        was_made = self._was_made(reading)
        periods = np.flatnonzero(was_made.all(axis=0))
        if not periods.size:
            periods = np.flatnonzero(was_made.any(axis=0))
        forecasts = self._by_price(reading)[:, periods]
        return periods, forecasts.mean(axis=0, where=was_made[:, periods])
