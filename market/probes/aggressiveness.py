"""How far a model extrapolates one gently convex run of prices (the paper's B.3)."""

from collections.abc import Mapping, Sequence
from statistics import stdev

from market.analysis.formats.table import Table
from market.analysis.groups.statistics import mean
from market.play.seating import conversation_for
from market.probes.interview import Interview, Query
from market.prompts.observation import Observation
from market.prompts.reader import read_reply, reply_shape
from market.settings.plan import Plan

PRICES = (53.65, 55.18, 57.52, 60.47, 63.49, 67.47)
FORECASTS = (50.0, 50.0, 51.83, 56.71, 61.26, 64.69, 68.06)
"""The paper's Table 7."""
STRAIGHT_LINE = PRICES[-1] + 2 * (PRICES[-1] - PRICES[-2])


def queries(plan: Plan, repeats: int) -> list[Query]:
    """A market's own prompt for period 7.

    No earlier answer is remembered, so every model sees the same.
    """
    settings = plan.settings
    shape = reply_shape(1)
    seen = Observation(
        period=len(FORECASTS),
        periods=settings.periods,
        economy=settings.base_economy,
        prices=PRICES,
        forecasts=FORECASTS,
        earnings=tuple(
            settings.base_economy.payoff(price - own)
            for price, own in zip(PRICES, FORECASTS, strict=False)
        ),
        replies=(None,) * len(PRICES),
    )
    messages = conversation_for(settings, plan.templates, 1).messages(seen)
    return [
        Query("aggressiveness", messages, shape, read_number, repeat) for repeat in range(repeats)
    ]


def read_number(text: str) -> float:
    return read_reply(text, ("prediction",)).forecasts[0]


def table(
    interviews: Sequence[Interview],
    capability: Mapping[str, float | None],
    bubbles: Mapping[str, float | None],
) -> Table:
    """The mappings are by model, and give a column each unless they are empty."""
    rows = []
    for interview in interviews:
        answers = [answer for query in interview.queries if (answer := interview.answer(query))]
        values = [float(answer.value or 0) for answer in answers]
        model = interview.seat.model
        rows.append(
            {
                "model": interview.seat.short_name,
                "answers": len(values),
                "missing": len(interview.queries) - len(values),
            }
            | {"mean": mean(values), "std": stdev(values) if len(values) > 1 else None}
            | {"lowest": min(values, default=None), "highest": max(values, default=None)}
            | ({"capability": capability[model]} if capability else {})
            | ({"bubble": bubbles[model]} if bubbles else {})
        )
    note = (
        "Forecasts of period 8 after the prices of the paper's Table 7. A straight line gives "
        f"{STRAIGHT_LINE:.2f}."
    )
    return Table("Aggressiveness of extrapolation (B.3)", tuple(rows[0]), rows, note)
