"""What a seat says for itself when there is no language model to ask."""

from market.asking.moment import Moment
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.python import PythonSettings
from market.seats.kinds.rule import DESCRIPTIONS, RuleSettings
from market.seats.kinds.standin import StandInSettings

STAND_IN_METHOD = (
    "After period 1 it finds the recorded situations that are most like its own, draws one of "
    "them at random, and makes the move that was made there, scaled to the present prices."
)


def explanation(moment: Moment) -> str:
    """Return a rule's or a stand-in's arithmetic, or else why the seat cannot be asked."""
    settings = moment.settings
    who = f"Seat {moment.seat} in period {moment.period}"
    if not moment.attempts:
        return f"{who} comes from outside data, which hold no prompt and no model to ask."
    if isinstance(settings, RuleSettings):
        opening = f"{who} was the rule {settings.short_name}. {DESCRIPTIONS[settings.model]}"
        return _with_arithmetic(opening, moment)
    if isinstance(settings, StandInSettings):
        opening = f"{who} was the stand-in {settings.short_name}. {STAND_IN_METHOD}"
        return _with_arithmetic(opening, moment)
    if isinstance(settings, HumanSettings):
        return f"{who} was a person, so only they can say why."
    if isinstance(settings, PythonSettings):
        return f"{who} was Python code, which takes no questions and is not run again."
    if moment.has_model:
        return f"{who} wrote no reply, so there is no conversation to carry on."
    return f"{who} was {settings.short_name}, which was sent no messages and takes no questions."


def _with_arithmetic(opening: str, moment: Moment) -> str:
    """Follow `opening` with the seat's own account of its forecast, and what the market took."""
    lines = [opening]
    if moment.seen and moment.seen.prices:
        latest_prices = ", ".join(f"{price:.2f}" for price in moment.seen.prices[-3:])
        lines.append(f"The latest prices were {latest_prices}.")
    lines.append(moment.answer.justification)
    if moment.answer.mark == "clipped":
        lines.append(f"That is outside 0 to {moment.market.cap:g}, so it was moved to the limit.")
    lines.append(f"Its forecast of period {moment.target} was {moment.answer.forecasts[-1]:.2f}.")
    return "\n".join(lines)
