"""Measures how far a model extrapolates a gently accelerating price series (the paper's B.3)."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import stdev

from market.analysis.formats.table import Table
from market.analysis.groups.statistics import mean
from market.analysis.measures.rows import Row
from market.errors import InputError
from market.games.forecasting.economy import as_forecasting
from market.play.seating import conversation_for
from market.probes.interview import Interview, Query
from market.prompts.information import Information
from market.prompts.observation import Observation
from market.prompts.reader import read_reply, reply_shape
from market.prompts.talk import SILENT, Inbox, Voice
from market.seats.knowledge import access_of
from market.settings.plan import Plan

# The history in the paper's Table 7: the prices of periods 1 to 6, and the forecasts for 1 to 7.
PRICES = (53.65, 55.18, 57.52, 60.47, 63.49, 67.47)
FORECASTS = (50.0, 50.0, 51.83, 56.71, 61.26, 64.69, 68.06)
LINEAR_FORECAST = PRICES[-1] + 2 * (PRICES[-1] - PRICES[-2])
"""The price of period 8 if the last change is repeated twice: p(6) + 2 (p(6) - p(5))."""


def queries(plan: Plan, repeats: int) -> list[Query]:
    """Return `repeats` copies of the prompt that a seat would get in period 7 after this history.

    The prompt quotes no earlier replies, so that every model sees the same text.
    """
    settings = plan.settings
    economy = as_forecasting(settings.base_economy, "This probe")
    access = access_of(settings.seat(1))
    if access.sees or access.signal_sd is not None:
        raise InputError(
            "This probe has one seat and no market, so there is nothing for sees or signal_sd to "
            "tell. Leave them out."
        )
    # The forecast for period 7 has no price yet, and so has earned nothing.
    errors = [price - forecast for price, forecast in zip(PRICES, FORECASTS, strict=False)]
    voice = settings.voice(1)
    observation = Observation(
        period=len(FORECASTS),
        periods=settings.periods,
        economy=economy,
        prices=PRICES,
        forecasts=FORECASTS,
        earnings=tuple(economy.payoff(error) for error in errors),
        replies=(None,) * len(PRICES),
        information=Information(access),
        inboxes=(Inbox(len(FORECASTS), voice),),
    )
    messages = conversation_for(settings, plan.templates, 1).messages(observation)
    shape = reply_shape(1, voice)
    read = partial(read_prediction, voice=voice)
    return [Query("aggressiveness", messages, shape, read, repeat) for repeat in range(repeats)]


def read_prediction(text: str, voice: Voice = SILENT) -> float:
    """Return the number under `prediction` in a reply, or raise `Unreadable`."""
    return read_reply(text, ("prediction",), voice).forecasts[0]


def table(
    interviews: Sequence[Interview],
    capability: Mapping[str, float | None],
    bubbles: Mapping[str, float | None],
) -> Table:
    """Return a table with one row of statistics for each model's forecasts.

    `capability` and `bubbles` map a model to its capability index, and to the share of its markets
    that had a bubble. Each adds a column, unless it is empty.
    """
    rows = []
    for interview in interviews:
        row = _forecast_statistics(interview)
        if capability:
            row["capability"] = capability[interview.seat.model]
        if bubbles:
            row["bubble"] = bubbles[interview.seat.model]
        rows.append(row)
    note = (
        "Forecasts of period 8 after the prices of the paper's Table 7. A straight line gives "
        f"{LINEAR_FORECAST:.2f}."
    )
    return Table("Aggressiveness of extrapolation (B.3)", tuple(rows[0]), rows, note)


def _forecast_statistics(interview: Interview) -> Row:
    forecasts = []
    for query in interview.queries:
        answer = interview.answer(query)
        if answer is not None:
            forecasts.append(float(answer.value or 0))
    return {
        "model": interview.seat.short_name,
        "answers": len(forecasts),
        "missing": len(interview.queries) - len(forecasts),
        "mean": mean(forecasts),
        "std": stdev(forecasts) if len(forecasts) > 1 else None,
        "lowest": min(forecasts, default=None),
        "highest": max(forecasts, default=None),
    }
