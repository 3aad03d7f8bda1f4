"""What each column of an export holds. A package's codebook is made from these descriptions."""

from typing import Literal, NamedTuple

from market.seats.base import SeatSettings
from market.settings.market import MarketSettings


class Column(NamedTuple):
    kind: Literal["text", "integer", "number", "yes or no"]
    description: str


def _of_setting(key: str) -> str:
    """Return the first sentence of a setting's description, without its default and its limits."""
    fields = MarketSettings.model_fields | SeatSettings.model_fields
    first_sentence, _, _ = str(fields[key].description).partition(". ")
    return f"{first_sentence.rstrip('.')}."


EXPORT_COLUMNS = {
    "run": Column("text", "The run's id."),
    "group": Column("text", "The run's group in its study, or else its line-up."),
    "period": Column("integer", "The period that the forecast is of, counted from 1."),
    "seat": Column("integer", "The seat's number, counted from 1."),
    "model": Column("text", "The model, rule or person that made the forecast."),
    "forecast": Column(
        "number", "The seat's forecast of this period's price. Blank if it gave none."
    ),
    "price": Column("number", "The period's price. Blank if the run ended before it."),
    "earnings": Column("number", "The points that the forecast earned."),
    "justification": Column("text", "The reason that the seat gave for its forecast."),
    "settings": Column(
        "text", "The seat's settings that are not the defaults. It names the model that answered."
    ),
    "variant": Column("text", "The run's swept values, and what was changed in mid-run."),
    "draws": Column("text", "The seeds that could shape the run."),
    "interest": Column("number", _of_setting("interest")),
    "dividend": Column("number", _of_setting("dividend")),
    "label": Column("text", _of_setting("label")),
    "economy": Column("text", _of_setting("economy")),
    "horizon": Column("integer", _of_setting("horizon")),
    "slope": Column("number", _of_setting("slope")),
    "fundamental": Column("number", _of_setting("fundamental")),
    "price_noise": Column("number", _of_setting("price_noise")),
    "news": Column("text", "The news that reached the seat in this period."),
    "seed": Column(
        "text", f"{_of_setting('seed')} It is text, as it can have more digits than a float holds."
    ),
    "repeat": Column("text", "The run's number within its group in a study, counted from 0."),
    "mark": Column(
        "text",
        "Blank if the forecast is the seat's own. Otherwise capped (it stayed above the cap), "
        "repeated (the last one was reused), clipped (it was moved into range) or filled (a person "
        "did not answer in time).",
    ),
    "cap": Column("number", _of_setting("cap")),
    "planned_periods": Column("integer", "The length that the run was to have."),
    "first_counted": Column("integer", "The first period that the run's measures count."),
    "fill_in": Column("number", "What the market took in place of an absent person's forecast."),
    "tool_calls": Column(
        "integer", "The calls to tools that led to the forecast. Blank if the seat had no tools."
    ),
    "message": Column("text", "The message to other seats that came with the forecast."),
    "notes": Column("text", "The private notes that the seat wrote with the forecast."),
    "signal": Column("number", "The seat's newest private reading of the fundamental."),
}
